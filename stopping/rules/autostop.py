from typing import Annotated

import numpy as np

from ..history import Floats, History, shared
from ..parameters import Parameter, RecallTarget
from ..rule import Outcome, rule
from ..statistics.counts import finite, reaches
from ..statistics.unequal_draws import drawn_so_far, hansen_hurwitz, horvitz_thompson
from .chao import Bound

ESTIMATORS = ("ht_var2", "ht_var1", "hh")

Estimator = Annotated[
    str, Parameter("the estimator and its variance", grid=ESTIMATORS, choices=ESTIMATORS)
]


@rule(
    citation="Li and Kanoulas 2020, doi:10.1145/3411755",
    needs=["draws"],
    also_asked_at=lambda history: history.draws.n_seen,
    assumes="Records are drawn with known probabilities, as under the protocol `autostop`.",
    guarantee="None. The margin is one standard deviation. Horvitz-Thompson is unbiased under a "
    "fixed ranking, but runs low when the ranking learns from the draws.",
    differs="Starting records count only once they are drawn, and a negative variance counts as 0. "
    "Bron et al. round the recall to two decimals and wait for 100 records.",
)
def autostop(
    history: History,
    recall_target: RecallTarget = 0.95,
    estimator: Estimator = "ht_var2",
    bound: Bound = "conservative",
) -> Outcome:
    """Stop when the includes drawn reach the target share of a weighted estimate of all.

    Horvitz-Thompson (`ht_`) sums `1/pi` over the includes drawn, where pi is the probability of
    having been drawn by now. Its variance comes from all pairs (`var1`) or from the spread of the
    terms (`var2`). Hansen-Hurwitz (`hh`) averages `label/p` over all draws, repeats included. With
    r includes drawn, stop if `r > 0` and `r >= T*E`, where E is the estimate (optimistic) or that
    plus one standard deviation (conservative). A checkpoint takes the latest finished round.
    """
    r, estimate, variance = _latest_round(history, estimator)
    upper = estimate + np.sqrt(variance)
    total = upper if bound == "conservative" else estimate
    return Outcome(
        (r > 0) & reaches(r, recall_target, total),
        recall=finite(r / total),
        estimate=estimate,
        variance=variance,
        upper=upper,
    )


@shared
def _latest_round(history: History, estimator: str) -> Floats:
    draws = history.draws
    if estimator == "hh":
        estimate, variance = hansen_hurwitz(draws)
    else:
        estimate, variance = horvitz_thompson(
            draws, history.n_total, pairwise=estimator == "ht_var1"
        )
    variance[:1] = 0
    rounds = finite([drawn_so_far(draws).sum(axis=1), estimate, np.maximum(variance, 0)])
    finished = draws.n_seen.searchsorted(history.n_seen, side="right")
    return np.insert(rounds, 0, np.nan, axis=1)[:, finished]
