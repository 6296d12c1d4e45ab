from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import expit

from ...stopping import Parameter
from ..models.model import Rows, Scores
from ..models.word_logistic import WordLogistic
from ..screening import SimulatedScreening
from ..selection import Selection
from .protocol import Models
from .start import KnownStart

Batch = Annotated[int, Parameter("records between retrainings", at_least=1)]


@dataclass
class Cal(KnownStart):
    """Continuous active learning: retrain, then screen the top batch (Molinari and Esuli).

    Named `models` replace the paper's logistic regression; they keep their default parameters.
    """

    name = "cal"

    batch: Batch = 100
    models: Models = ()

    def start(self, screening: SimulatedScreening) -> None:
        super().start(screening)
        self.plain = WordLogistic(len(screening.corpus), terms=0)
        self.use(self.models, screening)

    def use(self, models: Models, screening: SimulatedScreening) -> None:
        self.selection = None
        if models:
            seed = int(screening.rng.integers(2**30))
            self.selection = Selection(models, "auc", trials=0, margin=0.01, seed=seed)
        self.next_snapshot = 0

    def step(self, screening: SimulatedScreening) -> None:
        screening.screen_all(self.pick(screening, self.train(screening)))

    def pick(self, screening: SimulatedScreening, raw: Scores) -> Rows:
        return screening.ranked(raw)[: self.batch]

    def train(self, screening: SimulatedScreening) -> Scores:
        """Raw scores of all records. Of many small rounds, only some leave a snapshot."""
        n_seen, corpus, labels = screening.n_seen, screening.corpus, screening.labels
        if keep := n_seen >= self.next_snapshot:
            self.next_snapshot = n_seen + min(n_seen // 10, max(25, len(corpus) // 500))
        if self.selection is None or labels.all():
            raw = self.plain.log_odds(corpus, screening.order, labels)
            if keep:
                screening.add_round(self.plain.name, self.plain.params, expit(raw))
            return raw
        selection = self.selection
        if keep:
            raw, probabilities = selection.train(screening, retune=len(selection.models) > 1)
            screening.add_round(selection.winner.model, selection.winner.params, probabilities)
            return raw
        # Held-out scores serve only a snapshot's calibration and the choice of model.
        return selection.refit(screening)


@dataclass
class Uncertainty(Cal):
    """As cal, but each batch holds the records that the model is least sure of."""

    name = "uncertainty"

    def pick(self, screening: SimulatedScreening, raw: Scores) -> Rows:
        return super().pick(screening, -np.abs(raw))
