"""What a round's scores say about the includes that are left, as a few numbers for FORECAST.

Its calibration is fitted to these numbers, so a change to them needs a new calibration.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .flaws import Flaws
from .models.model import Rows, Scores

FOLDS = 4
TOP = 98  # the percentile of the unscreened that stands for what would be picked next


@dataclass(frozen=True)
class RoundScores:
    """What a round's signals are made from.

    - `held_out`: for each fold, the raw scores of its includes under a model that did not see them
    - `unscreened_by_fold`: a row for each fold, with those of the unscreened under that same model
    - `probabilities`: the unscreened records' chances of being includes
    - `flaws`, `unscreened`: those of the whole pool, and the rows that are left
    - `n_screened`, `prior_labels`: how many were screened, and the labels known beforehand
    """

    held_out: list[Scores]
    unscreened_by_fold: Scores
    probabilities: Scores
    flaws: Flaws
    unscreened: Rows
    n_screened: int
    prior_labels: NDArray[np.int8]


def folds_of(includes: Rows) -> list[Rows]:
    """The includes found by screening, dealt out in turn. With too few there are no folds."""
    return [includes[fold::FOLDS] for fold in range(FOLDS)] if len(includes) >= FOLDS else []


def signals(scores: RoundScores) -> dict[str, float]:
    """The last four are left out if there were too few includes to hold any out.

    - `n_pool`, `n_known_includes`, `n_known_excludes`: the records to screen, and the priors
    - `duplicate_share`: the share of all records that repeat another. A held-out include whose
      duplicate is still shown to the model looks easier to find than it is.
    - `n_blank`: the blank records among the unscreened, which no model can rank
    - `missed_sharp`, `missed_soft`: two soft counts of the includes found that the model would have
      ranked below the top of the unscreened, had it not been shown them
    - `expected_left`: the sum of the unscreened records' chances
    - `short_share`: the share of short records among them, where includes can rank low unnoticed
    """
    n_unscreened, n_known_includes = len(scores.probabilities), int(scores.prior_labels.sum())
    counts: dict[str, float] = {
        "n_pool": scores.n_screened + n_unscreened,
        "n_known_includes": n_known_includes,
        "n_known_excludes": len(scores.prior_labels) - n_known_includes,
        "duplicate_share": float(scores.flaws.is_duplicate.mean()),
        "n_blank": int(scores.flaws.is_blank[scores.unscreened].sum()),
    }
    if not scores.held_out or not n_unscreened:
        return counts
    tops = np.percentile(scores.unscreened_by_fold, TOP, axis=1)
    leads = np.concatenate([own - top for own, top in zip(scores.held_out, tops, strict=True)])
    return counts | {
        "missed_sharp": float(expit(-leads / 0.1).sum()),
        "missed_soft": float(expit(-leads / 0.25).sum()),
        "expected_left": float(scores.probabilities.sum()),
        "short_share": float(scores.flaws.is_short[scores.unscreened].mean()),
    }
