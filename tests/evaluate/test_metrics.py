from fractions import Fraction
from math import ceil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from tarstop.evaluate.metrics import paired_test, share_interval, summarise, with_metrics


def stops_at(*n_stop, review="a", **others):
    """Stops in a review of 100 records whose 20 includes come at every other record."""
    n_found = [min(20, n // 2) for n in n_stop]
    counts = {"n_total": 100, "n_included": 20, "recall_target": 0.55, "n_optimal": 22}
    return with_metrics(
        pl.DataFrame({"n_stop": n_stop, "n_found": n_found, "review": review} | counts | others)
    )


def test_extra_work_is_never_negative_and_counts_the_sample():
    stops = stops_at(10, 50, sample_excludes=[0, 8])
    assert stops["extra_work"].to_list() == approx([0, 0.36])
    assert stops["additional_work"].to_list() == approx([-0.12, 0.28])
    assert stops["n_missed"].to_list() == [15, 0]
    assert stops["loss_er"][0] == approx(0.75**2 + (10 / 120) ** 2)


@given(st.integers(1, 10**6), st.integers(1, 1000))
def test_the_includes_needed_are_exact(n_included, permille):
    stop = stops_at(1, n_included=n_included, recall_target=permille / 1000)
    assert stop["n_needed"].item() == ceil(Fraction(permille, 1000) * n_included)


def test_each_review_weighs_the_same_and_spreads_are_of_runs():
    stops = pl.concat([stops_at(10, 10, 40), stops_at(80, review="b")])
    row = summarise(stops, ["recall_target"]).row(0, named=True)
    assert (row["n_reviews"], row["n_runs"], row["worst_recall"]) == (2, 4, 0.25)
    assert (row["reliability"], row["missed"], row["effort"]) == approx((2 / 3, 1 / 3, 0.5))
    assert row["effort_sd"] == approx(np.std([0.1, 0.1, 0.4, 0.8], ddof=1))


@given(st.integers(1, 300), st.floats(0, 1))
def test_whole_reviews_get_the_exact_binomial_interval(n, share):
    met = round(n * share)
    expected = stats.binomtest(met, n).proportion_ci()
    assert np.ravel(share_interval([met / n], [n])) == approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize("concentration", [0.01, 1, 100])
@pytest.mark.parametrize("truth", [0.5, 0.9, 0.97])
def test_interval_covers_however_alike_a_reviews_runs_are(truth, concentration):
    rng = np.random.default_rng(0)
    chances = rng.beta(concentration * truth, concentration * (1 - truth), (4000, 20))
    low, high = share_interval((rng.binomial(3, chances) / 3).mean(1), 20)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95


def test_effort_gets_students_paired_test():
    a, b = np.random.default_rng(0).random((2, 9))
    expected = stats.ttest_rel(a, b)
    assert paired_test(a - b, "effort") == approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_equal_differences_get_students_limit_and_one_review_gets_none():
    assert paired_test([0.1] * 4, "effort") == (0.1, 0.1, 0)
    assert paired_test([0.0] * 4, "effort")[2] == 1
    assert np.isnan(paired_test([1.0], "target_met")).all()


@pytest.mark.parametrize("n_reviews", [5, 26, 70])
@pytest.mark.parametrize("chance", [0.02, 0.1, 0.5])
@pytest.mark.parametrize(("metric", "loss"), [("target_met", 1), ("recall", 0.5)])
def test_a_difference_that_shows_in_few_reviews_is_covered(metric, loss, chance, n_reviews):
    differences = loss * np.random.default_rng(0).binomial(1, chance, (4000, n_reviews))
    low, high, p_value = paired_test(differences, metric)
    assert np.mean((low <= loss * chance) & (loss * chance <= high)) >= 0.92
    assert np.array_equal(p_value < 0.05, (low > 0) | (high < 0))
