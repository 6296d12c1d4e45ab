"""LightGBM on the terms that best tell the training includes from the excludes."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .boosting import REPRODUCIBLE, lightgbm
from .model import Model, Params, Scores, Task

if TYPE_CHECKING:
    from optuna import Trial

_FIXED = REPRODUCIBLE | {"max_bin": 15, "min_data_in_leaf": 5, "feature_fraction": 0.3}


class LightGbm(Model):
    defaults: ClassVar[Params] = {"terms": 150, "trees": 40, "num_leaves": 6, "learning_rate": 0.15}

    def suggest(self, trial: "Trial") -> Params:
        return {
            "trees": trial.suggest_int("trees", 20, 60, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 3, 12, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.05, 0.3, log=True),
        }

    def score(self, task: Task, params: Params) -> Scores:
        features = task.features
        train = features[task.train]
        contrast = train.T @ (task.labels - task.labels.mean())
        telling = contrast**2 / (abs(train).sum(axis=0) + 1)
        terms = _largest(telling, params["terms"])
        options = _FIXED | {name: params[name] for name in ("num_leaves", "learning_rate")}
        data = lightgbm.Dataset(
            sparse.csr_matrix(train[:, terms]), task.labels, weight=task.weights(1)
        )
        booster = lightgbm.train(
            options | {"seed": task.seed}, data, params["trees"], keep_training_booster=True
        )
        test = sparse.csr_matrix(features[task.test][:, terms])
        return np.asarray(booster.predict(test, raw_score=True, num_threads=1))


def _largest(values: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """The indices of the `count` largest values.

    NumPy's partition is slow on many ties, and breaks them differently on different processors.
    """
    # The largest few of a part set a floor for the largest few of the whole.
    leaders = np.flatnonzero(values >= np.sort(values[: 50 * count])[-count:][0])
    return np.sort(leaders[np.argsort(-values[leaders], kind="stable")[:count]])
