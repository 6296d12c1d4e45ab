"""What a rule may know about a screening."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, Self, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .checks import Bools as Bools
from .checks import Floats, Ints, binary, count, counts, probabilities, read_only
from .designs import Captures, Draws, ModelSwitch, RandomSwitch, Signals, Subsamples
from .errors import RuleError

Design = Literal["captures", "draws", "subsamples", "random_switch", "model_switch", "signals"]
Input = Literal["n_random", "selection_scores", "snapshots", "all_labels", Design]

MAX_RECORDS = 100_000_000
# Rules that sum scores wait for this many models, since the first ones know too little.
WARM_UP = 3


class Snapshot(NamedTuple):
    """The include probabilities of all records, from a model trained on the first `n_trained`.

    Screened records come first, in screening order. The others follow in any order.
    """

    n_trained: int
    scores: NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class History:
    """The labels so far, in screening order, and the checkpoints `n_seen` to decide at.

    `inputs` names the optional ones that are present. A rule gets only those that it declares:

    - `n_random`: the size of the random start, which may be unfinished
    - `selection_scores`: each screened record's probability when picked; NaN if drawn at random
    - `snapshots`: one for each training round, oldest first
    - `all_labels`: the labels of all records, known only in a simulation; `seed` fixes the random
      sample that a rule draws from them
    - `captures`, `draws`, `subsamples`, `random_switch`, `model_switch`: what a protocol with
      sampling of its own has recorded; see `designs`
    - `signals`: what each model of the protocol `live` said about the records left; a caller gives
      the `n_seen` and `params` of each round
    """

    labels: Ints
    n_total: int
    n_seen: Ints
    inputs: tuple[Input, ...] = ()
    n_random: int = 0
    selection_scores: Floats = field(default_factory=lambda: np.empty(0))
    snapshots: Sequence[Snapshot] = ()
    all_labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    seed: int = 0
    captures: Captures = field(default_factory=Captures)
    draws: Draws = field(default_factory=Draws)
    subsamples: Subsamples = field(default_factory=Subsamples)
    random_switch: RandomSwitch = field(default_factory=RandomSwitch)
    model_switch: ModelSwitch = field(default_factory=ModelSwitch)
    signals: Signals = field(default_factory=Signals)
    _shared: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        labels: ArrayLike,
        n_total: int,
        *,
        checkpoints: ArrayLike | None = None,
        n_random: int | None = None,
        selection_scores: ArrayLike | None = None,
        snapshots: Sequence[tuple[int, ArrayLike]] | None = None,
        all_labels: ArrayLike | None = None,
        seed: int = 0,
        captures: Captures | None = None,
        draws: Draws | None = None,
        subsamples: Subsamples | None = None,
        random_switch: RandomSwitch | None = None,
        model_switch: ModelSwitch | None = None,
        signals: Signals | Sequence[tuple[int, Mapping[str, Any]]] | None = None,
    ) -> Self:
        """Check a caller's lists or arrays. The default checkpoint is the end of `labels`."""
        seen = binary("labels", labels)
        total = count("n_total", n_total, MAX_RECORDS)
        if len(seen) > total:
            raise RuleError(f"There are {len(seen)} labels but n_total is only {total}.")
        inputs: dict[Any, Any] = {}
        if n_random is not None:
            inputs["n_random"] = count("n_random", n_random, total)
        if selection_scores is not None:
            inputs["selection_scores"] = probabilities(
                "selection_scores", selection_scores, len(seen), gaps=True
            ).astype(np.float64)
        if snapshots is not None:
            inputs["snapshots"] = _snapshots(snapshots, len(seen), total)
        if all_labels is not None:
            truth = inputs["all_labels"] = binary("all_labels", all_labels)
            if len(truth) != total or not np.array_equal(truth[: len(seen)], seen):
                raise RuleError(f"all_labels must hold all {total} labels, the screened first.")
        if signals is not None and not isinstance(signals, Signals):
            signals = Signals.of(signals)
        for name, kind, design in (
            ("captures", Captures, captures),
            ("draws", Draws, draws),
            ("subsamples", Subsamples, subsamples),
            ("random_switch", RandomSwitch, random_switch),
            ("model_switch", ModelSwitch, model_switch),
            ("signals", Signals, signals),
        ):
            if isinstance(design, kind):
                inputs[name] = design.checked(seen, total)
            elif design is not None:
                raise RuleError(f"{name} must be a tarstop.stopping.designs.{kind.__name__}.")
        n_seen = (
            np.array([len(seen)]) if checkpoints is None else _checkpoints(checkpoints, len(seen))
        )
        return cls(seen, total, n_seen, tuple(inputs), seed=count("seed", seed, 2**64), **inputs)

    @cached_property
    def found(self) -> Ints:
        """`found[i]` is the number of includes among the first i records."""
        return read_only(np.concatenate(([0], self.labels.cumsum())))

    @cached_property
    def n_found(self) -> Ints:
        """The number of includes at each checkpoint."""
        return read_only(self.include_positions.searchsorted(self.n_seen, side="right"))

    @cached_property
    def include_positions(self) -> Ints:
        """The positions of the includes in the screening order, counted from 1."""
        return read_only((self.labels != 0).nonzero()[0] + 1)

    def view(self, needs: Sequence[Input], n_seen: Ints) -> Self:
        """What a rule gets: only the inputs that it needs, and nothing past the last checkpoint."""
        end = int(n_seen[-1]) if len(n_seen) else 0
        inputs: dict[str, Any] = {name: getattr(self, name) for name in needs}
        if "selection_scores" in needs:
            inputs["selection_scores"] = read_only(self.selection_scores[:end])
        if "snapshots" in needs:
            inputs["snapshots"] = _blinded(self.snapshots, end)
        labels, checkpoints = self.labels[:end], read_only(n_seen)
        for name in inputs.keys() & get_args(Design):
            inputs[name] = inputs[name].until(labels)
        return type(self)(labels, self.n_total, checkpoints, tuple(needs), seed=self.seed, **inputs)


P = ParamSpec("P")
T = TypeVar("T")


def shared(statistic: Callable[Concatenate[History, P], T]) -> Callable[Concatenate[History, P], T]:
    """Compute a statistic once per replay, however many settings ask for it."""

    @wraps(statistic)
    def lookup(history: History, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (statistic, args, tuple(kwargs.items()))
        if key not in history._shared:
            history._shared[key] = statistic(history, *args, **kwargs)
        return history._shared[key]

    return lookup


def _blinded(snapshots: Sequence[Snapshot], end: int) -> tuple[Snapshot, ...]:
    """Sort the scores of the records that were still unscreened when each model was replaced."""
    trained = [snapshot for snapshot in snapshots if snapshot.n_trained <= end]
    replaced_at = [*(snapshot.n_trained for snapshot in trained[1:]), end]
    return tuple(
        Snapshot(n_trained, read_only(np.concatenate((scores[:n], np.sort(scores[n:])))))
        for (n_trained, scores), n in zip(trained, replaced_at, strict=False)
    )


def _snapshots(pairs: Sequence[tuple[int, ArrayLike]], n_seen: int, n_total: int) -> list[Snapshot]:
    pairs = list(pairs)
    if not all(isinstance(pair, Sequence) and len(pair) == 2 for pair in pairs):
        raise RuleError("snapshots must be a list of (n_trained, scores) pairs.")
    snapshots = [
        Snapshot(
            count("A snapshot's n_trained", n_trained, n_seen),
            probabilities("A model's scores", scores, n_total),
        )
        for n_trained, scores in pairs
    ]
    if (np.diff([snapshot.n_trained for snapshot in snapshots]) < 0).any():
        raise RuleError("snapshots must be given oldest first.")
    return snapshots


def _checkpoints(values: ArrayLike, n_seen: int) -> Ints:
    checkpoints = counts("checkpoints", values, n_seen)
    if (checkpoints[1:] <= checkpoints[:-1]).any():
        raise RuleError("checkpoints must increase.")
    return checkpoints
