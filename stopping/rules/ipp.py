from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import ndtri

from ..history import Bools, Floats, History, shared
from ..parameters import Confidence, Parameter, RecallTarget, Windows
from ..rule import Outcome, rule
from ..statistics.counts import finite, reaches
from ..statistics.point_process import RATES, poisson_quantile, scatter, standard_errors

RateName = Annotated[str, Parameter("how the rate falls", grid=("power",), choices=tuple(RATES))]
Process = Annotated[str, Parameter("cox allows for error in the fit", choices=("poisson", "cox"))]
MinFound = Annotated[int, Parameter("includes to wait for, times 1 - n/N", at_least=0)]

MAX_MISFIT = 0.1


class RateFit(NamedTuple):
    """All but `ready` hold a row for each checkpoint that is ready."""

    ready: Bools
    x: Floats
    parameters: dict[str, Floats]
    squared_error: Floats
    misfit: Floats
    mean: Floats


@rule(
    citation="Stevenson and Bin-Hezam 2023, doi:10.1145/3631990",
    assumes="Includes arrive as a Poisson process whose rate keeps to the fitted curve. A random "
    "start breaks this.",
    guarantee="None: the confidence holds only if the rate has the chosen form.",
    differs="The authors' code drops each window's last record, makes the hyperbolic mean too "
    "small by the factor `(1 - b)^2`, pairs the AP-prior rate with an unrelated integral, reads an "
    "undefined mean as nothing left, has Cox weights that sum to 0.98 and two standard errors "
    "swapped, shrinks `min_found` repeatedly, and also stops after five empty windows. The "
    "AP-prior rate here has not been checked against the paper. Repke et al., and Molinari and "
    "Esuli, run an older form with a power rate.",
)
def ipp(
    history: History,
    recall_target: RecallTarget = 0.95,
    confidence: Confidence = 0.95,
    rate: RateName = "hyperbolic",
    process: Process = "poisson",
    windows: Windows = 10,
    min_found: MinFound = 20,
) -> Outcome:
    """Stop when the includes found reach the target share of a bound from a fitted point process.

    Fit a rate by least squares to the shares of includes in equal windows: `a*exp(-k*x)`
    (exponential), `a*x^k` (power), `a*(1 + b*k*x)^(-1/b)` with b from 0 to 1 (hyperbolic) or
    `a*ln(N/x)` (ap_prior). Its integral `mu` over the unscreened records is a Poisson mean, and U
    is r plus that distribution's c-quantile, at most `N - n`. Stop if `r >= T*U` and the misfit,
    the squared error over the range of the shares, is below 0.1. The Cox process averages U over
    parameters moved by their standard errors. With includes in the first window alone no curve
    fits best, so screening continues.
    """
    evidence = _evidence(history, rate, windows, min_found, process, confidence)
    enough = reaches(history.n_found, recall_target, evidence["upper"])
    return Outcome(enough & (evidence["misfit"] < MAX_MISFIT), **evidence)


@shared
def _evidence(
    history: History, rate: str, windows: int, min_found: int, process: str, confidence: float
) -> dict[str, Floats]:
    fit = _fit(history, rate, windows, min_found)
    r, left = history.n_found[fit.ready], history.n_total - history.n_seen[fit.ready]
    if process == "poisson":
        unseen = poisson_quantile(fit.mean, confidence, left)
    else:
        means, weights = _cox_means(history, rate, windows, min_found)
        unseen = (poisson_quantile(means, confidence, left[:, None]) * weights).sum(axis=1)
        unseen[np.isnan(fit.mean)] = np.nan
    evidence = {"upper": r + unseen, "estimate": r + fit.mean, "mu": fit.mean, "misfit": fit.misfit}
    return {name: scatter(x, fit.ready) for name, x in (evidence | fit.parameters).items()}


@shared
def _fit(history: History, rate: str, windows: int, min_found: int) -> RateFit:
    n, total = history.n_seen, history.n_total
    ready = (n >= windows) & (history.n_found * total >= min_found * (total - n))
    edges = n[ready, None] * np.arange(windows + 1) // windows
    shares = np.diff(history.found[edges]) / np.diff(edges)
    starts = edges[:, :-1].astype(float)
    x = starts + 1 if rate == "power" else starts + np.diff(edges) / 2
    parameters, squared_error = RATES[rate].fit(x, shares, total)
    misfit = finite(squared_error / np.ptp(shares, axis=1))
    mean = finite(RATES[rate].integral(n[ready], total, **parameters))
    mean[(mean < 0) | np.isnan(misfit)] = np.nan
    return RateFit(ready, x, parameters, squared_error, misfit, mean)


@shared
def _cox_means(history: History, rate: str, windows: int, min_found: int) -> tuple[Floats, Floats]:
    """The Poisson means under 100 shifts of the parameters, and the weight of each shift."""
    fit, total = _fit(history, rate, windows, min_found), history.n_total
    fitted = {name: values[:, None] for name, values in fit.parameters.items()}
    errors = standard_errors(RATES[rate].gradient(fit.x, total, **fitted), fit.squared_error)
    shifts = np.linspace(ndtri(0.01), ndtri(0.99), 100)
    moved = {
        name: values + (-shifts if name == "k" else shifts) * error[:, None]
        for (name, values), error in zip(fitted.items(), errors, strict=True)
    }
    if "b" in moved:
        moved["b"] = moved["b"].clip(0, 1)
    means = RATES[rate].integral(history.n_seen[fit.ready, None], total, **moved)
    density = np.exp(-(shifts**2) / 2)
    return np.maximum(means, 0), density / density.sum()
