import numpy as np

from ..history import History
from ..parameters import RecallTarget
from ..rule import Outcome, rule
from ..statistics.counts import exceeds, finite


@rule(
    citation="The baseline inclusion rate; compared by Repke et al., PMC12825451",
    needs=["n_random"],
    assumes="The random start has the same share of includes as the review. Sampling error is "
    "ignored, so the estimate is too low about half of the time.",
)
def heuristic_random(history: History, recall_target: RecallTarget = 0.95) -> Outcome:
    """Stop when the includes found exceed the target share of those the random start predicts.

    With `r0` includes in a finished random start of `n0` records, `E = floor(N*r0/n0)`. Stop if
    `E > 0` and `r > T*E`.
    """
    r, n_random = history.n_found, history.n_random
    finished = (history.n_seen >= n_random) & (n_random > 0)
    predicted = history.n_total * history.labels[:n_random].sum() // max(n_random, 1)
    estimate = np.where(finished, predicted, np.nan)
    stop = finished & (predicted > 0) & exceeds(r, recall_target, predicted)
    return Outcome(stop, recall=finite(r / estimate), estimate=estimate)
