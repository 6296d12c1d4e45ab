"""Simulated priority screening of fully labelled reviews."""

from .jobs.plan import AS_IN_PAPER, Eligibility
from .jobs.running import Plan, parse_shard, plan_simulations, rank

__all__ = ["AS_IN_PAPER", "Eligibility", "Plan", "parse_shard", "plan_simulations", "rank"]
