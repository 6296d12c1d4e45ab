"""What it takes to stop a live review: a rule's consent, and a ground to believe it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import defaults
from .checks import Floats, Ints, binary, count
from .errors import RuleError
from .guard import Ground, ground, is_certain, is_too_close, shows_lift
from .history import MAX_RECORDS
from .rule import Decision, Setting
from .so_far import INCLUDE, UNRESOLVED, ScreeningSoFar
from .statistics.urns import fewest_missing, p_values, rejects

_RECALL_STEPS = 1000
# With more unresolved records than this, the outlook depends on them and not on the next excludes.
_MOST_UNRESOLVED_FOR_OUTLOOK = 1000
_WEAKEST_FIRST: list[Ground | None] = [None, "bound", "lift", "certain"]


@dataclass(frozen=True)
class Answer:
    """Whether a live review may stop. It is true if it may.

    - `p_value`: CMH's, for "recall is below the target"
    - `recall_lower`: the recall that can be claimed; None if there is no include, or if no record
      is left unscreened
    - `n_more_excludes`: how many more in a row would allow stopping; None for a rule that also
      needs a model's scores, and while over 1,000 records are unresolved
    - `ground`: why it may stop: the target is `certain`, the order shows `lift`, or a `bound` that
      is valid at all times allows it
    - `rule_stops` and `evidence`: what the rule says without the guard, and its own figures
    """

    stop: bool
    p_value: float
    recall_lower: float | None
    n_more_excludes: int | None
    ground: Ground | None
    shows_lift: bool
    rule_stops: bool
    evidence: dict[str, float | None]

    def __bool__(self) -> bool:
        return self.stop

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, which are valid JSON."""
        return asdict(self)


def verdict(
    labels: ArrayLike,
    n_total: int,
    *,
    recall_target: float = defaults.TARGET,
    confidence: float = defaults.CONFIDENCE,
    n_priors: int = 0,
    unresolved: ArrayLike | None = None,
    added_after: int = 0,
) -> Answer:
    """Can screening stop now? This is CMH behind the guard, as in `tar check`.

    `labels` are 1 for an include and 0 for an exclude, in the order of screening, and `n_total` is
    the size of the whole pool. The first `n_priors` were known beforehand, and count for nothing.
    `unresolved` has a flag for each label, set where the decision is still open. If records joined
    the pool later, `added_after` is the number of labels that there were at the last addition.
    """
    marks = (INCLUDE * binary("labels", labels)).astype(np.int8)
    n_total = count("n_total", n_total, MAX_RECORDS)
    if len(marks) > n_total:
        raise RuleError(f"There are {len(marks)} labels but n_total is only {n_total}.")
    if unresolved is not None:
        if len(flags := binary("unresolved", unresolved)) != len(marks):
            raise RuleError(f"unresolved must hold {len(marks)} values, not {len(flags)}.")
        marks[flags == 1] = UNRESOLVED
    n_priors = count("n_priors", n_priors, len(marks))
    added_after = max(0, count("added_after", added_after, len(marks)) - n_priors)
    screening = ScreeningSoFar(marks[n_priors:], n_total - n_priors, added_after)
    return GuardedRule.of_cmh(recall_target, confidence).answer([screening])


@dataclass(frozen=True)
class GuardedRule:
    """A rule behind the guard. Given several readings of a screening, it takes the worst."""

    setting: Setting
    target: float
    confidence: float

    @classmethod
    def of_cmh(cls, target: float, confidence: float) -> Self:
        from .rules.cmh import cmh  # so that another rule does not load this one

        setting = cmh.setting(recall_target=target, confidence=confidence)
        if (level := float(setting.params["confidence"])) < 0.5:
            raise RuleError(
                f"confidence must be at least 0.5, not {level:g}. If that is the risk that you "
                f"accept (alpha), the confidence is {1 - level:g}."
            )
        return cls(setting, float(setting.params["recall_target"]), level)

    @property
    def is_cmh(self) -> bool:
        return self.setting.rule.key == "CMH"

    @property
    def bias(self) -> float:
        return float(self.setting.params["bias"]) if self.is_cmh else 1

    def answer(self, readings: Sequence[ScreeningSoFar]) -> Answer:
        grounds: list[Ground | None] = [self.ground(each) for each in readings]
        weakest = min(grounds, key=_WEAKEST_FIRST.index)
        decision = min((self.decision(each) for each in readings), key=bool)
        p_value = max(map(self.p_value, readings))
        can_claim = readings[0].n_included and readings[0].n_unscreened
        return Answer(
            stop=weakest is not None,
            p_value=p_value,
            recall_lower=claimable_recall(readings, self.confidence) if can_claim else None,
            n_more_excludes=0 if weakest else self.excludes_needed(readings),
            ground=weakest,
            shows_lift=all(shows_lift(each, self.confidence) for each in readings),
            rule_stops=decision.stop,
            evidence={"p_value": p_value} if self.is_cmh else decision.evidence,
        )

    def p_values(self, screening: ScreeningSoFar, n_seen: Ints) -> Floats:
        """CMH's, at its largest: unresolved records are not found, but interrupt the excludes.

        No window reaches back past the last addition, since it was not drawn from today's pool.
        """
        found = np.flatnonzero(screening.marks == INCLUDE).searchsorted(n_seen)
        missing, skipped = fewest_missing(found, self.target), screening.added_after
        suspects, n_since = screening.suspects_after(skipped), np.maximum(n_seen - skipped, 0)
        return p_values(suspects, screening.n_total - skipped, n_since, missing, self.bias)

    def p_value(self, screening: ScreeningSoFar) -> float:
        return float(self.p_values(screening, np.array([screening.n_screened]))[0])

    def decision(self, screening: ScreeningSoFar) -> Decision:
        """The rule's own. Only CMH has a known worst case; others are asked under two readings."""
        if self.is_cmh:
            p = self.p_value(screening)
            stop = bool(rejects(p, self.confidence, self.bias))
            return Decision(str(self.setting), stop, {"p_value": p})
        rule, given = self.setting.rule, self.setting.params | dict(screening.inputs)
        lowest = (INCLUDE, UNRESOLVED) if screening.n_unresolved else (INCLUDE,)
        decision = min(
            (rule(screening.marks >= mark, screening.n_total, **given) for mark in lowest), key=bool
        )
        # Other rules know nothing of additions, so CMH must agree on what has been screened since.
        if screening.added_after and not rejects(self.p_value(screening), self.confidence):
            return replace(decision, stop=False)
        return decision

    def ground(self, screening: ScreeningSoFar) -> Ground | None:
        """Why screening may stop, if it may."""
        if is_certain(screening, self.target):
            return "certain"
        if not (decision := self.decision(screening)):
            return None
        is_plain = screening.is_exact and not screening.added_after and not screening.is_arbitrary
        if self.setting.rule.key == "CONF_SEQ" and is_plain:
            return "bound"
        found = ground(screening, self.target, self.confidence)
        rests_on_cmh = found == "lift" and (self.is_cmh or decision.evidence.get("fallback"))
        if rests_on_cmh and is_too_close(screening, self.p_value(screening), self.confidence):
            return None
        return found

    def allows(self, readings: Sequence[ScreeningSoFar]) -> bool:
        return all(self.ground(screening) for screening in readings)

    def excludes_needed(self, readings: Sequence[ScreeningSoFar]) -> int | None:
        """How many more in a row would allow stopping. At worst, that is all that are left."""
        if set(self.setting.rule.needs) - {"n_random"}:
            return None
        if readings[0].n_unresolved > _MOST_UNRESOLVED_FOR_OUTLOOK:
            return None

        def first(holds: Callable[[ScreeningSoFar], object], start: int) -> int:
            def after(n_more: int) -> bool:
                return all(holds(each.followed_by_excludes(n_more)) for each in readings)

            runs = range(max(each.n_unscreened for each in readings))
            return start if after(start) else bisect_left(runs, True, start, key=after)

        # The guard costs more than the rule, and mostly agrees as soon as the rule does.
        consent = first(lambda each: is_certain(each, self.target) or self.decision(each), 0)
        return first(self.ground, consent)


def claimable_recall(readings: Sequence[ScreeningSoFar], confidence: float) -> float:
    """The highest target at which unbiased CMH and the guard would allow stopping."""
    return highest_recall(lambda target: GuardedRule.of_cmh(target, confidence).allows(readings))


def highest_recall(is_shown: Callable[[float], bool]) -> float:
    """The highest target, in steps of 0.1%, that the evidence would meet."""
    steps = range(1, _RECALL_STEPS + 1)
    return bisect_left(steps, True, key=lambda s: not is_shown(s / _RECALL_STEPS)) / _RECALL_STEPS
