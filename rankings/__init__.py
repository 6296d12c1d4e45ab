"""Ranking records, and simulated priority screening of fully labelled reviews."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .jobs.plan import AS_IN_PAPER, Eligibility
    from .jobs.running import Plan, parse_shard, plan_simulations, rank

__all__ = ["AS_IN_PAPER", "Eligibility", "Plan", "parse_shard", "plan_simulations", "rank"]


def __getattr__(name: str) -> object:
    """Imports late, since a live project ranks without the store or any workers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "plan" if name in ("AS_IN_PAPER", "Eligibility") else "running"
    return getattr(import_module(f"{__name__}.jobs.{home}"), name)
