from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...stopping import Parameter, RecallTarget
from ...stopping.statistics.urns import fewest_missing, p_values
from ..screening import SimulatedScreening
from .autotar import AutoTar


@dataclass
class CmhHybrid(AutoTar):
    """As autotar until CMH finds the target likely met, and at random from there on."""

    name = "cmh-hybrid"

    recall_target: RecallTarget = 0.95
    switch_below: Annotated[float, Parameter("p-value that ends ranking", above=0, below=1)] = 0.5

    def step(self, screening: SimulatedScreening) -> None:
        positions = np.flatnonzero(screening.labels) + 1
        for record in screening.ranked(self.train(screening))[: next(self.batches)]:
            if screening.screen(record):
                positions = np.append(positions, screening.n_seen)
            missing = fewest_missing(len(positions), self.recall_target)
            [p] = p_values(positions, len(screening.corpus), [screening.n_seen], [missing])
            if p < self.switch_below:
                screening.screen_all(screening.sample(), at_random=True)
                return
