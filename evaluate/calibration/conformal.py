"""Thresholds with a finite-sample guarantee, where runs of one review share its weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...stopping.history import Bools, Floats, Ints
from ...stopping.parameters import exact
from .runs import FinishedOrder, review_numbers, review_weights


def reviews_needed(confidence: float) -> int:
    """The fewest reviews that can set a threshold: K / (K + 1) must reach the confidence."""
    return math.ceil(exact(confidence) / (1 - exact(confidence)))


def conformal_threshold(maxima: Floats, reviews: Ints, confidence: float) -> float:
    """The quantile of `maxima` when each of K reviews, and infinity, weighs 1 / (K + 1)."""
    order = np.argsort(maxima)
    covered = review_weights(reviews)[order].cumsum()
    needed = confidence * (len(np.unique(reviews)) + 1)
    return float(np.append(maxima[order], np.inf)[covered.searchsorted(needed - 1e-10)])


@dataclass(frozen=True)
class RunningMaximum:
    """The rising heights that a score reaches in a run, and the record at which it first does."""

    heights: Floats
    n_seen: Ints

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """From the score after every record."""
        highest = np.maximum.accumulate(np.append(-np.inf, scores))
        n_seen = np.flatnonzero(highest[1:] > highest[:-1]) + 1
        return cls(highest[n_seen], n_seen)

    def highest_before(self, n: int) -> float:
        return self.heights[self.n_seen < n].max(initial=-np.inf)

    def first_above(self, threshold: float, otherwise: int) -> int:
        passed = self.n_seen[self.heights > threshold]
        return int(passed[0]) if len(passed) else otherwise


class Thresholds:
    """One score on all runs, of which those marked `usable` may set its threshold."""

    def __init__(
        self,
        runs: Sequence[FinishedOrder],
        running_maxima: Sequence[RunningMaximum],
        usable: Bools,
        target: float,
    ) -> None:
        self.runs, self.running_maxima, self.usable = runs, running_maxima, usable
        self.reviews = review_numbers(runs)
        self.maxima = np.array(
            [
                c.highest_before(run.n_optimal(target))
                for run, c in zip(runs, running_maxima, strict=True)
            ]
        )

    def at(self, confidence: float, without_review: int | None = None) -> float:
        used = self.usable & (self.reviews != without_review)
        return conformal_threshold(self.maxima[used], self.reviews[used], confidence)

    def held_out_stop(self, index: int, confidence: float) -> int:
        """Where a run stops under the threshold that the other reviews set."""
        threshold = self.at(confidence, self.reviews[index])
        return self.running_maxima[index].first_above(threshold, self.runs[index].n_total)
