from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...stopping import Parameter
from ..models.word_logistic import WordLogistic
from ..screening import SimulatedScreening
from .learner import Learner
from .start import KnownExcludes, KnownStart

Terms = Annotated[int, Parameter("most frequent words to use; 0 for all", at_least=0)]
FirstBatch = Annotated[int, Parameter("size of the first batch", at_least=1)]

PRESUMED_EXCLUDES = 100


class GrowingBatch:
    """Batch sizes that grow by a tenth, rounded up."""

    def __init__(self, first: int) -> None:
        self._size = first

    def __next__(self) -> int:
        size = self._size
        self._size += -(-size // 10)
        return size


@dataclass
class AutoTar(KnownStart):
    """Growing batches, with random records as temporary excludes (Cormack and Grossman 2015)."""

    name = "autotar"

    known_excludes: KnownExcludes = 0
    first_batch: FirstBatch = 1
    terms: Terms = 3000

    def start(self, screening: SimulatedScreening) -> None:
        super().start(screening)
        self.learner = Learner("logistic", WordLogistic(), {"terms": self.terms})
        self.batches = GrowingBatch(self.first_batch)

    def step(self, screening: SimulatedScreening) -> None:
        screening.screen_all(screening.ranked(self.train(screening))[: next(self.batches)])

    def train(self, screening: SimulatedScreening, **params: Any) -> NDArray[np.float32]:
        """Start a round; return the probabilities exactly as they are stored, with `params`."""
        presumed = screening.sample()[:PRESUMED_EXCLUDES]
        train = np.append(screening.order, presumed)
        labels = np.pad(screening.labels, (0, len(presumed)))
        probabilities = expit(self.learner.scores(screening.corpus, train, labels))
        screening.add_round(self.learner.name, self.learner.params | params, probabilities)
        return probabilities
