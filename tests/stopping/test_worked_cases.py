"""Cases small enough to work out on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import betabinom, binom

from tarstop import stopping
from tarstop.stopping import History
from tarstop.stopping.statistics.confidence_sequence import most_includes
from tarstop.stopping.statistics.prior_shift import sld


def stops(rule, labels, n_total=None, inputs=None, **params):
    """Every n at which the rule says stop."""
    checkpoints = range(len(labels) + 1)
    history = History.of(labels, n_total or len(labels), checkpoints=checkpoints, **inputs or {})
    return history.n_seen[rule.replay(history, [rule.setting(**params)])[0].stop].tolist()


def test_heuristic_fix_waits_for_a_full_run():
    assert stops(stopping.heuristic_fix, [0, 0, 1, 0, 0, 0, 0, 1], run=3) == [6, 7]


def test_heuristic_frac_floors_exactly():
    assert stops(stopping.heuristic_frac, [0] * 30, 100, fraction=0.29) == [29, 30]
    assert stops(stopping.heuristic_frac, [1, 0], 2, fraction=0.01) == [2]


def test_batchprecision_needs_every_window_strictly_below():
    labels = [1, 1, 0, 0, 0, 1, 0, 0, 0, 0]
    assert stops(stopping.batchprecision, labels, window=4, threshold=0.25) == [10]
    assert stops(stopping.batchprecision, labels, window=4, threshold=0.5, patience=2) == [9, 10]


def test_heuristic_random_must_exceed_its_share_of_the_estimate():
    labels, inputs = [1, 0, 0, 0, 1, 1, 1, 1], {"n_random": 4}
    assert stops(stopping.heuristic_random, labels, 23, inputs, recall_target=0.8) == [8]
    assert stopping.heuristic_random(labels, 23, n_random=4).estimate == 5
    assert stopping.heuristic_random(labels[:3], 23, n_random=4).estimate is None
    assert stops(stopping.heuristic_random, [0, 0, 1], 3, {"n_random": 2}) == []


def test_method2399():
    assert stops(stopping.method2399, [1] * 10 + [0] * 2400, factor=1.1) == [2410]


def test_half_rounds_down():
    assert stops(stopping.half, [0] * 5) == [2, 3, 4, 5]


def test_perfect_rounds_the_target_up_exactly():
    labels = [1] * 100
    assert stops(stopping.perfect, labels, 100, {"all_labels": labels}, recall_target=0.55)[0] == 55


def test_knee_cg():
    """With 100 includes first, the ratio is n - 100 and must reach 56; with 10 of 100, 146."""
    assert stops(stopping.knee_cg, [1] * 100 + [0] * 1000)[0] == 1000
    assert stops(stopping.knee_cg, ([0] * 9 + [1]) * 10 + [0] * 1500)[0] == 100 + 1460


def test_budget():
    assert stops(stopping.budget, [1] * 50 + [0] * 950)[0] == 10 * 1000 // 50
    assert stops(stopping.budget, ([0] * 4 + [1]) * 100 + [0] * 500)[0] == 500 + 6 * 5
    assert stops(stopping.budget, [0] * 1001)[0] == 751


def test_apriori_counts_random_includes_as_misses():
    labels, picked = [1, 1, 0, 1, 1, 1], [math.nan, 0.5, 0.9, 0.7, 0.6, 0.9]
    inputs = {"selection_scores": picked}
    assert stops(stopping.apriori, labels, 9, inputs, recall_target=0.75) == [6]
    assert not stopping.apriori([1, 1], 9, selection_scores=[0.9, 0.9]).stop


def test_heuristic_scores_compares_includes_with_the_newest_model():
    snapshots = [(1, [0.9, 0.9, 0.1, 0.5, 0.6]), (3, [0.9, 0.1, 0.5, 0.1, 0.1])]
    labels = [1, 0, 0, 1]
    assert stops(stopping.heuristic_scores, labels, 5, {"snapshots": snapshots}) == [4]
    assert stopping.heuristic_scores(labels[:2], 5, snapshots=snapshots[:1]).estimate == 4
    assert not stopping.heuristic_scores([1], 2, scores=[0.1, 0.1]).stop


def test_quant_and_its_interval():
    scores = [0.9, 0.6, 0.3, 0.2]
    variance = 0.33 / 2**2 + 1.5**2 * 0.7 / 2**4
    decision = stopping.quant([1, 1], 4, scores=scores, recall_target=0.7)
    assert decision.stop
    assert decision.evidence == pytest.approx(
        {"recall": 0.75, "variance": variance, "estimate": 2 / 0.75}
    )
    interval = stopping.quant_ci([1, 1], 4, scores=scores, recall_target=0.7, z=1)
    assert not interval.stop
    assert (interval.lower, interval.upper) == pytest.approx((2, 2 / (0.75 - variance**0.5)))


def test_quant_waits_for_the_third_model():
    snapshots = [(n, [1, 0, 0, 0]) for n in (1, 2, 3)]
    assert stops(stopping.quant, [1, 0, 0, 0], 4, {"snapshots": snapshots}) == [3, 4]


def test_sld_reaches_its_fixed_point():
    """Half of the records are surely includes or excludes, one in four; the rest say nothing."""
    scores = np.array([1, 0, 0, 0, 0.5, 0.5, 0.5, 0.5])
    assert sld(scores, 0.5) == pytest.approx([1, 0, 0, 0, *[0.25] * 4], abs=1e-5)
    assert sld(scores, 0.5, tau=0) == pytest.approx(scores)


def test_sal_tau_falls_back_on_the_newest_scores():
    """SLD leaves scores of 0 and 1 alone, so the adjusted scores are 0.5, 0.5, 1, 0, 0, 0."""
    previous, newest = [0.5, 0.5, 1, 0, 0, 0], [0.5, 0.5, 0.6, 0.8, 0.3, 0.3]
    given = {"snapshots": [(1, previous), (2, previous), (4, newest)]}
    trusted = stopping.sal_tau([1, 0, 1, 0], 6, **given)
    assert (trusted.stop, trusted.recall, trusted.batch_error) == (True, 1, 0)
    assert trusted.tau == pytest.approx(0.6)
    doubted = stopping.sal_tau([1, 0, 1, 1], 6, **given)
    assert (doubted.batch_error, doubted.recall) == pytest.approx((0.5, 0.8))
    for variant, reached, missed in [("plain", 0.79, 0.81), ("margin", 0.55, 0.56)]:
        given["variant"] = variant
        assert stopping.sal_tau([1, 0, 1, 1], 6, recall_target=reached, **given).stop
        assert not stopping.sal_tau([1, 0, 1, 1], 6, recall_target=missed, **given).stop


@given(st.integers(1, 120), st.sampled_from([0.7, 0.8, 0.95]), st.sampled_from([0.85, 0.95, 0.99]))
def test_tm_qbcb_requires_the_binomial_quantile(m, target, confidence):
    params = {"includes": m, "recall_target": target, "confidence": confidence}
    required = stopping.tm_qbcb([], 1, all_labels=[1], **params).required
    assert required == binom.ppf(confidence, m, target) + 1


def test_tm_qbcb_samples_the_fewest_includes_that_allow_a_stop():
    ones = {"all_labels": [1] * 100}
    assert stopping.tm_qbcb([], 100, **ones).sample_size == 59
    assert stopping.tm_qbcb([], 100, recall_target=0.9, confidence=0.19, **ones).sample_size == 2
    assert stops(stopping.tm_qbcb, [1] * 100, 100, ones, includes=50) == []
    assert stops(stopping.tm_qbcb, [1] * 100, 100, ones, recall_target=1) == []
    assert stops(stopping.tm_qbcb, [1] * 58, 58, {"all_labels": [1] * 58}) == []


def test_tm_qbcb_counts_each_sampled_record_once():
    labels = np.arange(200) % 4 == 0
    history = History.of(labels, 200, checkpoints=range(201), all_labels=labels, seed=3)
    [outcome] = stopping.tm_qbcb.replay(history, [stopping.tm_qbcb.setting(includes=10)])
    includes, excludes = outcome.evidence["sample_includes"], outcome.evidence["sample_excludes"]
    assert (includes[0], includes[-1], excludes[-1]) == (10, 0, 0)
    assert includes[0] + excludes[0] == outcome.evidence["sample_size"][0]
    assert labels[np.diff(includes) < 0].all()
    assert not labels[np.diff(excludes) < 0].any()


def test_tm_qbcb_keeps_its_guarantee_and_no_more():
    """14 of 14 sampled includes lie in the first 80% with probability 0.8^14 = 0.044."""
    ones, params = np.ones(1000), {"recall_target": 0.8, "all_labels": np.ones(1000)}
    early = [stopping.tm_qbcb(ones[:799], 1000, seed=seed, **params).stop for seed in range(1500)]
    assert 0.025 < np.mean(early) < 0.06


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 200), st.sampled_from([0.8, 0.95]))
def test_confidence_sequence_is_the_largest_number_kept(x, excludes, left, confidence):
    total, unseen = x + excludes + left, np.arange(left + 1)
    prior = betabinom.pmf(x + unseen, total, 1 / 99, 1)
    posterior = betabinom.pmf(unseen, left, 1 / 99 + x, 1 + excludes)
    expected = x + unseen[(1 - confidence) * prior < posterior].max()
    assert most_includes(total, x + excludes, x, confidence) == expected


def test_conf_seq_learns_only_from_the_random_start():
    start = [1, 0, 0, 0, 0] * 20
    bound = most_includes(300, 100, 20, 0.95)
    labels = start + [1] * 100
    first = stops(stopping.conf_seq, labels, 300, {"n_random": 100}, recall_target=0.8)[0]
    assert first == 100 + math.ceil(0.8 * bound) - 20
    assert stopping.conf_seq(labels, 300, n_random=100).upper == 120
    assert stopping.conf_seq([1] * 19, 20, n_random=0).stop
    assert not stopping.conf_seq([0] * 20, 20, n_random=20).stop
