import numpy as np

from ..history import History, Ints, shared
from ..parameters import Confidence, RecallTarget
from ..rule import Outcome, rule
from ..statistics.confidence_sequence import most_includes
from ..statistics.counts import reaches


@rule(
    citation="Lewis et al. 2023, doi:10.1145/3594536.3595167",
    needs=["n_random"],
    assumes="The first `n_random` records are a simple random sample. Nothing about the ranking.",
    guarantee="Meets the target with probability at least c, however often it is asked.",
    differs="The paper bounds the recall of a finished review; stopping on that bound is our use "
    "of it. Only the random start counts as the sample.",
)
def conf_seq(
    history: History, recall_target: RecallTarget = 0.95, confidence: Confidence = 0.95
) -> Outcome:
    """Stop when a confidence sequence from the random start shows that the target is met.

    With x includes among the first `m = min(n, n_random)` records, keep every number of includes K
    whose posterior exceeds `1 - c` times its prior, a beta-binomial with shapes 1/99 and 1. U is
    the largest K kept, moved into `r .. r + N - n`. Stop if `r > 0` and `r >= T*U`.
    """
    r, upper = history.n_found, _upper(history, confidence)
    stop = (r > 0) & reaches(r, recall_target, upper)
    return Outcome(stop, recall_lower=r / upper, upper=upper)


@shared
def _upper(history: History, confidence: float) -> Ints:
    sizes, size_at = np.unique(np.minimum(history.n_seen, history.n_random), return_inverse=True)
    bounds = [
        most_includes(history.n_total, m, x, confidence)
        for m, x in zip(sizes.tolist(), history.found[sizes].tolist(), strict=True)
    ]
    r = history.n_found
    return np.clip(np.array(bounds, np.int64)[size_at], r, r + history.n_total - history.n_seen)
