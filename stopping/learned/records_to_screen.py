"""How many more records will be screened before FORECAST says stop."""

from dataclasses import dataclass

import numpy as np

from ..history import Floats, History
from .features import Features, Weights, weighted_sum
from .includes_left import features_of
from .limits import lift_to_go

PARTS = ("lower", "median", "upper")
FROM_DISTANCE = ("shortfall", "lift_to_go")


@dataclass(frozen=True)
class RecordsToScreen:
    """Quantile regressions of its logarithm, one for each of `PARTS`."""

    regressions: tuple[Weights, ...]

    def predict(self, history: History, shortfall: Floats) -> Floats:
        """A row for each of `PARTS`. `shortfall` is how far the score is below the threshold."""
        features = features_with(history, shortfall)
        logs = np.sort([weighted_sum(weights, features) for weights in self.regressions], axis=0)
        return np.minimum(np.exp(logs.clip(0)).round(), history.n_total - history.n_seen)


def features_with(history: History, shortfall: Floats) -> Features:
    """The forecast's own features, and how far the score and the lift are from enough."""
    return {
        **features_of(history),
        "shortfall": np.log(shortfall.clip(0, 8) + 0.01),
        "lift_to_go": np.log(lift_to_go(history).clip(0, 8) + 0.5),
    }
