"""Turns a parameter of an existing rule into a score: the most cautious value that says stop."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from ...data.errors import InputError
from ...stopping import Rule, Setting
from ...stopping.history import Floats, Ints
from .conformal import RunningMaximum, Thresholds
from .report import first_stops
from .runs import FinishedOrder


def threshold_parameter(rule: Rule, named: str | None, fixed: Mapping[str, Any]) -> str:
    if rule.needs:
        raise InputError(
            f"{rule.key} needs {' and '.join(rule.needs)}. Only a rule that runs on labels alone"
            " can be calibrated."
        )
    free = [
        name
        for name, argument in rule.arguments.items()
        if argument.kind is not str and name != "recall_target" and name not in fixed
    ]
    if not free:
        raise InputError(f"{rule.key} has no free parameter to calibrate.")
    name = named or (free[0] if len(free) == 1 else "confidence")
    if name not in free:
        raise InputError(f"Name {rule.key}'s threshold with --threshold: {', '.join(free)}.")
    return name


class ParameterScan:
    """Values of one parameter, from the most eager to the most cautious, tried on every run."""

    def __init__(
        self,
        rule: Rule,
        name: str,
        params: Mapping[str, Any],
        runs: Sequence[FinishedOrder],
        target: float,
    ) -> None:
        aim = {"recall_target": target} if "recall_target" in rule.arguments else {}
        self.rule, self.name, self.params = rule, name, {**params, **aim}
        self.runs, self.target = runs, target
        self.kind, _, self.parameter = rule.arguments[name]
        self.stops: dict[float, Ints] = {}
        is_share = min(self.parameter.at_most, self.parameter.below or np.inf) <= 1
        self._try(expit(np.linspace(-11, 11, 221)) if is_share else np.geomspace(0.01, 1e6, 300))

    def lowest_safe(self, confidence: float) -> Setting:
        """The first rung above the threshold, after adding finer rungs just below that one."""
        if rung := self._rung(confidence):
            self._try(np.linspace(self.rungs[rung - 1], self.rungs[rung], 100))
        return self._setting(self.rungs[self._rung(confidence)])

    def _rung(self, confidence: float) -> int:
        rung = max(self.thresholds.at(confidence), -1) + 1
        if rung >= len(self.rungs):
            raise InputError(
                f"No value of {self.rule.key}'s {self.name} meets the target {self.target} with a"
                f" confidence of {confidence} on these traces. Choose another --threshold or rule."
            )
        return int(rung)

    def _try(self, candidates: Floats) -> None:
        rounded = set(candidates.round(0 if self.kind is int else 5).tolist())
        new = list(filter(self.parameter.admits, rounded - self.stops.keys()))
        stops = first_stops(self.runs, list(map(self._setting, new)))
        self.stops.update(zip(new, stops.T, strict=True))
        # The direction is the rule's own; no optimal stop has a say in it.
        at_lowest, at_highest = (self.stops[end(self.stops)].sum() for end in (min, max))
        self.rungs = sorted(self.stops, reverse=bool(at_lowest > at_highest))
        heights = np.arange(len(self.rungs), dtype=float)
        running_maxima = [
            RunningMaximum(heights, row)
            for row in np.transpose([self.stops[v] for v in self.rungs])
        ]
        self.thresholds = Thresholds(
            self.runs, running_maxima, np.full(len(running_maxima), True), self.target
        )

    def _setting(self, value: float) -> Setting:
        return self.rule.setting(**self.params, **{self.name: value})
