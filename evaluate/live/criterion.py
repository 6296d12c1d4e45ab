"""What it takes to stop: a rule's consent, and a ground to believe it."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...data.errors import InputError
from ...stopping import Decision, Setting, get_rule
from ...stopping.history import Floats, Ints
from ...stopping.statistics.urns import fewest_missing, p_values, rejects
from .guard import Ground, ground, is_certain
from .screening import INCLUDE, UNRESOLVED, ScreeningSoFar

_RECALL_STEPS = 1000


@dataclass(frozen=True)
class Criterion:
    """`method` is any rule that runs on labels, and `params` holds its other parameters."""

    target: float = 0.95
    confidence: float = 0.95
    method: str = "CMH"
    params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        aim = {"recall_target": self.target, "confidence": self.confidence}
        aim |= {name: self.params[name] for name in aim.keys() & self.params.keys()}
        checked = get_rule("CMH").setting(**aim).params
        object.__setattr__(self, "target", checked["recall_target"])
        object.__setattr__(self, "confidence", checked["confidence"])
        rule = self.setting.rule
        if lacking := [need for need in rule.needs if need != "n_random"]:
            raise InputError(
                f"{rule.key} needs {' and '.join(lacking)}, which only a simulation has. "
                "Choose a rule that runs on labels, such as CMH."
            )

    @cached_property
    def setting(self) -> Setting:
        rule = get_rule(self.method)
        aim = {"recall_target": self.target, "confidence": self.confidence}
        return rule.setting(**{n: aim[n] for n in aim if n in rule.arguments} | dict(self.params))

    @property
    def is_cmh(self) -> bool:
        return self.setting.rule.key == "CMH"

    @property
    def bias(self) -> float:
        return float(self.setting.params["bias"]) if self.is_cmh else 1

    @property
    def is_default_rule(self) -> bool:
        return self.is_cmh and self.bias == 1

    def p_values(self, screening: ScreeningSoFar, n_seen: Ints) -> Floats:
        """CMH's, at its largest: unresolved records are not found, but interrupt the excludes."""
        found = np.flatnonzero(screening.marks == INCLUDE).searchsorted(n_seen)
        missing = fewest_missing(found, self.target)
        return p_values(screening.suspects, screening.n_total, n_seen, missing, self.bias)

    def p_value(self, screening: ScreeningSoFar) -> float:
        return float(self.p_values(screening, np.array([screening.n_screened]))[0])

    def decision(self, screening: ScreeningSoFar) -> Decision:
        """The rule's own. Only CMH has a known worst case; others are asked under two readings."""
        if self.is_cmh:
            p = self.p_value(screening)
            stop = bool(rejects(p, self.confidence, self.bias))
            return Decision(str(self.setting), stop, {"p_value": p})
        rule, given = self.setting.rule, self.setting.params
        if "n_random" in rule.needs:
            if screening.n_random is None:
                raise InputError(
                    f"{rule.key} needs a random start. If the first records were drawn at random, "
                    "give their number with --random-start."
                )
            given["n_random"] = min(screening.n_random, screening.n_total)
        lowest = (INCLUDE, UNRESOLVED) if screening.n_unresolved else (INCLUDE,)
        return min(
            (rule(screening.marks >= m, screening.n_total, **given) for m in lowest), key=bool
        )

    def ground(self, screening: ScreeningSoFar) -> Ground | None:
        """Why screening may stop, if it may."""
        if is_certain(screening, self.target):
            return "certain"
        if not self.decision(screening):
            return None
        if self.setting.rule.key == "CONF_SEQ" and screening.is_exact:
            return "bound"
        return ground(screening, self.target, self.confidence)

    def allows(self, readings: Sequence[ScreeningSoFar]) -> bool:
        return all(self.ground(screening) for screening in readings)

    def excludes_needed(self, readings: Sequence[ScreeningSoFar]) -> int:
        """How many more in a row would allow stopping. Screening all that is left always does."""

        def first(holds: Callable[[ScreeningSoFar], object], start: int) -> int:
            def after(n_more: int) -> bool:
                return all(holds(each.followed_by_excludes(n_more)) for each in readings)

            runs = range(max(each.n_unscreened for each in readings))
            return start if after(start) else bisect_left(runs, True, start, key=after)

        # The guard costs more than the rule, and mostly agrees as soon as the rule does.
        consent = first(lambda each: is_certain(each, self.target) or self.decision(each), 0)
        return first(self.ground, consent)


def highest_recall(is_shown: Callable[[float], bool]) -> float:
    """The highest target, in steps of 0.1%, that the evidence would meet."""
    targets = [step / _RECALL_STEPS for step in range(1, _RECALL_STEPS + 1)]
    return bisect_left(targets, True, key=lambda target: not is_shown(target)) / _RECALL_STEPS
