"""Recall as the models see it: the share of all include probability that has been screened."""

from collections.abc import Iterator

import numpy as np

from ..history import WARM_UP, Floats, History, Ints, shared


def rounds(history: History, first: int = 1) -> Iterator[tuple[int, slice]]:
    """Each snapshot's index, from the `first` on, with the checkpoints where it is the newest."""
    starts = history.n_seen.searchsorted([snapshot.n_trained for snapshot in history.snapshots])
    edges = [*starts.tolist(), len(history.n_seen)]
    for index in range(first - 1, len(history.snapshots)):
        if edges[index] < edges[index + 1]:
            yield index, slice(edges[index], edges[index + 1])


def recall_and_variance(scores: Floats, n_seen: Ints) -> tuple[Floats, Floats]:
    """Yang, Lewis and Frieder's estimate after each of the increasing `n_seen` records."""
    seen, total = _sums(scores, n_seen)
    seen_spread, total_spread = _sums(scores * (1 - scores), n_seen)
    recall = seen / total
    return recall, (seen_spread + recall**2 * total_spread) / total**2


@shared
def model_recall(history: History) -> tuple[Floats, Floats]:
    """The estimate and its variance at each checkpoint, under the newest model."""
    recall, variance = np.full((2, len(history.n_seen)), np.nan)
    for index, at in rounds(history, WARM_UP):
        scores = history.snapshots[index].scores.astype(float)
        recall[at], variance[at] = recall_and_variance(scores, history.n_seen[at])
    return recall, variance


def _sums(values: Floats, n_seen: Ints) -> tuple[Floats, float]:
    running = np.append(0, values[: n_seen[-1]].cumsum())
    return running[n_seen], running[-1] + values[n_seen[-1] :].sum()
