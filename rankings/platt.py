"""Turns raw scores into probabilities (Platt 1999)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from .models.model import Scores


def calibrated(raw: Scores, held_out: Scores, labels: NDArray[np.int8]) -> Scores:
    """Apply to `raw` the logistic curve that fits the `labels` of the `held_out` scores.

    Where those scores say nothing, or point the wrong way, every record gets the base rate.
    """
    includes, excludes = int(labels.sum()), int((labels == 0).sum())
    targets = np.where(labels, (includes + 1) / (includes + 2), 1 / (excludes + 2))
    centre, spread = held_out.mean(), held_out.std()
    if spread < 1e-6 or np.dot(held_out - centre, targets - targets.mean()) <= 0:
        return np.full(len(raw), targets.mean())
    design = np.stack([np.ones(len(labels)), (held_out - centre) / spread])

    def loss(curve: NDArray[np.float64]) -> float:
        odds = curve @ design
        return float(np.sum(np.logaddexp(0, odds) - targets * odds))

    curve = np.array([logit(targets.mean()), 0.0])
    for _ in range(100):
        fitted = expit(curve @ design)
        curvature = design * (fitted * (1 - fitted)) @ design.T + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, design @ (targets - fitted))
        if np.abs(step).max() < 1e-5:
            break
        before = loss(curve)
        while loss(curve + step) > before:
            step /= 2
        curve += step
    return expit(curve[0] + curve[1] * (raw - centre) / spread)
