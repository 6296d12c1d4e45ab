"""SLD (Saerens, Latinne and Decaestecker 2002): scores adjusted to a changed share of includes."""

import numpy as np

from ..history import Floats
from .compiled import summing_kernel


def sld(scores: Floats, training_prior: float, tau: float = 1) -> Floats:
    """`tau` damps the adjustment, from none at 0 to the whole at 1."""
    scores = np.array(scores, float)
    include, exclude = _weights(scores, scores.mean(), float(training_prior), float(tau))
    return include * scores / (include * scores + exclude * (1 - scores))


@summing_kernel
def _weights(
    scores: Floats, prior: float, training_prior: float, tau: float
) -> tuple[float, float]:
    include = exclude = 1.0
    for _ in range(1000):
        include = 1 - tau + tau * (prior + 1e-10) / (training_prior + 1e-10)
        exclude = 1 - tau + tau * (1 - prior + 1e-10) / (1 - training_prior + 1e-10)
        total = 0.0
        for i in range(len(scores)):
            total += include * scores[i] / (include * scores[i] + exclude * (1 - scores[i]))
        previous, prior = prior, total / len(scores)
        if 2 * abs(prior - previous) < 1e-6:
            break
    return include, exclude
