"""CALIBRATED's score, which grows as stopping gets safer. It reads only labels."""

import math
from dataclasses import dataclass

import numpy as np

from ..history import Floats, History, Ints, shared
from ..rules.cmh import cmh
from ..statistics.urns import fewest_missing

FEATURES = ("cmh", "found", "late_includes", "gap", "progress", "ranked_share")
# Why CMH decides in the score's place. The evidence `fallback` is 0 where it does not.
FALLBACKS = {
    1: "the calibration does not cover this target and confidence",
    2: "the review is much smaller or larger than those of the calibration",
    3: "far fewer or more includes have been found than in the reviews of the calibration",
    4: "the ranking shows little lift",
}
_LEAST_LIFT = math.log(100)
_SLICES = 50


@dataclass(frozen=True)
class LabelScore:
    """Weights for one target, and the least and most records and includes that they apply to."""

    weights: Floats
    n_total: tuple[float, float]
    n_found: tuple[float, float]

    def fallback(self, history: History) -> Ints:
        unlike = [
            np.clip(history.n_total, *self.n_total) != history.n_total,
            np.clip(history.n_found, *self.n_found) != history.n_found,
            lift(history) < _LEAST_LIFT,
        ]
        return np.select(unlike, [2, 3, 4])

    def score(self, history: History, recall_target: float, confidence: float) -> Floats:
        """Infinite where no threshold has a say: the target is certain, or CMH decides."""
        n_left = history.n_total - history.n_seen
        certain = fewest_missing(history.n_found, recall_target) > n_left
        own = self.weights @ features(history, recall_target)
        score = np.where(self.fallback(history), by_cmh(history, recall_target, confidence), own)
        return np.where(certain, np.inf, score)


def by_cmh(history: History, recall_target: float, confidence: float) -> Floats:
    return np.where(cmh.function(history, recall_target, confidence).stop, np.inf, -np.inf)


@shared
def features(history: History, recall_target: float) -> Floats:
    """A row for each of `FEATURES`. Most leave out an apparent random start.

    The constants keep logarithms finite.
    """
    n, r, start = history.n_seen, history.n_found, _ranking_start(history)
    before = history.found[start]
    n_ranked, pool = np.maximum(n - start, 1), np.maximum(history.n_total - start, 1)
    # The sum of (position - start)^2 over the includes since the start, from running sums.
    positions = np.append(0.0, history.include_positions)
    sums, squares = (total[r] - total[before] for total in np.cumsum([positions, positions**2], 1))
    lateness = squares - 2.0 * start * sums + (r - before) * start**2.0
    p_value = cmh.function(history, recall_target).score
    return np.array(
        [
            np.log(0.05 - np.log(np.clip(p_value, 1e-12, 1))),
            np.log(r - before + 1),
            np.log(lateness / n_ranked**2.0 + 0.1),
            np.log(np.minimum(_since(history, 4), n_ranked) / pool + 0.005),
            n_ranked / pool,
            np.log(pool / max(history.n_total, 1) + 0.01),
        ]
    )


@shared
def lift(history: History) -> Floats:
    """The log likelihood ratio for "includes have become rarer" against a random order.

    It is the largest over the windows that hold the last 0, 1, 3, 7, ... includes.
    """
    n, r = np.maximum(history.n_seen, 1), history.n_found
    best = np.zeros(len(n))
    for power in range(len(history.include_positions).bit_length()):
        inside, share = 2**power - 1, _since(history, 2**power) / n
        at = np.flatnonzero((inside < r * share) & (share < 1))
        expected, outside = r[at] * share[at], r[at] - inside
        ratio = outside * np.log(outside / (r[at] - expected))
        best[at] = np.maximum(best[at], ratio + inside * np.log(max(inside, 1) / expected))
    return best


def _since(history: History, n_includes: int) -> Ints:
    """The records screened after the include that is `n_includes` from the end; all if none is."""
    index = np.maximum(history.n_found - n_includes + 1, 0)
    return history.n_seen - np.append(0, history.include_positions)[index]


@shared
def _ranking_start(history: History) -> Ints:
    """Where the gain curve turns upwards, as it does when ranking follows a random start.

    Of the slice boundaries passed, it is the one that sags most below a chord from the origin: the
    corner of the largest triangle. A curve that never sags starts at 0.
    """
    edges = np.arange(_SLICES + 1) * history.n_total // _SLICES
    edges = edges[edges <= len(history.labels)]
    found = history.found[edges]
    areas = np.tril(np.outer(found, edges) - np.outer(edges, found))
    largest = np.maximum.accumulate(areas.max(axis=1))
    starts = edges[areas.argmax(axis=1)[largest.searchsorted(largest)]]
    return starts[edges.searchsorted(history.n_seen, side="right") - 1]
