"""Estimates of all includes from draws with unequal probabilities (Li and Kanoulas 2020).

Each returns the estimate and its variance after every round. Excludes add nothing to either, so
only the includes found are kept, and no table of all pairs of records.
"""

import math

import numpy as np

from ..designs import Draws
from ..history import Bools, Floats, Ints
from .compiled import kernel

# Pairs less likely than this to be both missed add nothing that a double can hold.
NEGLIGIBLE = 1e-18


def drawn_so_far(draws: Draws) -> Bools:
    return np.logical_or.accumulate(draws.times > 0, axis=0)


def hansen_hurwitz(draws: Draws) -> tuple[Floats, Floats]:
    m = draws.size.cumsum().astype(float)
    estimate = _row_sums(draws.times / draws.chances).cumsum() / m
    squares = _row_sums(draws.times / draws.chances**2).cumsum()
    return estimate, (squares - m * estimate**2) / (m * (m - 1))


def horvitz_thompson(draws: Draws, n_total: int, *, pairwise: bool) -> tuple[Floats, Floats]:
    """The variance is from joint inclusion probabilities (Var1), or else the simpler Var2."""
    drawn = drawn_so_far(draws)
    log_missed = (draws.size[:, None] * np.log1p(-draws.chances)).cumsum(axis=0)
    weights = drawn / -np.expm1(log_missed)
    estimate, squares = _row_sums(weights), _row_sums(weights**2)
    if pairwise:
        odds = draws.chances / (1 - draws.chances)
        by_include = (np.array(table.T, order="C") for table in (odds, np.exp(log_missed), weights))
        return estimate, squares - estimate + _covariances(np.array(draws.size), *by_include)
    n = draws.n_distinct.astype(float)
    return estimate, (n_total - n) / (n_total * (n - 1)) * (n * squares - estimate**2)


def _row_sums(table: Floats) -> Floats:
    """Added from left to right, so that includes found later do not change the rounding."""
    return np.pad(table, ((0, 0), (1, 0))).cumsum(axis=1)[:, -1]


@kernel
def _covariances(size: Ints, odds: Floats, missed: Floats, weights: Floats) -> Floats:
    """The sum over ordered pairs of 1/(pi_i*pi_j) - 1/pi_ij, without subtracting near equals."""
    total = np.zeros(len(size))
    for i in range(len(odds)):
        for j in range(i):
            log_ratio = 0.0  # of the chance to miss both, to that chance under independence
            for t in range(len(size)):
                both_missed = missed[i, t] * missed[j, t]
                if both_missed < NEGLIGIBLE:
                    break
                log_ratio += size[t] * math.log1p(-min(odds[i, t] * odds[j, t], 1.0))
                weight = weights[i, t] * weights[j, t]
                if weight > 0:
                    excess = both_missed * math.expm1(log_ratio) * weight
                    total[t] += 2 * weight * excess / (1 + excess)
    return total
