"""Logistic loss by a few passes of stochastic gradient descent."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.linear_model import SGDClassifier

from .linear import linear_scores
from .model import Model, Params, Scores, Task

if TYPE_CHECKING:
    from optuna import Trial


class Sgd(Model):
    defaults: ClassVar[Params] = {"alpha": 1e-3, "include_weight": 3, "epochs": 5}

    def suggest(self, trial: "Trial") -> Params:
        return {
            "alpha": trial.suggest_float("alpha", 1e-4, 1e-2, log=True),
            "include_weight": trial.suggest_float("include_weight", 1, 20, log=True),
        }

    def score(self, task: Task, params: Params) -> Scores:
        features = task.features
        classifier = SGDClassifier(
            "log_loss",
            alpha=params["alpha"],
            fit_intercept=False,
            max_iter=params["epochs"],
            tol=None,  # pyright: ignore[reportArgumentType]
            random_state=task.seed,
        )
        with config_context(assume_finite=True, skip_parameter_validation=True):
            weights = task.weights(params["include_weight"])
            classifier.fit(features[task.train], task.labels, sample_weight=weights)
        return linear_scores(features, np.asarray(classifier.coef_)[0], task.test)
