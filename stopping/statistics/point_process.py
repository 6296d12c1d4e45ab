"""Includes as the events of a Poisson process whose rate is fitted to the screened records."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import exprel, ndtri, pdtr

from ..history import Bools, Floats
from .counts import finite
from .rate_fits import best_b, fit_decline

START = 0.001


class Rate(NamedTuple):
    """A family of rates. `parameters` is a dict of arrays, and `N` the size of the review.

    - `fit(x, shares, N)` gives the parameters of each row of windows, and its squared error
    - `integral(start, N, **parameters)` is the expected number of includes from `start` to N
    - `gradient(x, N, **parameters)` lists the rate's derivative by each parameter
    """

    fit: Callable[[Floats, Floats, int], tuple[dict[str, Floats], Floats]]
    integral: Callable[..., Floats]
    gradient: Callable[..., list[Floats]]


def poisson_quantile(mean: Floats, confidence: float, most: Any) -> Floats:
    """The smallest q with PoissonCDF(q) >= confidence, or `most` if that is less."""
    mean = np.minimum(finite(mean), 2 * most + 100)
    z = ndtri(confidence)
    q = np.maximum(np.rint(mean + z * np.sqrt(mean) + (z * z - 1) / 6), 0)
    while (short := pdtr(q, mean) < confidence).any():
        q += short
    while (spare := (q > 0) & (pdtr(q - 1, mean) >= confidence)).any():
        q -= spare
    return np.minimum(q, most)


def standard_errors(gradient: list[Floats], squared_error: Floats) -> Floats:
    """From each fit's covariance matrix: one row for each parameter, NaN if it is singular."""
    jacobian = np.stack(gradient, axis=-1)
    _, n_windows, n_parameters = jacobian.shape
    errors = np.full((len(jacobian), n_parameters), np.nan)
    if n_windows > n_parameters:
        norms = np.linalg.norm(jacobian, axis=1, keepdims=True)
        jacobian = jacobian / norms
        usable = np.isfinite(jacobian).all(axis=(1, 2))
        _, singular, axes = np.linalg.svd(jacobian[usable], full_matrices=False)
        errors[usable] = np.linalg.norm(axes / singular[..., None], axis=1) / norms[usable, 0]
    return finite(errors.T * np.sqrt(squared_error / (n_windows - n_parameters)))


def scatter(values: Floats, rows: Bools) -> Floats:
    """Put values that were computed for some checkpoints in their places, with NaN elsewhere."""
    everywhere = np.full(len(rows), np.nan)
    everywhere[rows] = values
    return everywhere


def _fit_exponential(x: Floats, shares: Floats, _: int) -> tuple[dict[str, Floats], Floats]:
    a, k, error = fit_decline(x, shares, START, np.zeros(len(x)))
    return {"a": a, "k": k}, error


def _fit_power(x: Floats, shares: Floats, _: int) -> tuple[dict[str, Floats], Floats]:
    a, k, error = fit_decline(np.log(x), shares, -START, np.zeros(len(x)))
    return {"a": a, "k": -k}, error


def _fit_hyperbolic(x: Floats, shares: Floats, _: int) -> tuple[dict[str, Floats], Floats]:
    b = best_b(x, shares, START)
    a, k, error = fit_decline(x, shares, START, b)
    return {"a": a, "k": k, "b": b}, error


def _fit_ap_prior(x: Floats, shares: Floats, n_total: int) -> tuple[dict[str, Floats], Floats]:
    shape = np.log(n_total / x)
    a = (shape * shares).sum(axis=1) / (shape * shape).sum(axis=1)
    return {"a": a}, ((shares - a[:, None] * shape) ** 2).sum(axis=1)


def _slowed(x: Any, k: Floats, b: Any) -> Floats:
    """The u with exp(-k*u) = (1 + b*k*x)^(-1/b)."""
    y = b * k * x
    return x * np.where(y == 0, 1, np.log1p(y) / y)


def _decline_integral(start: Any, n_total: int, a: Floats, k: Floats, b: Any = 0) -> Floats:
    first, last = _slowed(start, k, b), _slowed(n_total, k, b)
    return a * np.exp((b - 1) * k * first) * (last - first) * exprel((b - 1) * k * (last - first))


def _decline_gradient(x: Floats, _: int, a: Floats, k: Floats, b: Any = 0) -> list[Floats]:
    shape, y = np.exp(-k * _slowed(x, k, b)), b * k * x
    bend = np.where(abs(y) < 1e-6, 0.5, (np.log1p(y) - y / (1 + y)) / y**2)
    return [shape, -a * shape * x / (1 + y), a * shape * (k * x) ** 2 * bend]


def _power_integral(start: Any, n_total: int, a: Floats, k: Floats) -> Floats:
    length = np.log(n_total / start)
    return a * start ** (k + 1) * length * exprel((k + 1) * length)


EXPONENTIAL = Rate(
    _fit_exponential, _decline_integral, lambda x, N, a, k: _decline_gradient(x, N, a, k)[:2]
)
RATES = {
    "hyperbolic": Rate(_fit_hyperbolic, _decline_integral, _decline_gradient),
    "exponential": EXPONENTIAL,
    "power": Rate(_fit_power, _power_integral, lambda x, N, a, k: [x**k, a * x**k * np.log(x)]),
    "ap_prior": Rate(
        _fit_ap_prior,
        lambda start, N, a: a * (N - start * (np.log(N / start) + 1)),
        lambda x, N, a: [np.log(N / x)],
    ),
}
