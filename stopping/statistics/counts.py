"""Comparisons between counts, free of rounding."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..history import Bools, Floats
from ..parameters import exact


def reaches(part: Any, share: float, whole: Any) -> Bools:
    """part >= share * whole. False if either is NaN."""
    fraction = exact(share)
    return part * fraction.denominator >= whole * fraction.numerator


def exceeds(part: Any, share: float, whole: Any) -> Bools:
    """part > share * whole. False if either is NaN."""
    fraction = exact(share)
    return part * fraction.denominator > whole * fraction.numerator


def finite(values: ArrayLike) -> Floats:
    """NaN in place of infinity, such as a zero denominator gives."""
    return np.where(np.isfinite(values), values, np.nan)
