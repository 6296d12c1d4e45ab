"""The knees and the fitted rates against SciPy's general routines."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import curve_fit
from scipy.signal import savgol_filter
from scipy.stats import norm, poisson

from tarstop.stopping import curve_fitting, ipp, knee, knee_cg
from tarstop.stopping.statistics.point_process import poisson_quantile

labellings = st.lists(st.sampled_from([0, 0, 1]), min_size=2, max_size=90)
TOTAL = 3000
RATES = {
    "exponential": (lambda x, a, k: a * np.exp(-k * x), {"a": 0.1, "k": 0.001}),
    "power": (lambda x, a, k: a * x**k, {"a": 0.1, "k": 0.001}),
    "hyperbolic": (
        lambda x, a, k, b: a * np.exp(-np.log1p(b * k * x) / b),
        {"a": 0.5, "k": 0.001, "b": 0.5},
    ),
    "ap_prior": (lambda x, a: a * np.log(TOTAL / x), {"a": 0.1}),
}


def at_rate(rates):
    """Labels whose running total keeps to that of the rates."""
    return np.diff(np.floor(np.cumsum(rates)), prepend=0).astype(int)


@given(labellings)
def test_chord_knee_is_the_first_farthest_point(labels):
    gain, n = np.cumsum(labels), len(labels)
    assert knee_cg(labels, n).knee == 1 + abs(n * gain - gain[-1] * np.arange(1, n + 1)).argmax()


@pytest.mark.parametrize("smoothing", ["savgol", "gaussian"])
@given(labellings, st.integers(2, 40))
def test_smoothed_knee(smoothing, labels, window):
    assume(any(labels[1:]))
    gain, n = np.cumsum(labels, dtype=float), len(labels)
    width = min(window, n)
    curve = (
        savgol_filter(gain, width, 1) if smoothing == "savgol" else gaussian_filter1d(gain, width)
    )
    leads = (curve - curve.min()) / np.ptp(curve) - np.arange(n) / n
    decision = knee(labels, n, window=window, smoothing=smoothing)
    assert decision.lead == pytest.approx(leads.max(), abs=1e-8)
    assert leads[int(decision.knee)] == pytest.approx(leads.max(), abs=1e-8)


def test_knee_needs_gain_after_it_and_a_ratio_strictly_above():
    assert knee([1] * 30 + [0] * 300, 1000, window=10).height_ratio is None
    labels = [1] * 31 + ([0] * 29 + [1]) * 10 + [0] * 30
    assert knee(labels, 1000, window=2, ratio=2.9).height_ratio == pytest.approx(3)
    assert knee(labels, 1000, window=2, ratio=2.9).stop
    assert not knee(labels, 1000, window=2, ratio=3).stop


@given(st.floats(0, 1e5), st.sampled_from([0.001, 0.5, 0.8, 0.95, 0.999999]), st.integers(0, 10**5))
def test_poisson_quantile(mean, confidence, most):
    expected = min(poisson.ppf(confidence, mean) if mean else 0, most)
    assert poisson_quantile(np.array([mean]), confidence, most) == [expected]


@pytest.mark.parametrize("name", RATES)
def test_ipp_matches_a_general_fit_and_numerical_integrals(name):
    labels = at_rate(0.8 / (1 + 0.002 * np.arange(1500)) ** 2)
    (rate, start), r = RATES[name], labels.sum()
    x = np.arange(0, 1500, 150) + (1.0 if name == "power" else 75.0)
    fitted, covariance = curve_fit(rate, x, labels.reshape(10, -1).mean(axis=1), [*start.values()])

    def upper(parameters):
        mean = quad(rate, 1500, TOTAL, args=tuple(parameters))[0]
        return r + min(1500, poisson.ppf(0.95, mean))

    decision = ipp(labels, TOTAL, rate=name)
    assert [decision.evidence[key] for key in start] == pytest.approx(fitted, rel=1e-3)
    assert decision.mu == pytest.approx(quad(rate, 1500, TOTAL, args=tuple(fitted))[0], rel=1e-3)
    assert decision.upper == upper(fitted)

    shifts = np.linspace(*norm.ppf([0.01, 0.99]), 100)
    errors = np.sqrt(np.diag(covariance)) * [1, -1, 1][: len(start)]
    expected = np.average([upper(fitted + t * errors) for t in shifts], weights=norm.pdf(shifts))
    assert ipp(labels, TOTAL, rate=name, process="cox").upper == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("n", [2000, 200_000])
def test_an_exponential_rate_is_recovered_at_any_scale(n):
    labels = at_rate(0.5 * np.exp(-6 * np.arange(n) / n))
    for decision in curve_fitting(labels, 2 * n), ipp(labels, 2 * n, rate="exponential"):
        assert (decision.a, decision.k) == pytest.approx((0.5, 6 / n), rel=0.03)
    assert decision.stop
    assert curve_fitting(labels, 2 * n, recall_target=0.8).stop
    assert not curve_fitting(labels[: n // 5], 2 * n, recall_target=0.8).stop


@pytest.mark.parametrize(
    "labels", [[0] * 500, [1] * 30 + [0] * 470], ids=["no includes", "first window only"]
)
def test_a_fit_without_a_best_curve_continues(labels):
    decisions = [ipp(labels, 1000, rate=rate, min_found=0) for rate in RATES if rate != "ap_prior"]
    for decision in [*decisions, curve_fitting(labels, 1000, min_found=0)]:
        assert (decision.stop, decision.upper) == (False, None)


def test_ipp_continues_on_a_poor_fit():
    labels = [1] * 100 + [0] * 100 + [1] * 100 + [0] * 700
    decision = ipp(labels, 1001)
    assert decision.misfit > 0.1
    assert decision.upper <= 201
    assert not decision.stop


def test_ipp_waits_for_fewer_includes_as_screening_goes_on():
    labels = [1] * 7 + [0] * 43 + [1] * 3 + [0] * 447
    assert ipp(labels, 1000).upper is not None
    assert ipp(labels, 1001).upper is None
    assert curve_fitting(labels, 1000).upper is None
