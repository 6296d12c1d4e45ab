from itertools import combinations
from math import comb, exp, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tarstop.evaluate.live import Criterion
from tarstop.evaluate.live.lift import log_evidence_of_lift
from tarstop.evaluate.live.screening import INCLUDE, ScreeningSoFar


def test_the_evidence_of_a_single_include():
    gap_chance, weight = 3 / 100, 1 - log(4) / log(5)
    expected = weight * np.mean([b * gap_chance ** (b - 1) for b in (0.1, 0.25, 0.5, 0.75)])
    assert exp(log_evidence_of_lift(np.array([3]), 100)) == pytest.approx(expected)


@pytest.mark.parametrize("level", [0.2, 0.5, 1, 2])
def test_villes_inequality_over_all_orders(level):
    n_total, n_included, n_crossing = 24, 3, 0
    for positions in map(np.array, combinations(range(1, n_total + 1), n_included)):
        looks = (*(positions[1:] - 1).tolist(), n_total)
        evidence = (log_evidence_of_lift(positions[: j + 1], n) for j, n in enumerate(looks))
        n_crossing += max(evidence) >= log(level)
    # Only so much of the weight lies on starts that three includes can reach.
    assert 0 < n_crossing / comb(n_total, n_included) <= (1 - log(4) / log(7)) / level


@given(st.sets(st.integers(1, 60), min_size=1), st.integers(1, 60))
def test_a_later_include_or_a_shorter_run_is_less_evidence(positions, moved):
    def evidence(positions, n=61):
        return log_evidence_of_lift(np.array(sorted(positions)), n)

    assert evidence(positions, 62) > evidence(positions)
    if moved in positions and moved + 1 not in positions:
        assert evidence(positions ^ {moved, moved + 1}) <= evidence(positions) + 1e-9


def test_checking_a_random_order_every_15_records():
    rng, criterion = np.random.default_rng(0), Criterion(0.8)
    wrong_alone = wrong_guarded = 0
    for _ in range(200):
        marks = rng.permutation(np.repeat([INCLUDE, 0], [200, 1800])).astype(np.int8)
        too_early = np.arange(15, np.flatnonzero(marks)[159] + 1, 15)
        consents = too_early[criterion.p_values(ScreeningSoFar(marks, 2000), too_early) < 0.05]
        wrong_alone += len(consents) > 0
        wrong_guarded += any(criterion.ground(ScreeningSoFar(marks[:n], 2000)) for n in consents)
    assert wrong_alone > 30
    assert wrong_guarded <= 10
