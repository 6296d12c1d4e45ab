from typing import Annotated

import numpy as np

from ..history import WARM_UP, Floats, History, shared
from ..parameters import Parameter, RecallTarget
from ..rule import Outcome, rule
from ..statistics.counts import finite
from ..statistics.prior_shift import sld
from ..statistics.quantification import recall_and_variance, rounds

VARIANTS = ("plain", "margin", "ci")
DAMPINGS = ("tau", "none")
Variant = Annotated[str, Parameter("what must reach the target", grid=VARIANTS, choices=VARIANTS)]
Damping = Annotated[str, Parameter("how SLD is damped", grid=DAMPINGS, choices=DAMPINGS)]
Alpha = Annotated[
    float,
    Parameter("largest error to trust SLD at", grid=(0.1, 0.3, 0.5, 0.8, 1), at_least=0, at_most=1),
]


@rule(
    citation="Molinari and Esuli, doi:10.1007/s10618-023-00961-5",
    needs=["snapshots"],
    assumes="Screening by rank shifts only the share of includes, and successive models are of one "
    "kind; otherwise tau measures the change of model.",
    differs="Repke et al.'s code takes the cosine of a vector with itself, normalises over all "
    "records at once, tests convergence against the first prior, scales the error differently and "
    "swaps the unscreened records with the last batch. Their grid's confidence has no effect.",
)
def sal_tau(
    history: History,
    recall_target: RecallTarget = 0.95,
    variant: Variant = "margin",
    alpha: Alpha = 0.3,
    damping: Damping = "tau",
) -> Outcome:
    """Stop on QUANT's recall, after correcting the scores for the bias of screening by rank.

    At each retraining from the third on, SLD adjusts the previous model's scores of the records
    that it had not seen. It is damped by tau, the cosine of the two models' scores on the batch
    between them. If the adjusted scores miss that batch's share of includes b by more than
    `alpha*max(b, 1 - b)`, the newest scores are used as they are. With QUANT_CI's Q and Var, stop
    if `Q >= T` (plain), `Q >= 2*T - T^2` (margin) or `Q - 2*sqrt(Var) >= T` (ci). A checkpoint
    takes the result of the latest retraining; another margin is `plain` with a higher target.
    """
    tau, error, found, *estimates = _retrainings(history, damping)
    recall, variance = np.where(error > alpha, estimates[2:], estimates[:2])
    bound = recall - 2 * np.sqrt(variance) if variant == "ci" else recall
    needed = recall_target * (2 - recall_target) if variant == "margin" else recall_target
    return Outcome(
        bound >= needed,
        recall=recall,
        variance=variance,
        tau=tau,
        batch_error=error,
        estimate=finite(found / recall),
    )


@shared
def _retrainings(history: History, damping: str) -> Floats:
    """Rows: tau, the batch's error, includes found, then Q and Var with and without SLD."""
    results = np.full((len(history.n_seen), 7), np.nan)
    for index, at in rounds(history, WARM_UP):
        (m, previous), (n, newest) = history.snapshots[index - 1 : index + 1]
        if not 0 < m < n:
            continue
        previous, newest = previous.astype(float), newest.astype(float)
        tau = _cosine(previous[m:n], newest[m:n]) if damping == "tau" else 1
        adjusted = np.append(newest[:m], sld(previous[m:], previous[:m].mean(), tau))
        share = history.labels[m:n].mean()
        error = abs(share - adjusted[m:n].mean()) / max(share, 1 - share)
        estimates = [recall_and_variance(scores, np.array([n])) for scores in (adjusted, newest)]
        results[at] = tau, error, history.found[n], *np.ravel(estimates)
    return results.T


def _cosine(a: Floats, b: Floats) -> float:
    length = np.sqrt((a @ a) * (b @ b))
    return min(float(a @ b / length), 1) if length else 0
