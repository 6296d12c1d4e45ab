"""What a round's scores say about the includes that are left, as a few numbers for FORECAST."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .models.model import Rows, Scores

FOLDS = 4
TOP = 98  # the percentile of the unscreened that stands for what would be picked next


@dataclass(frozen=True)
class RoundScores:
    """The raw scores behind a round's signals.

    - `unscreened`: of the unscreened records, under the model that saw every label
    - `held_out`: for each fold, of its includes under the model that did not see them
    - `unscreened_by_fold`: a row for each fold, of the unscreened under that same model
    - `picked`: of each screened record when it was picked, NaN if at random; `labels` are theirs
    - `probabilities`: the unscreened records' chances of being includes
    """

    unscreened: Scores
    held_out: list[Scores]
    unscreened_by_fold: Scores
    picked: Scores
    labels: NDArray[np.int8]
    probabilities: Scores


def folds_of(includes: Rows) -> list[Rows]:
    """The includes found by screening, dealt out in turn. With too few there are no folds."""
    return [includes[fold::FOLDS] for fold in range(FOLDS)] if len(includes) >= FOLDS else []


def signals(scores: RoundScores) -> dict[str, float]:
    """None, if there were too few includes to hold any out."""
    if not scores.held_out or not len(scores.unscreened):
        return {}
    tops = np.percentile(scores.unscreened_by_fold, TOP, axis=1)
    leads = np.concatenate([own - top for own, top in zip(scores.held_out, tops, strict=True)])
    return {
        "missed_sharp": float(expit(-leads / 0.1).sum()),
        "missed_soft": float(expit(-leads / 0.25).sum()),
        "expected_left": float(scores.probabilities.sum()),
        "top_unscreened": float(np.percentile(scores.unscreened, TOP)),
    }
