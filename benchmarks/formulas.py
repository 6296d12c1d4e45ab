"""The rules' formulas, written out plainly and slowly, with no code of tarstop's.

`twins.py` uses them where the authors' program cannot be installed from PyPI. Each function takes
a case's inputs, and returns its expected values. `y` holds labels in screening order.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, ndimage, optimize, signal, special, stats

Values = dict[str, Any]
Numbers = NDArray[np.float64]
EVERY = 15


@dataclass
class Order:
    """A complete screening: its labels, its random start, and each model's scores."""

    content: Values

    @cached_property
    def y(self) -> NDArray[np.int64]:
        return np.array([int(label) for label in self.content["labels"]])

    @cached_property
    def scores(self) -> dict[int, Numbers]:
        """The scores of all records, by the number of records that the model had seen."""
        return {model["n"]: np.array(model["scores"]) for model in self.content["snapshots"]}

    @property
    def checkpoints(self) -> range:
        return range(EVERY, len(self.y) + 1, EVERY)


def exact(number: float) -> Fraction:
    return Fraction(str(number))


def hybrid(
    found_at_switch: int, unseen_at_switch: int, drawn: int, found_in_draws: int, target: float
) -> Values:
    found = found_at_switch + found_in_draws
    in_urn = math.floor(found / exact(target)) + 1 - found_at_switch
    return {"p": stats.hypergeom.cdf(found_in_draws, unseen_at_switch, in_urn, drawn)}


def confidence_sequence(N: int, m: int, x: int) -> Values:
    a, b = 1 / 99, 1
    totals = np.arange(x, N - m + x + 1)
    prior = stats.betabinom.pmf(totals, N, a, b)
    posterior = stats.betabinom.pmf(totals - x, N - m, a + x, b + m - x)
    return {"upper": totals[0.05 * prior < posterior].max()}


def qbcb(m: int, target: float, confidence: float) -> Values:
    enough = (j for j in range(1, m + 2) if stats.binom.cdf(j - 1, m, target) >= confidence)
    return {"required": next(enough)}


def _quantified(scores: Numbers, n: int) -> tuple[float, float]:
    seen, total, spread = scores[:n].sum(), scores.sum(), scores * (1 - scores)
    return seen / total, spread[:n].sum() / total**2 + seen**2 * spread.sum() / total**4


def quant(sequence: Order, n: int) -> Values:
    recall, variance = _quantified(sequence.scores[n], n)
    return {"recall": recall, "variance": variance}


def sld(scores: Numbers | list[float], train_prior: float, tau: float) -> Values:
    original, tiny = np.array(scores), 1e-10
    adjusted = original
    for _ in range(1000):
        prior = adjusted.mean()
        include = 1 - tau * (1 - (prior + tiny) / (train_prior + tiny))
        exclude = 1 - tau * (1 - (1 - prior + tiny) / (1 - train_prior + tiny))
        adjusted = include * original / (include * original + exclude * (1 - original))
        if 2 * abs(adjusted.mean() - prior) < 1e-6:
            break
    return {"posteriors": adjusted}


def sal_tau(sequence: Order, n: int, n_previous: int) -> Values:
    new, old, batch = sequence.scores[n], sequence.scores[n_previous], slice(n_previous, n)
    tau = new[batch] @ old[batch] / np.linalg.norm(new[batch]) / np.linalg.norm(old[batch])
    shifted = sld(old[n_previous:], old[:n_previous].mean(), tau)["posteriors"]
    adjusted = np.concatenate([new[:n_previous], shifted])
    share = sequence.y[batch].mean()
    error = abs(share - adjusted[batch].mean()) / max(share, 1 - share)

    def estimate(alpha: float) -> tuple[float, float]:
        return _quantified(new if error > alpha else adjusted, n)

    recall, variance = estimate(0.3)
    lower = recall - 2 * math.sqrt(variance)
    stop = {}
    for target in (0.8, 0.9, 0.95):
        stop[f"plain/{target}"] = recall >= target
        stop[f"margin/{target}"] = recall >= 2 * target - target**2
        stop[f"ci/{target}"] = lower >= target
    return {
        "tau": tau,
        "nae": error,
        "recall": recall,
        "lower_z2": lower,
        "recall_alpha_1": estimate(1)[0],
        "recall_alpha_005": estimate(0.05)[0],
        "stop": stop,
    }


def chord_knee(sequence: Order, n: int) -> Values:
    found = [0, *sequence.y[:n].cumsum()]
    knee = max(range(1, n + 1), key=lambda i: abs(n * found[i] - found[n] * i))
    return {"knee": knee, "rho": found[knee] / knee * (n - knee) / (1 + found[n] - found[knee])}


def smoothed_knee(sequence: Order, n: int, window: int, smoothing: str) -> Values:
    gain = sequence.y[:n].cumsum() / sequence.y[:n].sum()
    if smoothing == "savgol":
        smooth = signal.savgol_filter(gain, min(window, n), 1)
    else:
        smooth = ndimage.gaussian_filter1d(gain, min(window, n))
    height = (smooth - smooth.min()) / np.ptp(smooth)
    lead = height - np.arange(n) / n
    knee = lead.argmax()
    too_soon = height[knee] == 1 or n - knee < max(50, 0.05 * n) or lead[knee] < 0.3
    ratio = 0 if too_soon else height[knee] / (1 - height[knee])
    return {"knee_index": knee, "peak": lead[knee], "ratio": ratio, "stop": ratio > 3}


def _exponential(x: Any, a: float, k: float) -> Any:
    return a * np.exp(-k * x)


def _power(x: Any, a: float, k: float) -> Any:
    return a * x**k


def _hyperbolic(x: Any, a: float, k: float, b: float) -> Any:
    return a * np.exp(-np.log1p(b * k * x) / b)


_RATES = {"exponential": _exponential, "power": _power, "hyperbolic": _hyperbolic}


def _poisson_bound(mean: float, confidence: float, most: int) -> int:
    if mean > 2 * most + 100:
        return most
    return min(most, int(stats.poisson.ppf(confidence, mean))) if mean > 0 else 0


def curve_fitting(
    sequence: Order, n: int, windows: int, target: float, confidence: float
) -> Values:
    total, found, width = len(sequence.y), sequence.y[:n].sum(), n // windows
    values: Values = dict.fromkeys(["a", "k", "fitted_seen", "mu", "upper"]) | {"stop": False}
    if found < 10:
        return values
    middles = [round((j + 0.5) * width) for j in range(windows - 1)]
    shares = [sequence.y[j * width : (j + 1) * width].mean() for j in range(windows - 1)]
    a, k = optimize.curve_fit(_exponential, middles, shares, (0.1, 0.001))[0]
    values |= {"a": a, "k": k, "fitted_seen": round(_exponential(np.arange(n) + 1, a, k).sum())}
    if found < exact(target) * values["fitted_seen"]:
        return values
    mean = a / k * (1 - math.exp(-k * total))
    upper = _poisson_bound(mean, confidence, total)
    return values | {"mu": mean, "upper": upper, "stop": found >= exact(target) * upper}


def _fitted_rate(y: NDArray[np.int64], rate: str) -> tuple[Numbers, Numbers, float]:
    """The parameters, their standard errors and the misfit, from ten windows."""
    edges = np.arange(11) * len(y) // 10
    shares = np.array([window.mean() for window in np.split(y, edges[1:-1])])
    places = edges[:-1] + 1.0 if rate == "power" else (edges[:-1] + edges[1:]) / 2
    start, bounds = (0.1, 0.001), (-np.inf, np.inf)
    if rate == "hyperbolic":
        start, bounds = (shares.max(), 0.001, 0.5), ([-np.inf, -np.inf, 0], [np.inf, np.inf, 1])
    fit, covariance = optimize.curve_fit(_RATES[rate], places, shares, start, bounds=bounds)
    misfit = ((shares - _RATES[rate](places, *fit)) ** 2).sum() / np.ptp(shares)
    return fit, np.sqrt(np.diag(covariance)), misfit


def _projected(sequence: Order, n: int, rate: str, fit: Numbers) -> Values:
    mean = integrate.quad(_RATES[rate], n, len(sequence.y), args=tuple(fit))[0]
    if math.isnan(mean):
        return {"mu": None}
    return {
        "mu": mean,
        "upper": sequence.y[:n].sum() + _poisson_bound(mean, 0.95, len(sequence.y) - n),
    }


def poisson_process(sequence: Order, n: int, rate: str) -> Values:
    fit, _, misfit = _fitted_rate(sequence.y[:n], rate)
    parameters = dict(zip("akb", fit, strict=False))
    return {**parameters, "misfit": misfit, **_projected(sequence, n, rate, fit)}


def cox_process(sequence: Order, n: int, rate: str) -> Values:
    fit, errors, _ = _fitted_rate(sequence.y[:n], rate)
    shifts = np.linspace(*stats.norm.ppf([0.01, 0.99]), 100)
    uppers = [_projected(sequence, n, rate, fit + t * errors * [1, -1])["upper"] for t in shifts]
    return {"upper_unnormalised": integrate.simpson(uppers * stats.norm.pdf(shifts), x=shifts)}


def apriori(sequence: Order, n: int, threshold: float, target: float) -> Values:
    when_picked = np.zeros(len(sequence.y))
    for start, scores in sequence.scores.items():
        when_picked[start:] = scores[start:]
    share = (when_picked[:n][sequence.y[:n] == 1] >= threshold).mean()
    return {"recall": share, "stop": target < share < 1}


def random_sample(sequence: Order, target: float) -> Values:
    y, size = sequence.y, sequence.content["n_random"]
    estimate = len(y) * y[:size].sum() // size
    stops = (
        n for n in sequence.checkpoints if n >= size and y[:n].sum() > exact(target) * estimate
    )
    return {"estimate": estimate, "first_stop": next(stops, None)}


def consecutive(sequence: Order, run: int = 0, fraction: float = 0) -> Values:
    run = run or math.floor(exact(fraction) * len(sequence.y))
    stops = (n for n in sequence.checkpoints if n >= run and not sequence.y[n - run : n].any())
    return {"first_stop": next(stops, None)}


def window_precision(sequence: Order, window: int, threshold: float) -> Values:
    filled = (n for n in sequence.checkpoints if n >= window)
    stops = (n for n in filled if sequence.y[n - window : n].sum() < exact(threshold) * window)
    return {"first_stop": next(stops, None)}


def chao1987(f: list[int]) -> Values:
    unseen, ratio = f[0] ** 2 / (2 * f[1]), f[0] / f[1]
    variance = f[1] * (ratio**4 / 4 + ratio**3 + ratio**2 / 2)
    factor = math.exp(1.96 * math.sqrt(math.log(1 + variance / unseen**2)))
    return {
        "estimate": sum(f) + unseen,
        "lower": sum(f) + unseen / factor,
        "upper": sum(f) + unseen * factor,
    }


def _capture_regression(counts: Numbers, times: NDArray[np.int64]) -> tuple[float, float]:
    """The intercept and deviance of Rivest's Poisson regression, without its negative etas."""
    offset, etas = -special.gammaln(times + 1), [3, 4, 5]
    while True:
        columns = np.column_stack([times**0, times, *(np.maximum(times - j + 1, 0) for j in etas)])
        fitted = counts + 0.1
        for _ in range(25):
            working = np.log(fitted) - offset + (counts - fitted) / fitted
            weights = np.sqrt(fitted)
            fit = np.linalg.lstsq(columns * weights[:, None], working * weights)[0]
            fitted = np.exp(offset + columns @ fit)
        negative = [j for j, eta in zip(etas, fit[2:], strict=True) if eta < 0]
        if not negative:
            return fit[0], 2 * special.kl_div(counts, fitted).sum()
        etas.remove(negative[0])


def rivest(f: list[int]) -> Values:
    found = sum(f)
    estimate = found + math.exp(_capture_regression(np.array(f, float), np.arange(1, 6))[0])

    def likelihood(total: float) -> float:
        unseen = total - found
        deviance = _capture_regression(np.array([unseen, *f], float), np.arange(6))[1]
        powers = special.xlogy(unseen, unseen) - total * math.log(total)
        return -deviance / 2 + powers + math.lgamma(total + 1) - math.lgamma(unseen + 1)

    best = optimize.minimize_scalar(lambda m: -likelihood(m), bounds=(found, 1.5 * estimate)).x

    def limit(far: float, otherwise: float | None) -> float | None:
        least = likelihood(best) - 3.841459 / 2
        if likelihood(far) > least:
            return otherwise
        return optimize.brentq(lambda total: likelihood(total) - least, best, far)

    return {"estimate": estimate, "lower": limit(found, found), "upper": limit(3 * estimate, None)}


def rank_chances(total: int) -> Numbers:
    weights = np.log((total + 1) / np.arange(1, total + 1))
    return weights / weights.sum()


def autostop(labels: str, rounds: list[Values]) -> Values:
    """The estimates after the last of the rounds, each of which has a `ranking` and `draws`."""
    y, total = np.array([int(label) for label in labels]), len(labels)
    missed, both_missed, ratios = np.ones(total), np.ones((total, total)), []
    for drawing in rounds:
        chance = rank_chances(total)[np.argsort(drawing["ranking"])]
        missed *= (1 - chance) ** len(drawing["draws"])
        both_missed *= (1 - chance[:, None] - chance) ** len(drawing["draws"])
        ratios += [y[record] / chance[record] for record in drawing["draws"]]
    seen = sorted({record for drawing in rounds for record in drawing["draws"]})
    one, n = 1 - missed, len(seen)
    both = one[:, None] + one - 1 + both_missed
    np.fill_diagonal(both, one)
    estimate = (y / one)[seen].sum()
    values = {"ht": estimate, "ht_var1": 0, "ht_var2": 0, "hh": np.mean(ratios), "hh_var": 0}
    if len(rounds) > 1:
        pairs = np.outer(y, y) * (1 / np.outer(one, one) - 1 / both)
        squares = ((n * y / one - estimate) ** 2)[seen].sum()
        values["ht_var1"] = pairs[np.ix_(seen, seen)].sum()
        values["ht_var2"] = (total - n) / (total * n * (n - 1)) * squares
        values["hh_var"] = np.var(ratios, ddof=1) / len(ratios)
    return values


def cost(sequence: Order, n: int, target: float) -> Values:
    found, needed = sequence.y[:n].sum(), math.ceil(exact(target) * sequence.y.sum())
    recall = found / sequence.y.sum()
    further = max(0, np.searchsorted(sequence.y.cumsum(), needed) + 1 - n)
    return {
        "mse": (recall - target) ** 2,
        "re": abs(recall - target) / target,
        "cost_uniform": n + further,
        "cost_expensive_training": 10 * n + further,
        "cost_minecore_like": n + 5 * further,
    }


def loss_er(sequence: Order, n: int) -> Values:
    y = sequence.y
    effort = (100 / len(y)) ** 2 * (n / (y.sum() + 100)) ** 2
    return {"loss_er": (1 - y[:n].sum() / y.sum()) ** 2 + effort}
