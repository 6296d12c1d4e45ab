import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...stopping import Parameter
from ..screening import SimulatedScreening
from .autotar import AutoTar


@dataclass
class ScalableCal(AutoTar):
    """Screens a random part of each growing batch, then the rest by the final model (S-CAL).

    A recall target only sets how far down the final ranking to go, so one trace serves them all.
    """

    name = "scal"

    pool_share: Annotated[float, Parameter("share to draw batches from", above=0, at_most=1)] = 1
    subsample: Annotated[int, Parameter("records screened from a batch", at_least=1)] = 30

    def start(self, screening: SimulatedScreening) -> None:
        super().start(screening)
        unseen = screening.sample()
        self.pool = unseen[: math.ceil(self.pool_share * len(unseen))]

    def step(self, screening: SimulatedScreening) -> None:
        scores = self.train(screening)
        if not len(self.pool):
            screening.screen_all(screening.ranked(scores))
            return
        ranked = self.pool[np.argsort(-scores[self.pool], kind="stable")]
        batch, self.pool = np.split(ranked, [next(self.batches)])
        sample = screening.rng.permutation(batch)[: self.subsample]
        for record in sample:
            screening.screen(record)
            screening.add_draw(record, weight=len(batch) / len(sample))
