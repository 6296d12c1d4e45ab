"""Fits stopping rules to past reviews, and sets their thresholds by conformal prediction."""

from .calibrating import CalibrationResult, calibrate, calibrate_orders
from .conformal import reviews_needed
from .orders import FinishedOrder, load_orders
from .results import first_stops, scored, summarise_beside_cmh

__all__ = [
    "CalibrationResult",
    "FinishedOrder",
    "calibrate",
    "calibrate_orders",
    "first_stops",
    "load_orders",
    "reviews_needed",
    "scored",
    "summarise_beside_cmh",
]
