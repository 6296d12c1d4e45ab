from typing import Annotated

import numpy as np

from ..history import History
from ..parameters import Parameter, RecallTarget
from ..rule import Outcome, rule
from ..statistics.counts import finite
from ..statistics.quantification import model_recall
from .quant import quant


@rule(
    citation=quant.citation,
    needs=["snapshots"],
    newest_model_only=True,
    assumes=quant.assumes,
    guarantee="None: the interval does not cover errors in the scores themselves.",
    differs=quant.differs,
)
def quant_ci(
    history: History,
    recall_target: RecallTarget = 0.95,
    z: Annotated[float, Parameter("standard deviations", grid=(1, 2), at_least=0)] = 2,
) -> Outcome:
    """Stop when QUANT's recall, less a margin for its variance, reaches the target.

    With `V_A` and V the sums of `s*(1 - s)` over the screened records and over all,
    `Var = V_A/S^2 + A^2*V/S^4`. Stop if `Q - z*sqrt(Var) >= T`, from the third model on. The
    variance stays positive to the last record, so a high target may never be reached.
    """
    recall, variance = model_recall(history)
    low, high = recall - z * np.sqrt(variance), recall + z * np.sqrt(variance)
    r = history.n_found
    return Outcome(
        low >= recall_target,
        recall_lower=low,
        recall=recall,
        recall_upper=high,
        variance=variance,
        estimate=finite(r / recall),
        lower=finite(r / np.minimum(high, 1)),
        upper=np.where(low > 0, r / low, np.nan),
    )
