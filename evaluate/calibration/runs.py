"""Complete screening orders, and their split by review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...stopping import History
from ...stopping.history import Floats, Ints
from ...stopping.parameters import includes_needed
from ...store.files import StorePath
from ...store.queries import open_reading
from ...store.traces import select_evidence

FOLDS = 4

_RUNS = """
SELECT traces.review, traces.n_total, list(position ORDER BY position), protocol, fingerprint
FROM screened JOIN traces USING (trace_id) JOIN datasets USING (dataset)
WHERE label = 1 AND trace_id IN (SELECT unnest(?))
GROUP BY trace_id, traces.review, traces.n_total, protocol, fingerprint
ORDER BY traces.review, trace_id
"""


@dataclass(frozen=True, eq=False)
class FinishedOrder:
    """One order of a review, to its last record. `positions` are those of the includes, from 1."""

    review: str
    n_total: int
    positions: Ints
    protocol: str = ""
    fingerprint: str = ""

    def n_optimal(self, target: float) -> int:
        return int(self.positions[includes_needed(len(self.positions), target) - 1])

    def history(self, checkpoints: Ints | None = None) -> History:
        """By default it is asked after every record, as a user might."""
        labels = np.zeros(self.n_total, np.int64)
        labels[self.positions - 1] = 1
        n_seen = np.arange(1, self.n_total + 1) if checkpoints is None else checkpoints
        return History(labels, self.n_total, n_seen)


def load_runs(
    datasets: Sequence[str] = (), protocols: Sequence[str] = (), *, db: StorePath = None
) -> list[FinishedOrder]:
    with open_reading(db) as store:
        rows = store.rows(_RUNS, select_evidence(store, datasets, protocols)["trace_id"].to_list())
    return [
        FinishedOrder(review, n, np.array(positions), *rest) for review, n, positions, *rest in rows
    ]


def review_numbers(runs: Sequence[FinishedOrder]) -> Ints:
    return np.unique([run.review for run in runs], return_inverse=True)[1]


def review_weights(reviews: ArrayLike) -> Floats:
    """A weight for each run, such that every review weighs 1."""
    _, index, counts = np.unique(reviews, return_inverse=True, return_counts=True)
    return 1 / counts[index]


def folds_of(runs: Sequence[FinishedOrder], seed: int) -> Ints:
    """Each run's fold, drawn by review and blind to results. Fold 0 is among the smallest."""
    reviews = review_numbers(runs)
    return ((np.random.default_rng(seed).permutation(reviews.max() + 1) + 1) % FOLDS)[reviews]
