from dataclasses import dataclass

import numpy as np

from ...stopping.designs import draw_chances
from ..screening import SimulatedScreening
from .autotar import AutoTar


@dataclass
class AutoStop(AutoTar):
    """Draws with replacement from all records, the top ranks likelier (Li and Kanoulas 2020).

    The last record takes about N^2 draws to turn up, so a round's draws are counted, not listed.
    """

    name = "autostop"

    def start(self, screening: SimulatedScreening) -> None:
        super().start(screening)
        self.drawn = np.zeros(len(screening.corpus), bool)

    def step(self, screening: SimulatedScreening) -> None:
        size = next(self.batches)
        times = screening.rng.multinomial(size, draw_chances(self.train(screening, draws=size)))
        # Repeats of an exclude change no estimate.
        kept = ~self.drawn
        kept[screening.order[screening.labels == 1]] = True
        picked = np.flatnonzero(kept & (times > 0))
        # In order of first appearance, had the draws been made one by one.
        first_at = screening.rng.exponential(1 / times[picked])
        for record in picked[np.argsort(first_at)]:
            screening.screen(record)
            screening.add_draw(record, weight=float(times[record]))
        self.drawn[picked] = True
