"""What every rule must do, checked on synthetic screenings. It needs no test framework.

>>> from tarstop.stopping import half
>>> check_rule(half)
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .designs import (
    MEMBERS,
    Captures,
    Draws,
    ModelSwitch,
    RandomSwitch,
    Signals,
    Subsamples,
    draw_chances,
)
from .history import Floats, History, Ints
from .rule import Outcome, Rule, Setting


class ContractError(AssertionError):
    """A rule broke the contract."""


@dataclass(frozen=True)
class Case:
    """A synthetic screening to the last record. Arrays have one entry for each position.

    `records` names the record at each position, and `appeal` is the log-odds that models see in it.
    `seeds[n]` fixes whatever is left to chance once n records have been screened.
    """

    name: str
    labels: Ints
    appeal: Floats
    records: Ints
    seeds: Ints

    @classmethod
    def of(cls, name: str, appeal: Floats) -> Self:
        rng, size = np.random.default_rng(1), len(appeal)
        labels = (rng.logistic(size=size) < appeal).astype(np.int64)
        return cls(name, labels, appeal, np.arange(size), np.arange(size + 1))

    @property
    def n_random(self) -> int:
        return len(self.labels) // 10

    def retrainings(self, n: int) -> range:
        """The numbers of records on which models have been trained, once n are screened."""
        return range(self.n_random, n + 1, max(len(self.labels) // 15, 1))

    def scores(self, n_trained: int) -> Floats:
        noise = np.random.default_rng(self.seeds[n_trained]).normal(0, 0.5, len(self.labels))
        return (1 + np.tanh((self.appeal + noise[self.records]) / 2)) / 2

    def diverging_after(self, n: int, keep_labels: bool) -> Self:
        """The same first n records, then other models and, unless kept, other labels and order."""
        rng, later = np.random.default_rng(n), len(self.labels) - n
        other = replace(self, seeds=np.append(self.seeds[: n + 1], rng.integers(2**32, size=later)))
        if keep_labels:
            return other
        order = np.append(np.arange(n), n + rng.permutation(later))
        labels = np.append(self.labels[:n], 1 - self.labels[n:])
        return replace(other, labels=labels, appeal=self.appeal[order], records=self.records[order])


def _selection_scores(screening: Case, n: int) -> Floats:
    picked = np.full(n, np.nan)
    for start in screening.retrainings(n):
        picked[start:] = screening.scores(start)[start:n]
    return picked


def _captures(screening: Case, n: int) -> Captures:
    """Each record is captured when screened, and again by more members the more appeal it has."""
    size, rng = len(screening.labels), np.random.default_rng(2)
    position, member = np.indices((size, MEMBERS))
    again = rng.logistic(size=position.shape) < screening.appeal[:, None] + 5
    n_seen = position + 1 + (member > 0) * rng.integers(size // 20 + 1, size=position.shape)
    made = (again | (member == 0)) & (n_seen <= n)
    return Captures(n_seen[made], position[made] + 1, member[made])


def _draws(screening: Case, n: int) -> Draws:
    """Rounds of doubling size. Each draws every new include, and the others as often as due."""
    ends = np.array(screening.retrainings(n), np.int64)
    includes = np.flatnonzero(screening.labels[:n])
    sizes = (len(screening.labels) + 1) * 2 ** np.arange(len(ends))
    chances = np.empty((len(ends), len(includes)))
    for row, n_trained in zip(chances, [0, *ends], strict=False):
        row[:] = draw_chances(screening.scores(n_trained))[includes]
    new = (includes >= np.append(0, ends)[:-1, None]).astype(np.int64)
    times = np.maximum(np.floor(sizes[:, None] * chances), new) * (includes < ends[:, None])
    return Draws(ends, sizes, ends, chances, times.astype(np.int64))


def _subsamples(screening: Case, n: int) -> Subsamples:
    """The first three rounds each screen a third of their batch."""
    edges = np.array(screening.retrainings(len(screening.labels))[:4], np.int64)
    sizes = np.diff(edges) * (3 if len(screening.labels) > 15 else 1)
    done = edges[1:] <= n
    return Subsamples(screening.n_random, int(sizes.sum()), edges[1:][done], sizes[done])


def _signals(screening: Case, n: int) -> Signals:
    """Each model's scores say how many includes it would have missed, and how many are left."""
    rounds = []
    for n_trained in screening.retrainings(n):
        scores = screening.scores(n_trained)
        missed = 1 - scores[:n_trained][screening.labels[:n_trained] == 1]
        params = {"model": "svm", "features": "tfidf", "n_pool": len(scores)}
        params |= {"n_known_includes": 0, "n_known_excludes": 0, "short_share": 0.1}
        params |= {"missed_sharp": (missed**8).sum(), "missed_soft": (missed**4).sum()}
        rounds.append((n_trained, params | {"expected_left": scores[n_trained:].sum()}))
    return Signals.of(rounds)


def _switch(screening: Case, n: int) -> int:
    return min(len(screening.labels) // 3, n)


# Each kind of input, as it is known after n records. A new kind is one more entry, which must draw
# on nothing in the screening past n.
INPUTS: Mapping[str, Callable[[Case, int], Any]] = {
    "n_random": lambda screening, n: screening.n_random,
    "selection_scores": _selection_scores,
    "snapshots": lambda screening, n: [(m, screening.scores(m)) for m in screening.retrainings(n)],
    "all_labels": lambda screening, n: screening.labels,
    "captures": _captures,
    "draws": _draws,
    "subsamples": _subsamples,
    "random_switch": lambda screening, n: RandomSwitch(_switch(screening, n), 0.95),
    "model_switch": lambda screening, n: ModelSwitch(_switch(screening, n)),
    "signals": _signals,
}


def check_rule(rule: Rule, settings: Sequence[Setting] | None = None) -> None:
    """Raise `ContractError` at the first breach.

    By default it checks the rule's defaults, its grid, and every combination of named choices.
    """
    if unknown := set(rule.needs) - INPUTS.keys():
        raise ContractError(f"{rule.key} needs {min(unknown)}, which is no known kind of input.")
    if settings is None:
        choices = {name: a.parameter.choices for name, a in rule.arguments.items()}
        named = rule.settings({name: values for name, values in choices.items() if values})
        settings = list(dict.fromkeys([rule.setting(), *rule.grid(), *named]))
    for screening in _screenings():
        _Trial(rule, settings, screening).run()


def _screenings() -> Iterator[Case]:
    """Ordinary ones, long enough for rules with a minimum effort to stop, and then the extremes."""
    yield Case.of("a good ranking", np.append(np.full(300, -2.5), np.geomspace(12, 2, 2700) - 11))
    yield Case.of("a steady decline", np.linspace(0, -7, 900))
    yield Case.of("a random order", np.full(450, -2.0))
    yield Case.of("only excludes", np.full(150, -np.inf))
    yield Case.of("only includes", np.full(150, np.inf))
    yield Case.of("a single record", np.full(1, np.inf))
    yield Case.of("no records", np.empty(0))


class _Trial:
    """One rule on one screening. Everything is compared with its replay of the whole."""

    def __init__(self, rule: Rule, settings: Sequence[Setting], screening: Case) -> None:
        self.rule, self.settings, self.screening = rule, settings, screening
        total = len(screening.labels)
        retrained = np.array(screening.retrainings(total), np.int64)
        wanted = [0, 1, total - 1, total, *retrained[1::2], *(retrained[::3] - 1)]
        self.checkpoints: Ints = np.unique(np.clip(wanted, 0, total))

    def run(self) -> None:
        total, checkpoints = len(self.screening.labels), self.checkpoints
        whole = self.replay(self.screening, total, checkpoints)
        again = self.replay(self.screening, total, checkpoints, self.settings[::-1])[::-1]
        self.compare("gave another answer when asked again", whole, slice(None), again)
        for at in range(1, len(checkpoints), 4):
            fork = self.screening.diverging_after(checkpoints[at], "all_labels" in self.rule.needs)
            other, past = self.replay(fork, total, checkpoints), slice(at + 1)
            self.compare(f"looked ahead of record {checkpoints[at]}", whole, past, other, past)
        for at, n in enumerate(checkpoints):
            live = self.replay(self.screening, n, checkpoints[at : at + 1])
            self.compare(f"decided otherwise live at record {n}", whole, slice(at, at + 1), live)
        self.replay(self.screening, total, checkpoints[:0])

    def replay(
        self,
        screening: Case,
        n: int,
        checkpoints: Ints,
        settings: Sequence[Setting] | None = None,
    ) -> list[Outcome]:
        settings = settings or self.settings
        inputs = {name: INPUTS[name](screening, n) for name in self.rule.needs}
        history = History.of(
            screening.labels[:n], len(screening.labels), checkpoints=checkpoints, **inputs
        )
        given = [history.labels, history.n_seen, *(getattr(history, name) for name in inputs)]
        before = deepcopy(given)
        try:
            outcomes = self.rule.replay(history, settings)
        except Exception as error:
            raise self.breach(self.rule.key, f"raised {error!r} after {n} records") from error
        if not _untouched(before, given):
            raise self.breach(self.rule.key, "changed its inputs")
        for setting, outcome in zip(settings, outcomes, strict=True):
            if outcome.evidence and (outcome.stop & np.isnan(outcome.score)).any():
                raise self.breach(setting, "stopped on an undefined score")
        return outcomes

    def compare(
        self,
        fault: str,
        expected: list[Outcome],
        part: slice,
        actual: list[Outcome],
        actual_part: slice = slice(None),
    ) -> None:
        for setting, one, other in zip(self.settings, expected, actual, strict=True):
            a = np.array([one.stop, *one.evidence.values()], float)[:, part]
            b = np.array([other.stop, *other.evidence.values()], float)[:, actual_part]
            same_names = list(one.evidence) == list(other.evidence)
            if not (same_names and np.allclose(a, b, rtol=1e-9, atol=1e-12, equal_nan=True)):
                raise self.breach(setting, fault)

    def breach(self, culprit: object, fault: str) -> ContractError:
        return ContractError(f"{culprit} {fault}, on a screening with {self.screening.name}.")


def _untouched(before: Any, after: Any) -> bool:
    if isinstance(before, list | tuple):
        return len(before) == len(after) and all(map(_untouched, before, after))
    return np.asarray(before).tobytes() == np.asarray(after).tobytes()
