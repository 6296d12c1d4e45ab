from typing import Annotated

import numpy as np

from ..history import History
from ..parameters import Parameter
from ..rule import Outcome, rule
from ..statistics.counts import reaches

Window = Annotated[int, Parameter("records in a window", grid=(500, 1000, 2000), at_least=1)]
Share = Annotated[
    float, Parameter("share of includes to fall below", grid=(0.05, 0.1, 0.2), above=0, at_most=1)
]
Patience = Annotated[int, Parameter("windows in a row", at_least=1, at_most=1000)]


@rule(
    citation="Cormack and Grossman 2015; Yang, Lewis and Frieder 2021, arXiv:2106.09871",
    assumes="Once includes are rare, few are left. In a large review they need not be.",
    differs="TARexp takes training batches as windows and stops at 5 in 200 or fewer, which is "
    "`window=200, threshold=0.0275` here.",
)
def batchprecision(
    history: History, window: Window = 1000, threshold: Share = 0.1, patience: Patience = 1
) -> Outcome:
    """Stop when the share of includes among the latest records falls below a threshold.

    Each of the last `patience` disjoint windows must be full, and strictly below the threshold.
    """
    edges = np.maximum(history.n_seen - window * np.arange(patience + 1)[:, None], 0)
    includes = -np.diff(history.found[edges], axis=0)
    full = history.n_seen >= patience * window
    stop = full & ~reaches(includes.max(axis=0), threshold, window)
    return Outcome(stop, precision=np.where(full, includes[0] / window, np.nan))
