"""The score in CALIBRATED's files of format 1: a weighted sum of six features of the labels."""

import math
from dataclasses import dataclass

import numpy as np

from ..history import Floats, History, Ints, shared
from ..rules.cmh import cmh
from .features import Features, Weights, ranking_start, records_since, weighted_sum
from .limits import Fallback, Limits, is_outside

FEATURES = ("cmh", "found", "late_includes", "gap", "progress", "ranked_share")
_LEAST_LIFT = math.log(100)


@dataclass(frozen=True)
class WeightedScore:
    """Weights for one target, and the least and most records and includes that they apply to."""

    weights: Weights
    limits: Limits

    def fallback(self, history: History) -> Ints:
        sizes = np.full_like(history.n_seen, history.n_total)
        breaches = {
            Fallback.SIZE: is_outside(sizes, self.limits.n_total),
            Fallback.INCLUDES: is_outside(history.n_found, self.limits.n_found),
            Fallback.LIFT: lift(history) < _LEAST_LIFT,
        }
        return np.select(list(breaches.values()), list(breaches))

    def score(self, history: History, recall_target: float) -> Floats:
        return weighted_sum(self.weights, features(history, recall_target))


@shared
def features(history: History, recall_target: float) -> Features:
    """Most of them leave out an apparent random start. The constants keep logarithms finite."""
    n, r, start = history.n_seen, history.n_found, ranking_start(history)
    before = history.found[start]
    n_ranked, pool = np.maximum(n - start, 1), np.maximum(history.n_total - start, 1)
    # The sum of (position - start)^2 over the includes since the start, from running sums.
    positions = np.append(0.0, history.include_positions)
    sums, squares = (total[r] - total[before] for total in np.cumsum([positions, positions**2], 1))
    lateness = squares - 2.0 * start * sums + (r - before) * start**2.0
    p_value = cmh.function(history, recall_target).score
    return {
        "cmh": np.log(0.05 - np.log(np.clip(p_value, 1e-12, 1))),
        "found": np.log(r - before + 1),
        "late_includes": np.log(lateness / n_ranked**2.0 + 0.1),
        "gap": np.log(np.minimum(records_since(history, 4), n_ranked) / pool + 0.005),
        "progress": n_ranked / pool,
        "ranked_share": np.log(pool / max(history.n_total, 1) + 0.01),
    }


@shared
def lift(history: History) -> Floats:
    """The log likelihood ratio for "includes have become rarer" against a random order.

    It is the largest over the windows that hold the last 0, 1, 3, 7, ... includes.
    """
    n, r = np.maximum(history.n_seen, 1), history.n_found
    best = np.zeros(len(n))
    for power in range(len(history.include_positions).bit_length()):
        inside, share = 2**power - 1, records_since(history, 2**power) / n
        at = np.flatnonzero((inside < r * share) & (share < 1))
        expected, outside = r[at] * share[at], r[at] - inside
        ratio = outside * np.log(outside / (r[at] - expected))
        best[at] = np.maximum(best[at], ratio + inside * np.log(max(inside, 1) / expected))
    return best
