"""How good a model's held-out scores are. Each metric is at most 1, and higher is better."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .models.model import Scores

Labels = NDArray[np.int8]

# scikit-learn is imported on first use, since it takes longer to load than a short run takes.


def auc(labels: Labels, scores: Scores) -> float:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(labels, scores))


def recall(labels: Labels, scores: Scores) -> float:
    from sklearn.metrics import recall_score

    return float(recall_score(labels, scores > 0))


def f1(labels: Labels, scores: Scores) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(labels, scores > 0))


METRICS: dict[str, Callable[[Labels, Scores], float]] = {
    metric.__name__: metric for metric in (auc, recall, f1)
}
