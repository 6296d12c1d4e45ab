from typing import Annotated

import numpy as np

from ..history import History
from ..parameters import Parameter, RecallTarget
from ..rule import Outcome, rule
from ..statistics.quantification import rounds

Inflation = Annotated[float, Parameter("factor on the estimate of the includes", above=0)]


@rule(
    citation="Cormack and Grossman 2016, doi:10.1145/2983323.2983776, as Li and Kanoulas run it",
    needs=["subsamples", "snapshots"],
    assumes="A random part of every batch was screened, as under the protocol `scal`.",
    guarantee="None. The final model has learnt the includes that set the threshold, so they score "
    "higher than those still unscreened.",
    differs="Repke et al.'s code subsamples records that were already screened, so its estimate "
    "says nothing about the others.",
)
def s_cal(
    history: History, recall_target: RecallTarget = 0.95, inflation: Inflation = 1.05
) -> Outcome:
    """Stop when every record above a threshold, set from subsampled batches, has been screened.

    x includes among b sampled from a batch of B add `x*B/b` to a running estimate. Once the pool
    is used up, take the first batch at which that reached `T*inflation` times its final value, or
    else the last. The threshold is the newest model's lowest score for an include sampled up to
    there; without one, every record must be screened.
    """
    n_before, pool, ends, sizes = history.subsamples
    left, threshold, estimate = np.full((3, len(history.n_seen)), np.nan)
    if pool and sizes.sum() == pool:
        edges = np.append(n_before, ends)
        running = (np.diff(history.found[edges]) * sizes / np.diff(edges)).cumsum()
        last = ends[
            min(running.searchsorted(recall_target * inflation * running[-1]), len(ends) - 1)
        ]
        includes = n_before + np.flatnonzero(history.labels[n_before:last])
        unsampled = inflation * running[-1] * (history.n_total - n_before) / pool
        for index, at in rounds(history):
            n_trained, scores = history.snapshots[index]
            if n_trained >= ends[-1]:
                threshold[at] = lowest = scores[includes].min() if len(includes) else 0
                above = np.flatnonzero(scores >= lowest)
                left[at] = len(above) - above.searchsorted(history.n_seen[at])
                estimate[at] = history.found[n_before] + unsampled
    return Outcome(left == 0, left_to_screen=left, threshold=threshold, estimate=estimate)
