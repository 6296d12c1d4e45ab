"""The grounds on which a rule's "stop" may be believed.

Stopping rules lean on the ranking. On a random order that is checked again and again, CMH misses
its target far more often than its confidence suggests.
"""

import math
from functools import lru_cache
from typing import Literal

from ...stopping.statistics.confidence_sequence import most_includes
from ...stopping.statistics.counts import reaches
from .lift import log_evidence_of_lift
from .screening import ScreeningSoFar

Ground = Literal["certain", "lift", "bound"]

MOST_WRONG_STOPS = 0.05


def is_certain(screening: ScreeningSoFar, target: float) -> bool:
    """The target is met even if every unscreened record is an include."""
    found = screening.n_included
    return bool(reaches(found, target, found + screening.n_unscreened))


def ground(screening: ScreeningSoFar, target: float, confidence: float) -> Ground | None:
    """A ground that holds however the unresolved records turn out, if there is one."""
    if is_certain(screening, target):
        return "certain"
    if screening.is_arbitrary:
        return None
    if shows_lift(screening, confidence):
        return "lift"
    n_total, n, level = screening.n_total, screening.n_screened, 1 - _risk(confidence)
    is_bounded = all(
        found and reaches(found, target, most_includes(n_total, n, found, level))
        for found in range(screening.n_included, len(screening.suspects) + 1)
    )
    return "bound" if is_bounded else None


@lru_cache(maxsize=4)  # a search for the highest recall asks again and again
def shows_lift(screening: ScreeningSoFar, confidence: float) -> bool:
    return not screening.is_arbitrary and all(
        log_evidence_of_lift(positions, screening.n_screened) >= -math.log(_risk(confidence))
        for positions in screening.resolutions()
    )


def _risk(confidence: float) -> float:
    """The test of lift and the bound can each be wrong, so each gets half."""
    return min(1 - confidence, MOST_WRONG_STOPS) / 2
