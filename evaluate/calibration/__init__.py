"""Fits stopping rules to past reviews, and sets their thresholds by conformal prediction."""

from .calibrating import Calibrated, calibrate, calibrate_runs
from .conformal import reviews_needed
from .report import first_stops, scored, summarise
from .runs import FinishedOrder, load_runs

__all__ = [
    "Calibrated",
    "FinishedOrder",
    "calibrate",
    "calibrate_runs",
    "first_stops",
    "load_runs",
    "reviews_needed",
    "scored",
    "summarise",
]
