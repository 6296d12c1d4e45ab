import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import nbinom, norm

from tarstop.evaluate.calibration.regression import Examples, negative_binomial, quantile_regression
from tarstop.stopping import History
from tarstop.stopping.learned.features import label_features
from tarstop.stopping.learned.includes_left import IncludesLeft
from tarstop.stopping.statistics.lift import log_evidence_of_lift, log_evidence_of_lift_at


def test_features_of_a_worked_case():
    # An include and 19 excludes before the ranking; includes at 1 to 6 and 10 of its 30 records.
    labels = [0] * 17 + [1, 0, 0] + [1] * 6 + [0] * 3 + [1] + [0] * 20
    expected = {
        "constant": 1,
        "found": math.log(9),
        "ranked_found": math.log(8),
        "ranked": math.log(30),
        "unscreened": math.log(450.5),
        "gap": math.log(26 / 30 + 0.02),
        "late": math.log(31 / 30 + 0.05),
        "very_late": math.log(sum(depth**3 for depth in (1, 2, 3, 4, 5, 6, 10)) / 30**3 + 0.05),
    }
    actual = label_features(History.of(labels, 500))
    assert {name: values.item() for name, values in actual.items()} == pytest.approx(expected)


@given(
    st.floats(-12, 9), st.floats(-4, 5), st.integers(1, 50), st.sampled_from([0.025, 0.5, 0.975])
)
def test_the_distribution_is_scipys_up_to_the_unscreened(log_mean, log_shape, count, level):
    mean, shape = np.exp([[log_mean], [log_shape]])
    left, expected = (
        IncludesLeft(mean, shape, np.array([40])),
        nbinom(shape, shape / (shape + mean)),
    )
    chance = expected.sf(count - 1) if count <= 40 else 0
    assert left.chance_of_at_least(np.array([count])) == pytest.approx(chance, rel=1e-6, abs=1e-12)
    assert left.quantile(level + 1e-7) == min(expected.ppf(level + 1e-7), 40)


@given(st.lists(st.booleans(), max_size=80))
def test_lift_at_many_checkpoints_is_the_guards(labels):
    positions, n_seen = np.flatnonzero(labels) + 1, np.arange(len(labels) + 1)
    expected = [
        log_evidence_of_lift(positions[positions <= n], np.ones(sum(labels[:n]), bool), n)
        for n in n_seen.tolist()
    ]
    assert log_evidence_of_lift_at(positions, n_seen) == pytest.approx(expected, abs=1e-9)


def examples_of(outcome):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 20_000)
    return Examples({"constant": np.ones(len(x)), "x": x}, outcome(x, rng), np.ones(len(x)))


def test_the_negative_binomial_regression_finds_the_truth():
    def outcome(x, rng):
        mean, shape = np.exp(-1 + 1.5 * x), np.exp(1 - 0.5 * x)
        return rng.negative_binomial(shape, shape / (shape + mean))

    mean, shape = negative_binomial(examples_of(outcome), ["constant", "x"])
    assert mean == pytest.approx({"constant": -1, "x": 1.5}, abs=0.06)
    assert shape == pytest.approx({"constant": 1, "x": -0.5}, abs=0.12)


@pytest.mark.parametrize("level", [0.025, 0.5, 0.975])
def test_the_quantile_regression_finds_the_truth(level):
    weights = quantile_regression(
        examples_of(lambda x, rng: 2 + x * rng.normal(1, 1, len(x))), level
    )
    assert weights == pytest.approx({"constant": 2, "x": 1 + norm.ppf(level)}, abs=0.2)
