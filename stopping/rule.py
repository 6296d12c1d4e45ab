"""A stopping rule: one pure function that serves a live decision and a whole replay."""

import inspect
import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, ClassVar, NamedTuple, get_args, get_type_hints, overload

import numpy as np
from numpy.typing import ArrayLike

from .errors import RuleError
from .history import WARM_UP, Bools, Floats, History, Input, Ints
from .learned.calibration_files import Fitted, FittedFile
from .parameters import Parameter, Value


class Outcome:
    """A rule's answer at each checkpoint, with named evidence that is NaN where undefined.

    The first piece of evidence is the rule's score. Five names have a fixed meaning: `estimate`,
    `lower` and `upper` are numbers of includes in the whole review; `sample_includes` and
    `sample_excludes` count the records that the rule had labelled on top of the screened ones.
    """

    def __init__(self, stop: ArrayLike, /, **evidence: ArrayLike) -> None:
        self.stop: Bools = np.asarray(stop, dtype=bool)
        self.evidence: dict[str, Floats] = {
            name: _spread(values, self.stop.shape) for name, values in evidence.items()
        }

    @property
    def score(self) -> Floats:
        if not self.evidence:
            return np.full(self.stop.shape, np.nan)
        return next(iter(self.evidence.values()))


def _spread(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=float)
    return array if array.shape == shape else np.broadcast_to(array, shape)


@dataclass(frozen=True)
class Decision:
    """One answer. Evidence can be read as `decision.p_value`.

    It is None where it is undefined or infinite, so that it is valid JSON.
    """

    setting: str
    stop: bool
    evidence: dict[str, float | None]

    def __getattr__(self, name: str) -> float | None:
        evidence = vars(self).get("evidence", {})
        if name not in evidence:
            raise AttributeError(f"No {name} in this decision, only {', '.join(evidence)}.")
        return evidence[name]

    def __bool__(self) -> bool:
        # Else `if cmh(labels, n_total):` would always stop.
        return self.stop


class Argument(NamedTuple):
    kind: type
    default: Value
    parameter: Parameter


@dataclass(frozen=True)
class Setting:
    """A rule with a value for every parameter. Its text is canonical and parses back."""

    rule: "Rule"
    values: tuple[tuple[str, Value], ...]

    @property
    def params(self) -> dict[str, Value]:
        return dict(self.values)

    @property
    def caveats(self) -> list[str]:
        """What the user should know if a calibration does not cover this setting."""
        return [text for fitted in self._fitted() if (text := fitted.caveat(self.params))]

    def was_calibrated_on(self, *identities: str) -> bool:
        """Whether results on a review with any of these names or fingerprints are in-sample."""
        return any(fitted.reviews.intersection(identities) for fitted in self._fitted())

    def _fitted(self) -> list[Fitted]:
        return [
            parameter.load(str(value))
            for name, value in self.values
            if isinstance(parameter := self.rule.arguments[name].parameter, FittedFile)
        ]

    def __str__(self) -> str:
        return f"{self.rule.key}({','.join(f'{name}={value}' for name, value in self.values)})"


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """Call it for one live decision, or `replay` it at many checkpoints. Made by `rule`."""

    plugin_kind: ClassVar[str] = "rule"

    function: Callable[..., Outcome]
    citation: str
    needs: tuple[Input, ...]
    assumes: str
    guarantee: str
    differs: str
    also_asked_at: Callable[[History], Ints] | None
    version: int
    newest_model_only: bool

    @property
    def key(self) -> str:
        return self.function.__name__.upper()

    @property
    def definition(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        hints = get_type_hints(self.function, include_extras=True)
        arguments = {}
        for name, declared in list(inspect.signature(self.function).parameters.items())[1:]:
            match get_args(hints.get(name)):
                case (kind, Parameter() as parameter) if declared.default is not declared.empty:
                    arguments[name] = Argument(kind, declared.default, parameter)
                case _:
                    raise TypeError(
                        f"{self.key}'s {name} needs a default and Annotated[type, Parameter(...)]."
                    )
        return arguments

    def setting(self, **params: Any) -> Setting:
        """The rule with these parameters, and defaults for the others."""
        if unknown := params.keys() - self.arguments.keys():
            valid = ", ".join(self.arguments) or "none"
            raise RuleError(f"{self.key} has no parameter {min(unknown)}. It takes: {valid}.")
        values = (
            (name, parameter.check(name, kind, params.get(name, default)))
            for name, (kind, default, parameter) in sorted(self.arguments.items())
        )
        return Setting(self, tuple(values))

    def settings(self, values: Mapping[str, Sequence[Any]] | None = None) -> list[Setting]:
        """Every combination of the given values, with defaults for the other parameters."""
        values = values or {}
        combinations = (dict(zip(values, row, strict=True)) for row in product(*values.values()))
        return list(dict.fromkeys(self.setting(**params) for params in combinations))

    def grid(self, values: Mapping[str, Sequence[Any]] | None = None) -> list[Setting]:
        """The declared grid, with the given values in place of a parameter's own."""
        declared = {name: a.parameter.grid or (a.default,) for name, a in self.arguments.items()}
        return self.settings({**declared, **(values or {})})

    def lacks(self, history: History) -> list[Input]:
        """The inputs that the rule needs and the history does not have."""
        return [name for name in self.needs if name not in history.inputs]

    def checkpoints(self, history: History) -> Ints:
        """The history's checkpoints, and any others at which a study should ask this rule."""
        if self.also_asked_at is None:
            return history.n_seen
        return np.union1d(history.n_seen, self.also_asked_at(history))

    def replay(
        self, history: History, settings: Iterable[Setting], checkpoints: Ints | None = None
    ) -> list[Outcome]:
        """One outcome for each setting, by default at the history's checkpoints."""
        if lacking := self.lacks(history):
            raise RuleError(f"{self.key} needs {' and '.join(lacking)} as well as the labels.")
        view = history.view(self.needs, history.n_seen if checkpoints is None else checkpoints)
        # Undefined statistics are expected; they come out as NaN, which never means stop.
        with np.errstate(all="ignore"):
            outcomes = [self.function(view, **setting.params) for setting in settings]
        for outcome in outcomes:
            if not isinstance(outcome, Outcome):
                kind = type(outcome).__name__
                raise TypeError(f"{self.key} must return Outcome(stop, ...), not {kind}.")
            if outcome.stop.shape != view.n_seen.shape:
                raise TypeError(f"{self.key} must give one decision for each checkpoint.")
        return outcomes

    def __call__(self, labels: ArrayLike, n_total: int, **given: Any) -> Decision:
        """Decide now, after `labels` of `n_total` records. Name any parameters and other inputs.

        `scores` can stand for `snapshots`: the current model's probabilities, past any warm-up.
        """
        inputs = {name: given.pop(name) for name in _HISTORY_INPUTS if name in given}
        if "scores" in given and "snapshots" in self.needs:
            if not self.newest_model_only or "snapshots" in inputs:
                raise RuleError(
                    f"Give {self.key} snapshots=[(n_trained, scores), ...], not scores."
                )
            inputs["snapshots"] = [(0, given.pop("scores"))] * WARM_UP
        setting = self.setting(**given)
        for caveat in setting.caveats:
            _warn_once(caveat)
        [outcome] = self.replay(History.of(labels, n_total, **inputs), [setting])
        evidence = {
            name: float(values[0]) if math.isfinite(values[0]) else None
            for name, values in outcome.evidence.items()
        }
        return Decision(str(setting), bool(outcome.stop[0]), evidence)

    def __repr__(self) -> str:
        return f"<rule {self.setting()}>"


_HISTORY_INPUTS = (*get_args(Input), "seed")
_warn_once = cache(logging.getLogger(__name__).warning)


@overload
def rule(function: Callable[..., Outcome], /) -> Rule: ...


@overload
def rule(
    *,
    citation: str = "",
    needs: Sequence[Input] = (),
    assumes: str = "",
    guarantee: str = "None.",
    differs: str = "",
    also_asked_at: Callable[[History], Ints] | None = None,
    version: int = 1,
    newest_model_only: bool = False,
) -> Callable[[Callable[..., Outcome]], Rule]: ...


def rule(
    function: Callable[..., Outcome] | None = None,
    /,
    *,
    citation: str = "",
    needs: Sequence[Input] = (),
    assumes: str = "",
    guarantee: str = "None.",
    differs: str = "",
    also_asked_at: Callable[[History], Ints] | None = None,
    version: int = 1,
    newest_model_only: bool = False,
) -> Rule | Callable[[Callable[..., Outcome]], Rule]:
    """Turn a function of a history and annotated parameters into a rule.

    The function's name gives the key, and its docstring the definition. `differs` says where it
    departs from published code. A built-in rule raises `version` when its results change, so that
    stored replays are redone; a user's rule is known by its code.
    A rule that reads no snapshot but the newest says so, and a live call can then pass `scores`.
    """

    def declared(function: Callable[..., Outcome]) -> Rule:
        return Rule(
            function,
            citation,
            tuple(needs),
            assumes,
            guarantee,
            differs,
            also_asked_at,
            version,
            newest_model_only,
        )

    return declared if function is None else declared(function)
