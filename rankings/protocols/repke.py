from dataclasses import dataclass
from typing import Annotated

from ...data.errors import InputError
from ...stopping import Parameter
from ..metrics import METRICS
from ..screening import SimulatedScreening
from ..selection import Selection
from .protocol import Models, Protocol


@dataclass
class Repke(Protocol):
    """A random start, then adaptive batches ranked by each round's best model (PMC12825451)."""

    name = "repke"

    initial: Annotated[int, Parameter("records in the random start", at_least=0)] = 500
    min_batch: Annotated[int, Parameter("smallest batch, and the first cap", at_least=1)] = 25
    max_batch: Annotated[int, Parameter("largest cap on a batch", at_least=1)] = 200
    batch_growth: Annotated[float, Parameter("the cap's growth each round", at_least=0)] = 0.1
    batch_includes: Annotated[int, Parameter("includes that end a batch early", at_least=0)] = 2
    models: Models = ("lightgbm", "logistic", "sgd", "svm")
    metric: Annotated[str, Parameter("what selects a model", choices=tuple(METRICS))] = "auc"
    trials: Annotated[int, Parameter("Optuna trials for each model; 0 is untuned", at_least=0)] = 1
    margin: Annotated[float, Parameter("lead that replaces a model", at_least=0, at_most=1)] = 0.01
    retune_every: Annotated[int, Parameter("rounds that a model is kept for", at_least=1)] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_batch > self.max_batch:
            raise InputError(f"min_batch ({self.min_batch}) exceeds max_batch ({self.max_batch}).")

    def start(self, screening: SimulatedScreening) -> None:
        screening.random_start(self.initial)
        seed = int(screening.rng.integers(2**30))
        self.selection = Selection(self.models, self.metric, self.trials, self.margin, seed)
        self.cap = float(self.min_batch)

    def step(self, screening: SimulatedScreening) -> None:
        retune = screening.n_rounds % self.retune_every == 0
        raw, probabilities = self.selection.train(screening, retune)
        winner = self.selection.winner
        screening.add_round(winner.model, winner.params, probabilities)
        includes = 0
        for size, record in enumerate(screening.ranked(raw)[: int(self.cap)], start=1):
            includes += screening.screen(record)
            if size >= self.min_batch and includes >= self.batch_includes:
                break
        self.cap = min(self.cap * (1 + self.batch_growth), self.max_batch)
