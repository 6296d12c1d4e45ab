from ..history import History
from ..parameters import RecallTarget
from ..rule import Outcome, rule
from ..statistics.counts import finite
from ..statistics.quantification import model_recall


@rule(
    citation="Yang, Lewis and Frieder 2021, arXiv:2106.09871",
    needs=["snapshots"],
    newest_model_only=True,
    assumes="The scores are calibrated probabilities, on the unscreened records too.",
    differs="Repke et al. give each record the score that it had when picked, so unscreened "
    "records carry scores from later models.",
)
def quant(history: History, recall_target: RecallTarget = 0.95) -> Outcome:
    """Stop when the screened records hold the target share of all include probability.

    `Q = A/S`, where A sums the newest model's scores over the screened records and S over all.
    Stop if `Q >= T`, from the third model on. The estimate of the includes is `r/Q`.
    """
    recall, variance = model_recall(history)
    estimate = finite(history.n_found / recall)
    return Outcome(recall >= recall_target, recall=recall, variance=variance, estimate=estimate)
