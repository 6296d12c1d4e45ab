"""Dual coordinate descent for linear SVMs and logistic regression (Hsieh et al. 2008).

scikit-learn solves the same problems, but always from scratch and on a copy of the rows. A
simulation refits hundreds of times on nearly the same records, and the last solution is nearly
the next.
"""

import numpy as np
from numpy.typing import NDArray

from ...stopping.statistics.compiled import finite_kernel

MAX_PASSES = 200
# Primes above any number of rows: a new one each pass visits every row, in place of a shuffle.
STRIDES = (15485863, 32452843, 49979687, 67867967, 86028121, 104395301, 122949823)


@finite_kernel
def solve(
    indptr: NDArray[np.uint32],
    indices: NDArray[np.uint32],
    values: NDArray[np.float32],
    rows: NDArray[np.int64],
    signs: NDArray[np.float64],
    costs: NDArray[np.float64],
    slack: NDArray[np.float64],
    weights: NDArray[np.float32],
    logistic: bool,
    tolerance: float,
) -> None:
    """Minimise |w|^2 / 2 + sum of cost * loss(sign * w.x) over some rows of a CSR matrix.

    `slack` holds minus the slope of each row's loss, which is its dual variable over its cost.
    It is the starting point, and is updated in place like `weights`, which must start at zero.
    """
    for i, row in enumerate(rows):
        if slack[i] > 0:
            step = np.float32(signs[i] * costs[i] * slack[i])
            for j in range(indptr[row], indptr[row + 1]):
                weights[indices[j]] += step * values[j]
    for done in range(MAX_PASSES):
        worst = 0.0
        stride = STRIDES[done % len(STRIDES)]
        for k in range(len(rows)):
            i = k * stride % len(rows)
            start, end = indptr[rows[i]], indptr[rows[i] + 1]
            dot = norm = np.float32(0)
            for j in range(start, end):
                dot += weights[indices[j]] * values[j]
                norm += values[j] * values[j]
            margin, curvature = signs[i] * dot, costs[i] * norm
            if logistic:
                new = _logistic_slack(margin, slack[i], curvature)
            else:
                new = max(0.0, (1 - margin + curvature * slack[i]) / (0.5 + curvature))
            if new != slack[i]:
                step = np.float32(signs[i] * costs[i] * (new - slack[i]))
                for j in range(start, end):
                    weights[indices[j]] += step * values[j]
                worst = max(worst, abs(new - slack[i]) * (1 + curvature))
                slack[i] = new
        if worst < tolerance:
            return


@finite_kernel
def _logistic_slack(margin: float, old: float, curvature: float) -> float:
    """Solve s = sigmoid(-(margin + curvature * (s - old))) by Newton steps on its logit."""
    offset = margin - curvature * old
    logit = 0.0  # the inflection point, from which Newton's method cannot overshoot
    for _ in range(50):
        slack = 1 / (1 + np.exp(-logit))
        step = (logit + offset + curvature * slack) / (1 + curvature * slack * (1 - slack))
        logit -= step
        if abs(step) < 1e-3:
            break
    return 1 / (1 + np.exp(-logit))
