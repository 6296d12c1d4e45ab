"""Fits the weights of CALIBRATED's score.

A run is lost if the score's maximum before the optimal stop is too high, and that maximum nearly
always lies on the record just before it. So a logistic regression tells that one record from all
those after it. Its odds compare the work that going on costs with the risk that going on removes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ...stopping import History, get_rule
from ...stopping.history import Floats
from ...stopping.learned.label_score import LabelScore, features
from .runs import FinishedOrder, review_numbers, review_weights

_COPIES_OF_EACH, _MOST_COPIES = 50, 3000
_POINTS = 24
# Against 1 for screening a whole review in vain.
_LAST_RECORD_WEIGHT = 3
_RIDGE = 3e-3
_CMH_SCALE = 0.2


@dataclass(frozen=True)
class ScoreFit:
    """`high` is a score that these runs seldom reached before their optimal stop.

    A stop by the fallback is rated just above it. A threshold below `high` thus leaves CMH as it
    is, and a higher one also asks more of CMH, which on random orders misses too often.
    """

    safety: LabelScore
    high: float

    def score(self, history: History, target: float, confidence: float) -> Floats:
        score = self.safety.score(history, target, confidence)
        p_value = get_rule("CMH").function(history, target).score
        lead = np.log((1 - confidence) / np.maximum(p_value, 1e-300))
        return np.where(score == np.inf, self.high + _CMH_SCALE * lead, score)

    def cmh_confidence(self, threshold: float, confidence: float) -> float:
        """At which CMH stops when its rating passes the threshold."""
        return 1 - (1 - confidence) * math.exp(min(self.high - threshold, 0) / _CMH_SCALE)


def fit_label_score(runs: Sequence[FinishedOrder], target: float, seed: int) -> ScoreFit:
    """The weights are rounded as they are saved. The limits come from these runs alone."""
    rng = np.random.default_rng(seed)
    chances = review_weights(review_numbers(runs))
    rows, safe, costs = [], [], []
    n_copies = min(_COPIES_OF_EACH * len(runs), _MOST_COPIES)
    for index in rng.choice(len(runs), n_copies, p=chances / chances.sum()):
        run = _varied(runs[index], rng)
        n_optimal = run.n_optimal(target)
        spread = np.ceil((np.arange(_POINTS) + rng.random()) * run.n_total / _POINTS).astype(int)
        checkpoints = np.append(n_optimal - 1, spread)
        rows.append(features(run.history(checkpoints), target).T)
        safe.append(checkpoints >= n_optimal)
        costs.append(np.append(_LAST_RECORD_WEIGHT, np.full(_POINTS, 1 / _POINTS)))
    weights = _logistic(np.concatenate(rows), np.concatenate(safe), np.concatenate(costs))
    sizes, includes = [run.n_total for run in runs], [len(run.positions) for run in runs]
    high = np.quantile([row[0] @ weights for row in rows], 0.999)
    return ScoreFit(LabelScore(weights.round(4), _limits(sizes), _limits(includes)), float(high))


def _limits(counts: Sequence[int]) -> tuple[int, int]:
    return -(-min(counts) // 4), 2 * max(counts)


def _varied(run: FinishedOrder, rng: np.random.Generator) -> FinishedOrder:
    """A similar run: some includes dropped, the excludes rescaled, and perhaps a random start."""
    depths = run.positions - np.arange(1, len(run.positions) + 1)
    n_excludes = run.n_total - len(depths)
    kept = depths[rng.random(len(depths)) < 0.25 ** rng.random()]
    shares = (kept if len(kept) > 1 else depths) / max(n_excludes, 1)
    if rng.random() < 0.3:
        start, draws = rng.uniform(0, 0.5), rng.random(len(shares))
        shares = np.sort(np.where(draws < start, draws, start + (1 - start) * shares))
    n_excludes = int(n_excludes * 2 ** rng.uniform(-2, 1))
    positions = (shares * n_excludes).astype(int) + np.arange(1, len(shares) + 1)
    return FinishedOrder(run.review, n_excludes + len(shares), positions)


def _logistic(rows: Floats, labels: Floats, costs: Floats) -> Floats:
    """Newton's method with a ridge on standardised columns. A threshold needs no intercept."""
    shares = costs / costs.sum()
    centred = rows - shares @ rows
    scale = np.sqrt(shares @ centred**2) + 1e-3
    design = np.column_stack((centred / scale, np.ones(len(rows))))
    weights = np.zeros(design.shape[1])
    for _ in range(50):
        chances = expit(design @ weights)
        slope = design.T @ (shares * (labels - chances)) - _RIDGE * weights
        bend = design.T * (shares * chances * (1 - chances)) @ design
        step = np.linalg.solve(bend + _RIDGE * np.eye(len(weights)), slope)
        weights += step
        if abs(step).max() < 1e-7:
            break
    return weights[:-1] / scale
