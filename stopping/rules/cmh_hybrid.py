import numpy as np

from ..history import Floats, History, shared
from ..parameters import Confidence, RecallTarget
from ..rule import Outcome, rule
from ..statistics.urns import chance, fewest_missing, rejects
from .cmh import cmh


@rule(
    citation=f"{cmh.citation}, as Bron et al. run it",
    needs=["random_switch"],
    assumes="Every record after the switch was drawn at random, as under the protocol "
    "`cmh-hybrid`. When to switch depends on the target, so the rule answers only for that one.",
    guarantee="Each look is an exact test. The p-value is not corrected for looking repeatedly.",
    differs="Bron et al. leave out the + 1. The authors' own code switches at `p < 1 - c/2`, with "
    "further conditions on scores and effort.",
)
def cmh_hybrid(
    history: History, recall_target: RecallTarget = 0.95, confidence: Confidence = 0.95
) -> Outcome:
    """Stop when the random draws that follow screening by rank reject that recall is too low.

    The switch came at `n1` records and `r1` includes. p is the probability of at most `r - r1`
    includes in `n - n1` draws from `N - n1` records holding `floor(r/T) + 1 - r1`, or 0 if too few
    records are left for the target to be missed. Stop if `p < 1 - c`.
    """
    p = _p_values(history, recall_target)
    return Outcome(rejects(p, confidence), p_value=p)


@shared
def _p_values(history: History, recall_target: float) -> Floats:
    p = np.full(len(history.n_seen), np.nan)
    n_ranked, switched_for = history.random_switch
    if recall_target == switched_for:
        includes = history.n_found - history.found[n_ranked]
        excludes = history.n_seen - n_ranked - includes
        missing = fewest_missing(history.n_found, recall_target)
        others = history.n_total - history.n_seen - missing
        urns = np.array([includes, excludes, missing, others]).T[history.n_seen > n_ranked]
        p[history.n_seen > n_ranked] = [
            chance(x, e, d, rest, None) if rest >= 0 else 0 for x, e, d, rest in urns.tolist()
        ]
    return p
