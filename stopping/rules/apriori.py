import numpy as np

from ..history import History
from ..parameters import RecallTarget, Threshold
from ..rule import Outcome, rule
from ..statistics.counts import exceeds


@rule(
    citation="Repke et al., PMC12825451",
    needs=["selection_scores"],
    assumes="The classifier's sensitivity on the screened includes stands for recall. It says "
    "nothing about the unscreened records.",
    differs="Bron et al.'s rule of this name is PERFECT here.",
)
def apriori(
    history: History, recall_target: RecallTarget = 0.95, threshold: Threshold = 0.5
) -> Outcome:
    """Stop when the classifier predicted more than the target share of the includes found.

    Q is the share of the includes found whose score, when picked, was at least the threshold.
    Those drawn at random count as misses. Stop if `T < Q < 1`.
    """
    predicted = history.selection_scores[history.include_positions - 1] >= threshold
    r = history.n_found
    hits = np.append(0, predicted.cumsum())[r]
    return Outcome(exceeds(hits, recall_target, r) & (hits < r), sensitivity=hits / r)
