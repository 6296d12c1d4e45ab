"""A random forest for sparse features (Breiman 2001): Gini splits, grown until leaves are pure.

A split on a word peels off the few records that have it, so the trees are long chains, and
scikit-learn passes over all of a node's records at every link. Here a split costs only its word's
entries. All records go down the tree as it grows, so no tree is kept.
"""

import numpy as np
from numpy.typing import NDArray

from ...stopping.statistics.compiled import kernel

Indices = NDArray[np.uint32]
Values = NDArray[np.float32]


@kernel
def forest_votes(
    starts: Indices,
    records: Indices,
    values: Values,
    n_total: int,
    train: NDArray[np.int64],
    labels: NDArray[np.int8],
    bags: NDArray[np.int64],
    tries: int,
    seed: int,
) -> NDArray[np.float64]:
    """Each record's mean share of includes in its leaves.

    The features come term by term, each term's values falling. A row of `bags` says how often each
    training record is in one tree's sample. A split is the best on `tries` random terms, or on the
    first term after those that can split at all.
    """
    np.random.seed(seed)
    n_terms = len(starts) - 1
    in_train = np.zeros(n_total, np.bool_)
    in_train[train] = True
    own_starts, own_records, own_values = _only(in_train, starts, records, values)
    terms = np.arange(n_terms)
    votes = np.zeros(n_total)
    weight, hits, node_of = np.zeros((3, n_total), np.int32)
    node_weight, node_hits = np.zeros((2, 2 * len(train)))
    for bag in bags:
        for i, record in enumerate(train):
            weight[record], hits[record] = bag[i], bag[i] * labels[i]
        node_of[:] = 0
        node_weight[0], node_hits[0] = weight.sum(), hits.sum()
        node, n_nodes = 0, 1
        while node < n_nodes:
            total, total_hits = node_weight[node], node_hits[node]
            best, best_term, threshold = -1.0, 0, 0.0
            for tried in range(n_terms if 0 < total_hits < total else 0):
                if tried >= tries and best >= 0:
                    break
                swap = tried + int(np.random.random() * (n_terms - tried))
                term = terms[swap]
                terms[swap], terms[tried] = terms[tried], term
                above = above_hits = last = 0.0
                end = own_starts[term + 1]
                for j in range(own_starts[term], end + 1):
                    # One step past the entries stands for all the records without the term.
                    record = own_records[j]
                    if j < end and (node_of[record] != node or not weight[record]):
                        continue
                    value = own_values[j] if j < end else 0.0
                    if 0 < above < total and value < last:
                        below, below_hits = total - above, total_hits - above_hits
                        purity = above_hits**2 / above + below_hits**2 / below
                        if purity > best:
                            best, best_term, threshold = purity, term, (value + last) / 2
                    above, above_hits, last = (
                        above + weight[record],
                        above_hits + hits[record],
                        value,
                    )
            if best < 0:
                node += 1
                continue
            # The records above the threshold form a new node; the others stay to be split again.
            moved = moved_hits = 0
            for j in range(starts[best_term], starts[best_term + 1]):
                record = records[j]
                if values[j] > threshold and node_of[record] == node:
                    node_of[record] = n_nodes
                    moved, moved_hits = moved + weight[record], moved_hits + hits[record]
            node_weight[n_nodes], node_hits[n_nodes] = moved, moved_hits
            node_weight[node], node_hits[node] = total - moved, total_hits - moved_hits
            n_nodes += 1
        for record in range(n_total):
            votes[record] += node_hits[node_of[record]] / node_weight[node_of[record]]
    return votes / len(bags)


@kernel
def _only(
    wanted: NDArray[np.bool_], starts: Indices, records: Indices, values: Values
) -> tuple[Indices, Indices, Values]:
    """The entries of the wanted records, and at least one more to read past the last term."""
    own_starts = np.zeros(len(starts), np.uint32)
    own_records = np.zeros(len(records) + 1, np.uint32)
    own_values = np.zeros(len(records) + 1, np.float32)
    size = 0
    for term in range(len(starts) - 1):
        for j in range(starts[term], starts[term + 1]):
            own_records[size], own_values[size] = records[j], values[j]
            size += wanted[records[j]]
        own_starts[term + 1] = size
    return own_starts, own_records, own_values
