"""Weighted regressions on named features, with a small ridge so that few reviews are enough."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from ...stopping.history import Floats
from ...stopping.learned.features import Weights
from ...stopping.learned.includes_left import LOG_MEANS, LOG_SHAPES

_RIDGE = 1e-3
_DECIMALS = 4


class Examples(NamedTuple):
    """One entry for each example. One of the `features` is "constant"."""

    features: Mapping[str, Floats]
    outcomes: Floats
    weights: Floats

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        features = {
            name: np.concatenate([part.features[name] for part in parts])
            for name in parts[0].features
        }
        outcomes = np.concatenate([part.outcomes for part in parts])
        return cls(features, outcomes, np.concatenate([part.weights for part in parts]))


class _Standardised:
    """Features with a mean of 0 and a variance of about 1, which the ridge treats alike."""

    def __init__(self, examples: Examples, names: Sequence[str]) -> None:
        self.names, self.shares = names, examples.weights / examples.weights.sum()
        columns = np.column_stack([examples.features[name] for name in names])
        self.varies = np.array([name != "constant" for name in names])
        self.centres = self.shares @ columns * self.varies
        self.scales = np.sqrt(self.shares @ (columns - self.centres) ** 2) + 1e-3
        self.columns = (columns - self.centres) / self.scales
        self.ridge = _RIDGE * self.varies

    def weights(self, fitted: Floats) -> Weights:
        """The weights of the features as they were given, rounded as they are saved."""
        weights = fitted / self.scales
        weights[~self.varies] -= weights @ self.centres
        return dict(zip(self.names, weights.round(_DECIMALS).tolist(), strict=True))


def negative_binomial(examples: Examples, shape_names: Sequence[str]) -> tuple[Weights, Weights]:
    """The likeliest weights for the log of the mean, and of some features for that of the shape."""
    of_mean = _Standardised(examples, list(examples.features))
    of_shape = _Standardised(examples, shape_names)
    counts, shares, split = examples.outcomes, of_mean.shares, len(of_mean.names)
    ridge = np.append(of_mean.ridge, of_shape.ridge)

    def loss_and_slope(fitted: Floats) -> tuple[float, Floats]:
        mean = np.exp((of_mean.columns @ fitted[:split]).clip(*LOG_MEANS))
        shape = np.exp((of_shape.columns @ fitted[split:]).clip(*LOG_SHAPES))
        log_success, error = np.log(shape / (shape + mean)), (counts - mean) / (shape + mean)
        fit = gammaln(counts + shape) - gammaln(shape)
        fit += shape * log_success + counts * np.log(mean / (shape + mean))
        by_shape = shape * (digamma(counts + shape) - digamma(shape) + log_success - error)
        slope = np.append(
            (shares * shape * error) @ of_mean.columns, (shares * by_shape) @ of_shape.columns
        )
        return ridge @ fitted**2 / 2 - shares @ fit, ridge * fitted - slope

    fitted = minimize(loss_and_slope, np.zeros(len(ridge)), jac=True, method="L-BFGS-B").x
    return of_mean.weights(fitted[:split]), of_shape.weights(fitted[split:])


def quantile_regression(examples: Examples, level: float) -> Weights:
    """Weights whose sum is above this share of the outcomes, by reweighted least squares."""
    design, outcomes = _Standardised(examples, list(examples.features)), examples.outcomes
    pulls, ridge = design.shares, np.diag(design.ridge * min(level, 1 - level))
    for _ in range(60):
        weighted = design.columns.T * pulls
        fitted = np.linalg.solve(weighted @ design.columns + ridge, weighted @ outcomes)
        errors = outcomes - design.columns @ fitted
        slopes = np.where(errors > 0, level, 1 - level)
        pulls = design.shares * slopes / np.maximum(np.abs(errors), 0.01)
    return design.weights(fitted)  # pyright: ignore[reportPossiblyUnboundVariable]
