"""A review's text as the models see it: without labels, and in an order of its own."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from ..data.review import Review
from .features.tokens import tokenised

T = TypeVar("T")

STEM_LETTERS = 6
TITLE_WEIGHT = 0.5


class Corpus:
    """Records are sorted by their text, so that nothing downstream can see the file's order."""

    def __init__(self, review: Review) -> None:
        records = (
            review.records.select("record_id", pl.col("title", "abstract").fill_null(""))
            .with_row_index("file_row")
            .sort("title", "abstract", "record_id", maintain_order=True)
        )
        self.file_rows = records["file_row"].to_numpy().astype(np.int32)
        self.titles = records["title"]
        self.abstracts = records["abstract"]
        self._features: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.file_rows)

    @property
    def texts(self) -> list[str]:
        return (self.titles + " " + self.abstracts).to_list()

    def features(self, extract: Callable[..., T], *args: Any) -> T:
        """`extract(self, *args)`, computed once for all rounds and repeats."""
        if (extract, args) not in self._features:
            self._features[extract, args] = extract(self, *args)
        return self._features[extract, args]


def tfidf(corpus: Corpus) -> sparse.csr_array:
    """Sublinear TF-IDF of word stems and their pairs, with extra weight on the title.

    Terms in one record only are left out.
    """
    size = len(corpus)
    counts = _term_counts(pl.concat([corpus.titles, corpus.abstracts]))
    titles, whole = counts[:size], counts[:size] + counts[size:]
    shared = np.flatnonzero(np.bincount(whole.indices) > 1)
    weighted = _weighted(whole[:, shared]) + TITLE_WEIGHT * _weighted(titles[:, shared])
    return with_intercept(weighted)


def with_intercept(matrix: Any) -> sparse.csr_array:
    """Rows of unit length, and a last column of ones."""
    ones = sparse.csr_array(np.ones((matrix.shape[0], 1), np.float32))
    return as_solver_input(sparse.hstack([unit_rows(matrix), ones], format="csr"))


def as_solver_input(matrix: Any) -> sparse.csr_array:
    rows = sparse.csr_array(matrix, dtype=np.float32)
    rows.indices, rows.indptr = sparse.safely_cast_index_arrays(rows, np.int32)
    return rows


def _term_counts(texts: pl.Series) -> Any:
    rows, stems, n_stems = tokenised(texts, STEM_LETTERS)
    adjacent = rows[1:] == rows[:-1]
    pairs, pair_columns = np.unique(
        (stems[:-1] * n_stems + stems[1:])[adjacent], return_inverse=True
    )
    columns = np.concatenate([stems, n_stems + pair_columns])
    cells = (np.concatenate([rows, rows[1:][adjacent]]), columns)
    shape = (len(texts), n_stems + len(pairs))
    return sparse.csr_array((np.ones(len(columns), np.float32), cells), shape=shape)


def _weighted(counts: Any) -> Any:
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = (1 + np.log((1 + counts.shape[0]) / (1 + frequency))) * (frequency > 1)
    counts.data = ((1 + np.log(counts.data)) * rarity[counts.indices]).astype(np.float32)
    return unit_rows(counts)


def unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return matrix
