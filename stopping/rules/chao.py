from typing import Annotated

import numpy as np

from ..designs import MEMBERS
from ..history import Floats, History, Ints, shared
from ..parameters import Parameter, RecallTarget
from ..rule import Outcome, rule
from ..statistics.counts import finite, reaches
from ..statistics.recapture import chao1987, rivest

ESTIMATORS = {"chao1987": chao1987, "rivest": rivest}
BOUNDS = ("conservative", "optimistic")
MIN_SCREENED = 100

Estimator = Annotated[
    str, Parameter("how to estimate all includes", grid=(*ESTIMATORS,), choices=(*ESTIMATORS,))
]
Bound = Annotated[str, Parameter("the upper limit, or the estimate", grid=BOUNDS, choices=BOUNDS)]


@rule(
    citation="Bron et al., doi:10.1145/3724116",
    needs=["captures"],
    assumes="Five members search independently, as under the protocol `chao`.",
    guarantee="None: both estimators give a lower bound on the includes, and miss any that no "
    "member is likely to propose.",
    differs="With no include held by two members, Bron et al.'s code leaves a square out of the "
    "variance. For Rivest's it reports the likeliest total as the estimate, and its interval "
    "shrinks to a point late in a screening with over 100 includes.",
)
def chao(
    history: History,
    recall_target: RecallTarget = 0.95,
    estimator: Estimator = "chao1987",
    bound: Bound = "conservative",
) -> Outcome:
    """Stop when the overlap between a committee's finds suggests that few includes are left.

    `f_k` includes are held by exactly k members. `chao1987` estimates `r + f_1^2/(2*f_2)` includes,
    with a log-normal 95% interval. `rivest` fits a Poisson regression to all `f_k`, with a
    profile-likelihood interval. E is the upper limit (conservative) or the estimate (optimistic).
    Stop if `n > 100`, `E <= N` and `r/E`, rounded to two decimals, is at least T.
    """
    estimate, lower, upper = _estimates(history, estimator)
    total = upper if bound == "conservative" else estimate
    recall = history.n_found / total
    plausible = (history.n_seen > MIN_SCREENED) & (total <= history.n_total)
    return Outcome(
        plausible & reaches(np.floor(100 * recall + 0.5), recall_target, 100),
        recall=recall,
        estimate=estimate,
        lower=lower,
        upper=upper,
        **{f"f{k}": f for k, f in enumerate(_frequencies(history).T, start=1)},
    )


@shared
def _estimates(history: History, estimator: str) -> Floats:
    return finite(ESTIMATORS[estimator](_frequencies(history)))


@shared
def _frequencies(history: History) -> Ints:
    n_seen, position, member = history.captures
    hit = history.labels[position - 1] == 1
    captured_at = np.full((len(history.include_positions), MEMBERS), np.inf)
    captured_at[history.found[position[hit]] - 1, member[hit]] = n_seen[hit]
    kth_captures = np.sort(np.sort(captured_at, axis=1), axis=0).T
    at_least = [times.searchsorted(history.n_seen, side="right") for times in kth_captures]
    return -np.diff(at_least, axis=0, append=0).T
