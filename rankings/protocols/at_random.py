from dataclasses import dataclass

from ..screening import SimulatedScreening
from .protocol import Protocol


@dataclass
class AtRandom(Protocol):
    """Every record in random order, with no model: the baseline."""

    name = "random"

    def start(self, screening: SimulatedScreening) -> None:
        pass

    def step(self, screening: SimulatedScreening) -> None:
        screening.screen_all(screening.unseen, at_random=True)
