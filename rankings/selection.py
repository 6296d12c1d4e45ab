"""Each round's contest between models, judged on held-out screened records."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .metrics import METRICS
from .models import Params, Task, get_model
from .models.model import Rows, Scores
from .platt import calibrated
from .screening import SimulatedScreening

if TYPE_CHECKING:
    from optuna import Study

FOLDS = 3
CONTEST_RECORDS = 7000  # beyond these, rivals meet on a sample; calibration still uses all


@dataclass(frozen=True)
class Candidate:
    model: str
    params: Params


class Selection:
    """Keeps the best model so far, and lets Optuna send rivals from each family against it.

    The screened excludes are the ones that fooled the current model, which flatters any rival. So
    a rival must lead on every fold, by `margin` if it is of another family, and is dropped at the
    first fold where it does not. With `trials` at 0 the rivals are the families' defaults.
    """

    def __init__(
        self, models: Sequence[str], metric: str, trials: int, margin: float, seed: int
    ) -> None:
        self.models = {name: get_model(name) for name in models}
        self.metric = metric
        self.trials = trials
        self.margin = margin
        self.seed = seed
        self.studies = {name: _study(seed + i) for i, name in enumerate(models) if trials}
        first = min(models, key=lambda name: self.models[name].precedence)
        self.winner = Candidate(first, self.models[first].defaults)
        self.memory: dict[tuple[str, Hashable], dict[str, Any]] = defaultdict(dict)

    def train(self, screening: SimulatedScreening, retune: bool) -> tuple[Scores, Scores]:
        """Raw scores and probabilities of all records, from the winner refitted on all screened."""
        labels = screening.labels
        held_out = np.zeros(len(labels))
        # With a single include or exclude, there is nothing to hold out.
        if np.bincount(labels).min() > 1:
            folds = _folds(labels)
            thinning = 1 << ((len(labels) - 1) // CONTEST_RECORDS).bit_length()
            scores = (
                self._contest(screening, _folds(labels, thinning), thinning) if retune else None
            )
            if scores is None or thinning > 1:
                scores = list(self._held_out(self.winner, screening, folds, 1))
            held_out[np.concatenate(folds)] = np.concatenate(scores)
        raw = self.refit(screening)
        return raw, calibrated(raw, held_out, labels)

    def refit(self, screening: SimulatedScreening) -> Scores:
        """Raw scores of all records, from the winner fitted on all screened records."""
        positions, everything = np.arange(screening.n_seen), np.arange(len(screening.corpus))
        return self._score(self.winner, screening, positions, everything, "all")

    def _contest(
        self, screening: SimulatedScreening, folds: list[Rows], thinning: int
    ) -> list[Scores]:
        """Replace the winner if a rival beats it; return the winner's held-out scores."""
        metric = METRICS[self.metric]
        truths = [screening.labels[fold] == 1 for fold in folds]
        scores = list(self._held_out(self.winner, screening, folds, thinning))
        standard = list(map(metric, truths, scores))
        family, best_lead = self.winner.model, 0.0
        for name, model in self.models.items():
            margin = 0 if name == family else self.margin
            for _ in range(self.trials or 1):
                trial = self.studies[name].ask() if self.trials else None
                rival = Candidate(
                    name, {**model.defaults, **(model.suggest(trial) if trial else {})}
                )
                own, leads = [], []
                for i, fold_scores in enumerate(self._held_out(rival, screening, folds, thinning)):
                    own.append(fold_scores)
                    leads.append(metric(truths[i], fold_scores) - standard[i])
                    if leads[-1] <= margin:
                        break
                # A lead, unlike the metric itself, can be compared from round to round.
                lead = float(np.mean(leads))
                if trial:
                    self.studies[name].tell(trial, lead)
                if min(leads) > margin and lead > best_lead:
                    self.winner, scores, best_lead = rival, own, lead
        return scores

    def _held_out(
        self, candidate: Candidate, screening: SimulatedScreening, folds: list[Rows], thinning: int
    ) -> Iterator[Scores]:
        for number, fold in enumerate(folds):
            rest = np.sort(np.concatenate(folds[:number] + folds[number + 1 :]))
            yield self._score(
                candidate, screening, rest, screening.order[fold], (number, thinning > 1)
            )

    def _score(
        self,
        candidate: Candidate,
        screening: SimulatedScreening,
        positions: Rows,
        test: Rows,
        task_name: Hashable,
    ) -> Scores:
        train, labels = screening.order[positions], screening.labels[positions]
        memory = self.memory[candidate.model, task_name]
        task = Task(screening.corpus, train, labels, test, self.seed, memory)
        return self.models[candidate.model].score(task, candidate.params)


def _folds(labels: np.ndarray, thinning: int = 1) -> list[Rows]:
    """Deal each class out in turn: stratified, and a record stays in its fold as more arrive.

    Only one exclude in `thinning` is dealt.
    """
    count = min(FOLDS, np.bincount(labels).min())
    deal, turn = np.divmod(np.where(labels, np.cumsum(labels), np.cumsum(1 - labels)), count)
    kept = (labels == 1) | (deal <= 1) | (deal % thinning == 0)
    return [np.flatnonzero(kept & (turn == fold)) for fold in range(count)]


def _study(seed: int) -> "Study":
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
