"""Turns raw scores into probabilities (Platt 1999)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from .models.model import Scores


@dataclass(frozen=True)
class PlattCurve:
    """The log odds of an include, as a straight line in the raw score."""

    slope: float
    intercept: float

    @classmethod
    def flat(cls, labels: NDArray[np.int8]) -> Self:
        """Give every record the base rate."""
        return cls(0, float(logit(_targets(labels).mean())))

    @classmethod
    def fitted(cls, held_out: Scores, labels: NDArray[np.int8]) -> Self:
        """Fit the labels of held-out scores. Flat if those say nothing, or point the wrong way."""
        from sklearn.linear_model import LogisticRegression

        targets, scores = _targets(labels), held_out
        centre, spread = scores.mean(), scores.std()
        if spread < 1e-6 or np.dot(scores - centre, targets - targets.mean()) <= 0:
            return cls.flat(labels)
        # A target between 0 and 1 is a record that counts partly as each class.
        twice = np.tile((scores - centre) / spread, 2)[:, None]
        classes, weights = np.repeat([1, 0], len(labels)), np.append(targets, 1 - targets)
        line = LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-6)
        line.fit(twice, classes, sample_weight=weights)
        slope = line.coef_[0, 0] / spread
        return cls(float(slope), float(np.ravel(line.intercept_)[0] - slope * centre))

    def probabilities(self, raw: Scores) -> Scores:
        return expit(self.slope * raw + self.intercept)


def _targets(labels: NDArray[np.int8]) -> NDArray[np.float64]:
    """Platt's stand-ins for 1 and 0, which keep the curve finite when the classes are separable."""
    excludes, includes = np.bincount(labels, minlength=2)
    return np.where(labels, (includes + 1) / (includes + 2), 1 / (excludes + 2))
