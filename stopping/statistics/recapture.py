"""Estimates of all includes from f, the numbers of includes held by exactly 1, 2, ... members.

Each returns the estimate and the limits of its 95% interval, for every row of `f`.
"""

import math

import numpy as np

from ..history import MAX_RECORDS, Floats, Ints
from .compiled import kernel

Z = 1.96
HALF_CHI_SQUARE = 3.841459 / 2
# Zero counts push coefficients towards infinity, so these two, R's defaults, shape the result.
MAX_PASSES = 25
TOLERANCE = 1e-8
SEARCH_STEPS = 20


def chao1987(f: Ints) -> Floats:
    """Chao's lower-bound estimator, with her log-normal interval."""
    r, f1, f2 = f.sum(axis=1), f[:, 0].astype(float), f[:, 1].astype(float)
    with np.errstate(all="ignore"):
        g = f1 / f2
        unseen = np.where(f2 > 0, f1 * g / 2, f1 * (f1 - 1) / 2)
        variance = np.where(
            f2 > 0,
            f2 * (g**4 / 4 + g**3 + g**2 / 2),
            unseen + f1 * (2 * f1 - 1) ** 2 / 4 - f1**4 / (4 * (r + unseen)),
        )
        factor = np.where(unseen > 0, np.exp(Z * np.sqrt(np.log1p(variance / unseen**2))), 1)
    return r + np.array([unseen, unseen / factor, unseen * factor])


def rivest(f: Ints) -> Floats:
    """Rivest and Baillargeon's Poisson regression, with its profile-likelihood interval."""
    k = np.arange(f.shape[1] + 1.0)
    design = np.array([k**0, k, *(np.maximum(k - j + 1, 0) for j in k[3:])])
    offset = -np.log(np.maximum(k, 1)).cumsum()
    distinct, at = np.unique(f, axis=0, return_inverse=True)
    results = np.full((len(distinct), 3), np.nan)
    for result, row in zip(results, distinct, strict=True):
        if row.any():
            result[:] = _rivest(np.append(0.0, row), design, offset)
    return results[at.ravel()].T


@kernel
def _rivest(f: Floats, design: Floats, offset: Floats) -> tuple[float, float, float]:
    """`f[0]` stands for the includes that no member holds. Searches run on log(1 + f[0])."""
    r = f.sum()
    estimate = r + math.exp(_convex_fit(f, design, offset, True)[0])
    if not estimate < MAX_RECORDS:
        return math.nan, math.nan, math.nan
    golden = (math.sqrt(5) - 1) / 2
    near, far = 0.0, math.log1p(1.5 * estimate - r)
    peak = golden * far
    height = _likelihood(peak, f, design, offset)
    for _ in range(SEARCH_STEPS):
        probe = near + (peak - near) * golden
        probe_height = _likelihood(probe, f, design, offset)
        if probe_height > height:
            far, peak, height = peak, probe, probe_height
        else:
            near, far = far, probe
    limits = np.array([0.0, math.inf])
    for side, outside in enumerate((0.0, math.log1p(3 * estimate - r))):
        if _likelihood(outside, f, design, offset) < height - HALF_CHI_SQUARE:
            inside = peak
            for _ in range(SEARCH_STEPS):
                middle = (inside + outside) / 2
                if _likelihood(middle, f, design, offset) < height - HALF_CHI_SQUARE:
                    outside = middle
                else:
                    inside = middle
            limits[side] = outside
    # With a handful of includes the two fits can keep different terms, and disagree.
    return estimate, r + math.expm1(limits[0]), max(r + math.expm1(limits[1]), estimate)


@kernel
def _likelihood(log_unseen: float, f: Floats, design: Floats, offset: Floats) -> float:
    u = f[0] = math.expm1(log_unseen)
    total = f.sum()
    deviance = _convex_fit(f, design, offset, False)[1]
    stirling = (u * math.log(u) if u > 0 else 0.0) - total * math.log(total)
    return stirling + math.lgamma(total + 1) - math.lgamma(u + 1) - deviance / 2


@kernel
def _convex_fit(f: Floats, design: Floats, offset: Floats, skip_zero: bool) -> tuple[float, float]:
    """The intercept and deviance, once each negative eta has been dropped in turn."""
    terms = list(range(len(design)))
    coefficients = np.zeros(len(design))
    while True:
        deviance = _poisson_fit(f, design, offset, int(skip_zero), terms, coefficients)
        for i in range(2, len(terms)):
            if coefficients[i] < 0:
                terms.pop(i)
                break
        else:
            return coefficients[0], deviance


@kernel
def _poisson_fit(
    f: Floats, design: Floats, offset: Floats, first: int, terms: list[int], coefficients: Floats
) -> float:
    """Reweighted least squares on `f[first:]`. Fills `coefficients` and returns the deviance."""
    size = len(terms)
    columns, factors = np.zeros((size + 1, len(f))), np.zeros((size, size + 1))
    log_mean = np.log(f + 0.1)
    deviance = _deviance(f, log_mean, first)
    for _ in range(MAX_PASSES):
        for k in range(first, len(f)):
            root = math.exp(log_mean[k] / 2)
            for i in range(size):
                columns[i, k] = root * design[terms[i], k]
            columns[size, k] = root * (log_mean[k] - offset[k] - 1) + f[k] / root
        _least_squares(columns, factors, coefficients)
        for k in range(first, len(f)):
            log_mean[k] = offset[k]
            for i in range(size):
                log_mean[k] += coefficients[i] * design[terms[i], k]
            log_mean[k] = max(log_mean[k], -36.0)  # a mean of about machine precision
        before, deviance = deviance, _deviance(f, log_mean, first)
        if abs(deviance - before) < TOLERANCE * (abs(deviance) + 0.1):
            break
    return deviance


@kernel
def _deviance(f: Floats, log_mean: Floats, first: int) -> float:
    total = 0.0
    for k in range(first, len(f)):
        total += math.exp(log_mean[k]) - f[k]
        if f[k] > 0:
            total += f[k] * (math.log(f[k]) - log_mean[k])
    return 2 * total


@kernel
def _least_squares(columns: Floats, factors: Floats, solution: Floats) -> None:
    """Regress the last column on the others, by Gram-Schmidt: weights differ by up to e^36."""
    size, length = len(factors), columns.shape[1]
    for i in range(size):
        for j in range(i, size + 1):
            factors[i, j] = 0
            for k in range(length):
                factors[i, j] += columns[i, k] * columns[j, k]
        for j in range(i + 1, size + 1):
            factors[i, j] /= factors[i, i]
            for k in range(length):
                columns[j, k] -= factors[i, j] * columns[i, k]
    for i in range(size - 1, -1, -1):
        solution[i] = factors[i, size]
        for j in range(i + 1, size):
            solution[i] -= factors[i, j] * solution[j]
