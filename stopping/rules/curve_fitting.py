from typing import Annotated

import numpy as np
from scipy.special import exprel

from ..history import Floats, History, shared
from ..parameters import Confidence, Parameter, RecallTarget, Windows
from ..rule import Outcome, rule
from ..statistics.counts import finite, reaches
from ..statistics.point_process import EXPONENTIAL, poisson_quantile, scatter


@rule(
    citation="Sneyd and Stevenson 2019",
    assumes="Includes arrive as a Poisson process whose rate falls exponentially from the first "
    "record. A random start breaks this.",
    guarantee="None: the confidence covers the Poisson count, not errors in the fitted rate.",
    differs="The authors ask only from 30% of the records on, every 5%; here it is asked at every "
    "checkpoint, as by Repke et al., who wait for 10 includes.",
)
def curve_fitting(
    history: History,
    recall_target: RecallTarget = 0.95,
    confidence: Confidence = 0.95,
    windows: Windows = 10,
    min_found: Annotated[int, Parameter("includes to wait for", at_least=0)] = 20,
) -> Outcome:
    """Stop when the includes found reach the target share of a bound from an exponential fit.

    Fit `a*exp(-k*x)` by least squares to the shares of includes in windows of `floor(n/windows)`
    records, leaving out the last. Its integral `mu` over the review is a Poisson mean, and U is
    that distribution's c-quantile, at most N. Stop if `r >= T*U`, provided that r is also at least
    T times the includes that the fit expects among the screened records.
    """
    fit, r = _fit(history, windows, min_found), history.n_found
    upper = _upper(history, windows, min_found, confidence)
    stop = reaches(r, recall_target, fit["fitted_seen"]) & reaches(r, recall_target, upper)
    return Outcome(stop, upper=upper, **fit)


@shared
def _upper(history: History, windows: int, min_found: int, confidence: float) -> Floats:
    mean = _fit(history, windows, min_found)["estimate"]
    return poisson_quantile(mean, confidence, history.n_total)


@shared
def _fit(history: History, windows: int, min_found: int) -> dict[str, Floats]:
    ready = (history.n_found >= min_found) & (history.n_seen >= windows)
    n = history.n_seen[ready]
    width = n[:, None] // windows
    shares = np.diff(history.found[width * np.arange(windows)]) / width
    middles = np.rint(width * (np.arange(windows - 1) + 0.5))
    parameters, _ = EXPONENTIAL.fit(middles, shares, history.n_total)
    a, k = parameters["a"], parameters["k"]
    mean = EXPONENTIAL.integral(0, history.n_total, a, k)
    fit = {
        "estimate": np.where(mean > 0, mean, np.nan),
        "fitted_seen": np.rint(a * np.exp(-k) * n * exprel(-k * n) / exprel(-k)),
        **parameters,
    }
    return {name: scatter(finite(values), ready) for name, values in fit.items()}
