from ..history import History
from ..rule import Outcome, rule
from ..statistics.gain_curve import chord_knee
from .knee_cg import knee_cg


@rule(
    citation=knee_cg.citation,
    assumes="The effort that a random sample of ten includes would take is enough, if the gain "
    "curve has flattened too.",
    differs="Published code differs in the slope ratio, as for KNEE_CG.",
)
def budget(history: History) -> Outcome:
    """Stop at a knee once a budget is spent, or after three quarters of the records.

    With KNEE_CG's slope ratio, stop if `n >= 0.75*N`, or if the ratio is at least 6 and
    `n >= 10*N/r`.
    """
    knee, ratio = chord_knee(history)
    n, r, total = history.n_seen, history.n_found, history.n_total
    stop = (4 * n >= 3 * total) | ((ratio >= 6) & (n * r >= 10 * total))
    return Outcome(stop, slope_ratio=ratio, knee=knee)
