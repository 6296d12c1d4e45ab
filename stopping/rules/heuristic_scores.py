import numpy as np

from ..history import Floats, History, shared
from ..parameters import RecallTarget, Threshold
from ..rule import Outcome, rule
from ..statistics.counts import exceeds, finite
from ..statistics.quantification import rounds


@rule(
    citation="Repke et al., PMC12825451",
    needs=["snapshots"],
    newest_model_only=True,
    assumes="The model predicts about as many includes as there are.",
    differs="Repke et al.'s code compares the records screened, not the includes found, with the "
    "estimate, and gives unscreened records scores from later models.",
)
def heuristic_scores(
    history: History, recall_target: RecallTarget = 0.95, threshold: Threshold = 0.5
) -> Outcome:
    """Stop when the includes found exceed the target share of those the model predicts.

    E counts all records whose score under the newest model is at least the threshold. Stop if
    `E > 0` and `r > T*E`.
    """
    r, estimate = history.n_found, _predicted(history, threshold)
    stop = (estimate > 0) & exceeds(r, recall_target, estimate)
    return Outcome(stop, recall=finite(r / estimate), estimate=estimate)


@shared
def _predicted(history: History, threshold: float) -> Floats:
    counts = np.full(len(history.n_seen), np.nan)
    for index, at in rounds(history):
        # A plain float would be rounded to the scores' own precision.
        counts[at] = np.count_nonzero(history.snapshots[index].scores >= np.float64(threshold))
    return counts
