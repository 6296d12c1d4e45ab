"""The three things that can be calibrated. Each takes one target at a time.

They return that target's part of the file, and cross-validated stops: a row for each run and a
column for each confidence, from a rule that never saw the run's review.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np

from ...stopping import Rule
from ...stopping.history import Ints
from ...stopping.learned.label_score import FEATURES
from ...stopping.learned.policy import chance_stopped
from .conformal import RunningMaximum, Thresholds
from .parameter_scan import ParameterScan
from .runs import FOLDS, FinishedOrder
from .weights import fit_label_score

Part = tuple[dict[str, Any], Ints]

# Stands for minus infinity, which JSON lacks. No score comes near it.
_LOWEST = -1e6


@dataclass(frozen=True)
class FitOptions:
    runs: Sequence[FinishedOrder]
    folds: Ints
    confidences: Sequence[float]
    seed: int


def learned_score(design: FitOptions, target: float) -> Part:
    """One fold fits the weights and the others set the threshold. The file's is fold 0.

    A run is tested with the weights of the next fold, and a threshold set without its review.
    """
    runs, folds, confidences = design.runs, design.folds, design.confidences
    fits = [
        fit_label_score(list(compress(runs, folds == fold)), target, design.seed)
        for fold in range(FOLDS)
    ]
    running_maxima = [
        [[RunningMaximum.of(fit.score(history, target, c)) for c in confidences] for fit in fits]
        for history in map(FinishedOrder.history, runs)
    ]
    thresholds, raised, stops = {}, {}, np.empty((len(runs), len(confidences)), np.int64)
    for column, confidence in enumerate(confidences):
        by_fold = [
            Thresholds(runs, [each[fold][column] for each in running_maxima], folds != fold, target)
            for fold in range(FOLDS)
        ]
        # Rounded up, so that neither saving nor floating point can lower it.
        threshold = math.ceil(max(by_fold[0].at(confidence), _LOWEST) * 1e4 + 0.01) / 1e4
        thresholds[str(confidence)] = threshold
        if threshold > fits[0].high:
            raised[str(confidence)] = fits[0].cmh_confidence(threshold, confidence)
        for index, fold in enumerate(folds):
            stops[index, column] = by_fold[(fold + 1) % FOLDS].held_out_stop(index, confidence)
    weights = dict(zip(FEATURES, fits[0].safety.weights.tolist(), strict=True))
    entry = {"weights": weights, "thresholds": thresholds, "cmh_confidences": raised}
    return asdict(fits[0].safety) | entry, stops


def existing_rule(
    design: FitOptions, target: float, rule: Rule, name: str, params: Mapping[str, Any]
) -> Part:
    """Nothing is fitted, so every review helps to set the threshold."""
    runs, confidences = design.runs, design.confidences
    ladder = ParameterScan(rule, name, params, runs, target)
    chosen = {str(confidence): str(ladder.lowest_safe(confidence)) for confidence in confidences}
    stop = ladder.thresholds.held_out_stop
    stops = [[stop(index, confidence) for confidence in confidences] for index in range(len(runs))]
    return {"thresholds": chosen}, np.array(stops)


def learned_policy(design: FitOptions, target: float, steps: int) -> Part:
    """The file's policy learns from all reviews, and each fold's test policy from the others."""
    from .ppo import train_policy  # SciPy's filters are slow to import

    runs, stops = design.runs, np.empty((len(design.runs), len(design.confidences)), np.int64)
    for fold in range(FOLDS):
        held_out = design.folds == fold
        layers = train_policy(list(compress(runs, ~held_out)), target, design.seed, steps)
        for index in np.flatnonzero(held_out).tolist():
            chances = np.nan_to_num(chance_stopped(runs[index].history(), layers))
            stops[index] = RunningMaximum.of(chances).first_above(0.5, runs[index].n_total)
    layers = train_policy(runs, target, design.seed, steps)
    return {"layers": [layer.tolist() for layer in layers]}, stops
