"""Logistic regression with C = 1 on single words: the classifier of the published protocols."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus, as_solver_input
from ..features.words import word_tfidf
from .linear import fit_linear
from .model import Rows, Scores

# The solver penalises the intercept like any weight. A larger constant column frees it more, but
# takes more passes.
INTERCEPT = 3.0
TOLERANCE = 0.03


class WordLogistic:
    """Each fit starts from the last one. `terms` is as in `word_tfidf`."""

    name = "logistic"

    def __init__(self, n_total: int, terms: int) -> None:
        self.params = {"C": 1, "terms": terms}
        self._slack = np.zeros(n_total)

    def log_odds(
        self,
        corpus: Corpus,
        train: Rows,
        labels: NDArray[np.int8],
        copies: NDArray[np.int64] | None = None,
    ) -> Scores:
        """Of all records. Each training record counts `copies` times, by default once."""
        features = corpus.features(_with_intercept, self.params["terms"])
        costs = np.ones(len(train)) if copies is None else copies.astype(float)
        weights = fit_linear(
            features, train, labels, costs, self._slack, logistic=True, tolerance=TOLERANCE
        )
        return features @ weights


def _with_intercept(corpus: Corpus, terms: int) -> sparse.csr_array:
    constant = sparse.csr_array(np.full((len(corpus), 1), INTERCEPT, np.float32))
    words = corpus.features(word_tfidf, terms)
    return as_solver_input(sparse.hstack([words, constant], format="csr"))
