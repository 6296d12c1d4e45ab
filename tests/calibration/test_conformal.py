from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from tarstop.evaluate.calibration import FinishedOrder, reviews_needed, scored, summarise_beside_cmh
from tarstop.evaluate.calibration.conformal import ScorePeaks, conformal_threshold
from tarstop.evaluate.calibration.orders import folds_of

grouped = st.lists(st.lists(st.integers(0, 30), min_size=1, max_size=5), min_size=2, max_size=25)
confidences = st.sampled_from([0.5, 0.8, 0.9, 0.95])


def threshold(groups, confidence):
    reviews = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return conformal_threshold(np.concatenate(groups).astype(float), reviews, confidence)


@pytest.mark.parametrize(("confidence", "needed"), [(0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_the_fewest_reviews_give_their_largest_maximum(confidence, needed):
    assert reviews_needed(confidence) == needed + 1
    assert threshold([[k] for k in range(needed)], confidence) == needed - 1
    assert threshold([[k] * 50 for k in range(needed - 1)], confidence) == np.inf


def test_repeats_share_the_weight_of_their_review():
    # Five shares of 1/5. Up to 4 lie three and a half of them, and up to 3 only three.
    groups = [[1] * 100, [2], [3], [4, 5]]
    assert [threshold(groups, c) for c in (0.2, 0.21, 0.6, 0.7, 0.71)] == [1, 2, 3, 4, 5]


@given(grouped, confidences)
def test_the_guarantee_holds_whichever_review_is_the_new_one(groups, confidence):
    missed = [
        Fraction(
            sum(x > threshold(groups[:k] + groups[k + 1 :], confidence) for x in new), len(new)
        )
        for k, new in enumerate(groups)
    ]
    assert sum(missed) / len(groups) <= 1 - Fraction(str(confidence))


@given(st.lists(st.sampled_from([-np.inf, 0, 1, 2, np.inf]), min_size=1), st.integers(0, 2))
def test_peaks_answer_as_all_the_scores_would(scores, limit):
    peaks = ScorePeaks.of(np.array(scores))
    first = next((n for n, score in enumerate(scores, 1) if score > limit), -1)
    assert peaks.first_above(limit, otherwise=-1) == first
    for n in range(1, len(scores) + 1):
        assert peaks.highest_before(n) == max(scores[: n - 1], default=-np.inf)


@pytest.mark.parametrize("n_reviews", [4, 7, 25])
def test_folds_keep_reviews_whole_and_are_even(make_orders, n_reviews):
    folds = folds_of(make_orders(n_reviews, 0, repeats=3), 4, seed=5).reshape(n_reviews, 3)
    assert (folds == folds[:, :1]).all()
    assert np.ptp(np.bincount(folds[:, 0])) <= 1


def test_a_summary_weighs_reviews_alike():
    early, late = np.array([10, 20]), np.array([10, 80])
    orders = [
        FinishedOrder("a", 100, early),
        FinishedOrder("b", 100, early),
        FinishedOrder("b", 100, late),
        FinishedOrder("c", 100, late),
    ]
    stops = scored(orders, {(0.9, 0.9): np.array([30, 60, 79, 80])})
    [row] = summarise_beside_cmh(stops).to_dicts()
    assert (row["n_reviews"], row["n_runs"], row["worst_recall"]) == (3, 4, 0.5)
    assert row["reliability"] == pytest.approx((1 + 0.5 + 1) / 3)
    assert row["extra_work"] == pytest.approx((0.1 + 0.4 / 2 + 0) / 3)
    [row] = summarise_beside_cmh(stops.filter(pl.col("n_stop") != 60)).to_dicts()
    interval = row["reliability_low"], row["reliability_high"]
    assert interval == pytest.approx(tuple(binomtest(2, 3).proportion_ci()))
