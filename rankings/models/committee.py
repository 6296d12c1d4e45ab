"""The classifiers of Bron et al.'s committee, and how their training records are resampled."""

import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from ..corpus import Corpus
from ..features.words import word_tfidf
from .forest import Indices, Values, forest_votes
from .model import Rows, Scores

Labels = NDArray[np.int8]
Copies = NDArray[np.int64]

LEAF_RECORDS = 20


class Classifier(Protocol):
    name: str
    params: dict[str, Any]

    def log_odds(self, corpus: Corpus, train: Rows, labels: Labels, copies: Copies) -> Scores:
        """Of all records. Each training record counts `copies` times."""
        ...


def class_weights(includes: int, excludes: int) -> tuple[float, float]:
    """ASReview's dynamic resampling: the weight of an include and of an exclude."""
    return 2.155 * (includes / excludes) ** -0.94, 1 - 0.211 / (1 + math.log(includes + excludes))


def resampled(labels: Labels, rng: np.random.Generator) -> Copies:
    """How often each record enters a training set of the same size, with far more includes."""
    total, includes = len(labels), int(labels.sum())
    mass = np.multiply(class_weights(includes, total - includes), (includes, total - includes))
    wanted = max(1, min(total - 2, int(total * mass[0] / mass.sum() + rng.random())))
    copies = np.empty(total, np.int64)
    for label, size in ((1, wanted), (0, total - wanted)):
        members = rng.permutation(np.flatnonzero(labels == label))
        copies[members] = size // len(members) + (np.arange(len(members)) < size % len(members))
    return copies


class NaiveBayes:
    name = "naive_bayes"

    def __init__(self, terms: int) -> None:
        self.params: dict[str, Any] = {"alpha": 3.822, "terms": terms}

    def log_odds(self, corpus: Corpus, train: Rows, labels: Labels, copies: Copies) -> Scores:
        features = corpus.features(word_tfidf, self.params["terms"])
        by_class = np.array([copies * (1 - labels), copies * labels], float)
        counts = by_class @ features[train] + self.params["alpha"]
        exclude, include = np.log(counts / counts.sum(axis=1, keepdims=True))
        return features @ (include - exclude) + logit(by_class[1].sum() / copies.sum())


class Forest:
    name = "random_forest"

    def __init__(self, terms: int, rng: np.random.Generator) -> None:
        self.params: dict[str, Any] = {"trees": 100, "terms_per_split": 10, "terms": terms}
        self._rng = rng

    def log_odds(self, corpus: Corpus, train: Rows, labels: Labels, copies: Copies) -> Scores:
        columns = corpus.features(_falling_columns, self.params["terms"])
        bags = self._rng.multinomial(copies.sum(), copies / copies.sum(), self.params["trees"])
        seed = int(self._rng.integers(2**31))
        tries = self.params["terms_per_split"]
        return logit(forest_votes(*columns, len(corpus), train, labels, bags, tries, seed))


def _falling_columns(corpus: Corpus, terms: int) -> tuple[Indices, Indices, Values]:
    """Where each term's entries start, then their records and values, the largest value first."""
    matrix = corpus.features(word_tfidf, terms).tocsc()
    term = matrix.tocoo().col
    order = np.lexsort((np.negative(matrix.data), term))
    return (
        matrix.indptr.astype(np.uint32),
        matrix.indices[order].astype(np.uint32),
        np.asarray(matrix.data, np.float32)[order],
    )


class Boosting:
    """LightGBM's defaults, but for fewer bins: most of a word's values are zero anyway."""

    name = "lightgbm"

    def __init__(self, terms: int) -> None:
        self.params: dict[str, Any] = {"max_bin": 15, "terms": terms}

    def log_odds(self, corpus: Corpus, train: Rows, labels: Labels, copies: Copies) -> Scores:
        import lightgbm

        words, rows = corpus.features(word_tfidf, self.params["terms"]), train.repeat(copies)
        # LightGBM would drop the terms too rare to fill a leaf, but only after paying for them.
        usable = np.flatnonzero(np.bincount(words[rows].indices) >= LEAF_RECORDS)
        if not len(usable):
            return np.full(len(corpus), logit(np.average(labels, weights=copies)))
        features = sparse.csr_matrix(words[:, usable])
        options = {
            "objective": "binary",
            "max_bin": self.params["max_bin"],
            "min_data_in_leaf": LEAF_RECORDS,
            "force_row_wise": True,
            "enable_bundle": False,
            "deterministic": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(features[rows], labels.repeat(copies))
        booster = lightgbm.train(options, data, keep_training_booster=True)
        return np.asarray(booster.predict(features, raw_score=True, num_threads=1))
