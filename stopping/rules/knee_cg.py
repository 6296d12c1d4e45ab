import numpy as np

from ..history import History
from ..rule import Outcome, rule
from ..statistics.gain_curve import chord_knee


@rule(
    citation="Cormack and Grossman 2016, doi:10.1145/2911451.2911510",
    assumes="A gain curve that has flattened sharply stays flat.",
    differs="Bron et al. divide the first segment's includes by n rather than i, and maximise the "
    "ratio over batch ends. TARexp maximises it too, counts in rounds and has no minimum n. Li and "
    "Kanoulas, and Molinari and Esuli, locate the knee with Kneedle.",
)
def knee_cg(history: History) -> Outcome:
    """Stop when the gain curve is far steeper before its knee than after it.

    The knee i is the first point farthest from the chord. With `r_i` includes up to it, the slope
    ratio is `(r_i/i) / ((1 + r - r_i)/(n - i))`. Stop if `n >= 1000` and the ratio is at least
    `156 - min(r, 150)`.
    """
    knee, ratio = chord_knee(history)
    stop = (history.n_seen >= 1000) & (ratio >= 156 - np.minimum(history.n_found, 150))
    return Outcome(stop, slope_ratio=ratio, knee=knee)
