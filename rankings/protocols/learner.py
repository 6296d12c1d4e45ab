"""One model with fixed parameters, as the published protocols use."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..corpus import Corpus
from ..models import Model, Task
from ..models.model import Rows, Scores


@dataclass
class Learner:
    """`name` and `params` are what a trace stores for each of its rounds."""

    name: str
    model: Model
    params: dict[str, Any]
    memory: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.params = {**self.model.defaults, **self.params}

    def scores(
        self, corpus: Corpus, train: Rows, labels: NDArray[np.int8], seed: int = 0
    ) -> Scores:
        """Refit, and score every record. A record counts as often as it occurs in `train`."""
        task = Task(corpus, train, labels, np.arange(len(corpus)), seed, self.memory)
        return self.model.score(task, self.params)
