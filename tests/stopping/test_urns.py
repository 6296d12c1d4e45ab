"""CMH's p-values against exact fractions and SciPy, over every window."""

import subprocess
import sys
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom, nchypergeom_wallenius

from tarstop.stopping import History, cmh
from tarstop.stopping.statistics.urns import fewest_missing, p_values

labellings = st.lists(st.sampled_from([0, 0, 0, 1]), min_size=1, max_size=60)
targets = st.sampled_from(["0.55", "0.8", "0.95", "1"])


def windows(labels):
    return np.cumsum(labels[::-1]), np.arange(1, len(labels) + 1)


def wallenius_by_recurrence(labels, left, missing, bias):
    """The urn drawn one record at a time. chances[x] is for a window with e excludes."""
    x, k = windows(labels)
    chances, smallest = np.ones(sum(labels) + 1), 1.0
    for e in range(1, (k - x)[-1] + 1):
        fewer = 0.0
        for includes in range(len(chances)):
            a, b = bias * (missing + includes), left - missing + e
            fewer = chances[includes] = (a * fewer + b * chances[includes]) / (a + b)
        smallest = min(smallest, chances[x[k - x == e]].min())
    return smallest


def declining(rng, n):
    rates = rng.uniform(0.05, 0.9) * np.exp(-rng.uniform(0, 8) * np.linspace(0, 1, n))
    return (rng.random(n) < rates).astype(int)


@given(labellings, st.integers(0, 80), targets)
def test_p_is_the_exact_minimum_over_all_windows(labels, left, target):
    missing = sum(labels) // Fraction(target) + 1 - sum(labels)
    expected = 0
    if missing <= left:
        expected = min(
            sum(comb(missing + x, i) * comb(left + k - missing - x, k - i) for i in range(x + 1))
            / comb(left + k, k)
            for x, k in zip(*(values.tolist() for values in windows(labels)), strict=True)
        )
    decision = cmh(labels, len(labels) + left, recall_target=target)
    assert decision.p_value == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("seed", range(12))
def test_long_screenings_match_scipy(seed):
    rng = np.random.default_rng(seed)
    labels, left = declining(rng, 1500), int(10 ** rng.uniform(2.5, 5))
    missing = fewest_missing(labels.sum(), 0.9)
    x, k = windows(labels)
    expected = hypergeom.cdf(x, left + k, missing + x, k).min()
    assert cmh(labels, 1500 + left, recall_target=0.9).p_value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_biased_urn_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    labels, left, bias = declining(rng, 80), rng.integers(20, 800), rng.uniform(0.5, 10)
    missing = fewest_missing(labels.sum(), 0.9)
    x, k = windows(labels)
    expected = nchypergeom_wallenius.cdf(x, left + k, missing + x, k, bias).min()
    decision = cmh(labels, 80 + left, recall_target=0.9, bias=bias)
    assert decision.p_value == pytest.approx(expected, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("bias", [0.001, 0.3, 1.001, 2, 10, 1000])
def test_biased_urn_is_accurate_far_into_the_tail(bias):
    rng = np.random.default_rng(0)
    for _ in range(25):
        labels, missing = declining(rng, rng.integers(1, 300)), int(10 ** rng.uniform(0, 2))
        left = missing + int(10 ** rng.uniform(0, 4)) - 1
        [p] = p_values(
            np.flatnonzero(labels) + 1, len(labels) + left, [len(labels)], [missing], bias
        )
        expected = wallenius_by_recurrence(labels, left, missing, bias)
        assert p == pytest.approx(expected, rel=1e-7, abs=1e-250)


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.9, 0.95, 0.99, 0.999])
def test_a_tie_never_stops(confidence):
    """With nothing found, p is the share of records left."""
    for total in [*range(1000, 30_000, 1000), 1_000_000]:
        tie = round(total * confidence)
        history = History.of(np.zeros(tie + 1), total, checkpoints=[tie, tie + 1])
        [outcome] = cmh.replay(history, [cmh.setting(confidence=confidence)])
        assert outcome.stop.tolist() == [False, True]


def test_a_tie_in_the_biased_urn_never_stops():
    """One include, at odds 2, outlasts e excludes with chance (E+1)(E+2)/((E+e+1)(E+e+2))."""
    tie = cmh([0] * 12, 15, bias=2, confidence=0.95)
    assert (tie.stop, tie.p_value) == (False, pytest.approx(3 * 4 / (15 * 16)))
    assert cmh([0] * 13, 16, bias=2, confidence=0.95).stop


def test_a_huge_review_keeps_its_digits():
    assert cmh([0] * 1000, 10**8).p_value == pytest.approx(1 - 1e-5, abs=1e-13)


def test_the_target_is_an_exact_fraction():
    assert fewest_missing(33, 0.55) == 60 + 1 - 33


@given(labellings, st.integers(0, 80))
def test_p_falls_as_more_includes_are_supposed_missing(labels, left):
    missing = np.arange(left + 2)
    checkpoints = np.full(len(missing), len(labels))
    p = p_values(np.flatnonzero(labels) + 1, len(labels) + left, checkpoints, missing)
    assert (p[0], p[-1]) == (1, 0)
    assert (np.diff(p) <= 1e-12).all()


@given(labellings, st.integers(0, 80))
def test_p_falls_with_the_bias(labels, left):
    p = [cmh(labels, len(labels) + left, bias=bias).p_value for bias in (0.5, 1, 2, 10)]
    assert (np.diff(p) <= 1e-8).all()


def test_one_decision_needs_no_numba_and_has_the_digits_of_a_compiled_replay():
    labels = declining(np.random.default_rng(3), 3000).tolist()
    ends = list(range(30, 3001, 30))
    script = (
        f"import sys; from tarstop.stopping import cmh; labels = {labels}\n"
        f"print([cmh(labels[:n], 3500).p_value for n in {ends[::10]}], 'numba' in sys.modules)"
    )
    [replay] = cmh.replay(History.of(labels, 3500, checkpoints=ends), [cmh.setting()])
    printed = subprocess.check_output([sys.executable, "-Pc", script], text=True)
    assert printed == f"{replay.score[::10].tolist()} False\n"
