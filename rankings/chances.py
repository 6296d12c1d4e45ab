"""A record's chance of being an include, learned from how earlier picks turned out."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .models.model import Scores

# Log odds at a score of zero and their slope, before any pick is known, and how firmly they hold.
PRIOR_CURVE = np.array([-2.0, 2.0])
PRIOR_PRECISION = np.diag([0.25, 0.5])
LEAST_SLOPE = 0.1  # so that chances always follow the ranking


def chances(scores: Scores, picked: Scores, labels: NDArray[np.int8]) -> Scores:
    """Apply to `scores` a logistic regression of the `labels` on the scores when `picked`.

    A score from before its record was screened is an honest prediction, and needs no refit. Later
    records weigh more, being more like those that are left. NaN marks a random pick.
    """
    ranked = np.flatnonzero(~np.isnan(picked))
    weights = 2 * (ranked + 1) / max(len(labels), 1)
    design, outcomes = np.stack([np.ones(len(ranked)), picked[ranked]]), labels[ranked]

    def loss(curve: NDArray[np.float64]) -> float:
        odds, offset = curve @ design, curve - PRIOR_CURVE
        misfit = weights @ (np.logaddexp(0, odds) - outcomes * odds)
        return float(misfit + offset @ PRIOR_PRECISION @ offset / 2)

    curve = PRIOR_CURVE
    for _ in range(50):
        fitted = expit(curve @ design)
        slope = design @ (weights * (outcomes - fitted)) - PRIOR_PRECISION @ (curve - PRIOR_CURVE)
        curvature = (design * weights * fitted * (1 - fitted)) @ design.T + PRIOR_PRECISION
        step = np.linalg.solve(curvature, slope)
        if np.abs(step).max() < 1e-4:
            break
        before = loss(curve)
        while loss(curve + step) > before:
            step /= 2
        curve = curve + step
    return expit(curve[0] + max(curve[1], LEAST_SLOPE) * scores)
