from typing import Annotated

import numpy as np

from ..history import History
from ..parameters import Parameter
from ..rule import Outcome, rule
from ..statistics.gain_curve import smoothed_knee

Window = Annotated[int, Parameter("records to smooth over", grid=(50, 500, 1000), at_least=2)]
Ratio = Annotated[float, Parameter("height ratio to exceed", grid=(2, 3, 4, 7), at_least=0)]
Peak = Annotated[
    float, Parameter("least lead over the diagonal", grid=(0.2, 0.3, 0.4), at_least=0, at_most=1)
]
Smoothing = Annotated[str, Parameter("the filter", choices=("savgol", "gaussian"))]

# Nearer to 1 than this, a height differs from the top by rounding alone.
TOP = 1 - 1e-11


@rule(
    citation="Repke et al., PMC12825451",
    assumes="A gain curve that has flattened stays flat.",
    differs="The default filter is the paper's Savitzky-Golay; the authors' code defaults to the "
    "Gaussian. The paper calls the ratio one of slopes, but its code, followed here, compares "
    "heights.",
)
def knee(
    history: History,
    window: Window = 500,
    ratio: Ratio = 6,
    peak: Peak = 0.3,
    smoothing: Smoothing = "savgol",
) -> Outcome:
    """Stop when the smoothed gain curve has a clear knee with little gain after it.

    Smooth the gain curve over `min(window, n)` records and rescale it to heights h from 0 to 1. The
    knee J, counted from 0, is where `h_J - J/n` is largest. It counts if that lead is at least
    `peak`, `h_J < 1`, and at least 50 records and 5% of those screened lie after it. Stop if
    `h_J/(1 - h_J) > ratio`.
    """
    index, height, lead = smoothed_knee(history, smoothing, window)
    after = history.n_seen - index
    clear = (height < TOP) & (after >= 50) & (20 * after >= history.n_seen) & (lead >= peak)
    height_ratio = np.where(clear, height / (1 - height), np.nan)
    # Heights are ratios of small counts, so ties happen, and rounding must not break them.
    return Outcome(height_ratio * TOP > ratio, height_ratio=height_ratio, knee=index, lead=lead)
