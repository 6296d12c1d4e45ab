"""Logistic regression with C = 1 on single words: the classifier of the published protocols."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from ..corpus import Corpus, with_constant_column
from ..features.words import word_tfidf
from .linear import fit_linear, linear_scores
from .model import Model, Params, Scores, Task

# The solver penalises the intercept like any weight. A larger constant column frees it more, but
# takes more passes.
INTERCEPT = 3.0
TOLERANCE = 0.03


class WordLogistic(Model):
    """Each fit starts from the last one. `terms` is as in `word_tfidf`."""

    defaults: ClassVar[Params] = {"C": 1, "terms": 0}

    def score(self, task: Task, params: Params) -> Scores:
        features = task.corpus.features(_with_intercept, params["terms"])
        costs = np.full(len(task.train), float(params["C"]))
        slack = task.memory.setdefault("slack", np.zeros(len(task.corpus)))
        weights = fit_linear(
            features, task.train, task.labels, costs, slack, logistic=True, tolerance=TOLERANCE
        )
        return linear_scores(features, weights, task.test)


def _with_intercept(corpus: Corpus, terms: int) -> sparse.csr_array:
    return with_constant_column(corpus.features(word_tfidf, terms), INTERCEPT)
