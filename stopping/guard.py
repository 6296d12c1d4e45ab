"""The grounds on which a rule's "stop" may be believed.

Stopping rules lean on the ranking. On a random order that is checked again and again, CMH misses
its target far more often than its confidence suggests. Known includes that were entered first make
such an order look ranked, so a ground must hold wherever the real screening may have begun.
"""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from .so_far import INCLUDE, UNRESOLVED, ScreeningSoFar
from .statistics.confidence_sequence import most_includes
from .statistics.counts import reaches
from .statistics.lift import log_evidence_of_lift

Ground = Literal["certain", "lift", "bound"]

MOST_WRONG_STOPS = 0.05
MOST_UNMARKED_PRIORS = 50
_FEWEST_FOR_LIFT = 10
_FEWEST_TO_LEAN_ON = 20


class Beginning(NamedTuple):
    """The real screening may have begun after `n_before` records, and found `n_found` includes."""

    n_before: int
    n_found: int


def is_certain(screening: ScreeningSoFar, target: float) -> bool:
    """The target is met even if every record without a decision is an include."""
    if screening.n_unresolved and not screening.n_unscreened:
        return False  # there is nothing to stop, and only decisions to make
    n_open = screening.n_unscreened + screening.n_unresolved
    return bool(reaches(screening.n_included, target, screening.n_included + n_open))


def ground(screening: ScreeningSoFar, target: float, confidence: float) -> Ground | None:
    """A ground that holds however the unresolved records turn out, if there is one."""
    if is_certain(screening, target):
        return "certain"
    if screening.is_arbitrary or not screening.n_unscreened:
        return None
    weakest: Ground = "lift"
    for beginning in reversed(_beginnings(screening)):  # the latest is the likeliest to fail
        if not _has_lift(screening, beginning.n_before, confidence):
            if not _is_bounded(screening, beginning, target, confidence):
                return None
            weakest = "bound"
    return weakest


def shows_lift(screening: ScreeningSoFar, confidence: float) -> bool:
    return not screening.is_arbitrary and all(
        _has_lift(screening, n_before, confidence) for n_before, _ in _beginnings(screening)
    )


def _beginnings(screening: ScreeningSoFar) -> list[Beginning]:
    """Unmarked priors are an unbroken run of includes, or are mixed with as many known excludes.

    A mixed opening is also what a good ranking gives, so its includes still count as found, and it
    is passed over if too few includes follow it to show lift. See `is_too_close`.
    """
    skipped, n_found = screening.added_after, screening.n_included
    beginnings = [Beginning(skipped, n_found)]
    if screening.priors_are_known:
        return beginnings
    positions = screening.suspects_after(skipped)
    n_unbroken = int(np.count_nonzero(positions == np.arange(1, len(positions) + 1)))
    for count in sorted({*range(1, min(len(positions), MOST_UNMARKED_PRIORS) + 1), n_unbroken}):
        if count <= n_unbroken:
            n_known = np.count_nonzero(screening.marks[skipped : skipped + count] == INCLUDE)
            beginnings.append(Beginning(skipped + count, n_found - int(n_known)))
        elif len(positions) - count >= _FEWEST_FOR_LIFT and _may_be_priors(screening, count):
            beginnings.append(Beginning(skipped + int(positions[count - 1]), n_found))
    return list(dict.fromkeys(beginnings))


def _may_be_priors(screening: ScreeningSoFar, count: int) -> bool:
    """Whether the first so many includes are at least half of the records up to them, or tie."""
    skipped = screening.added_after
    end = screening.suspects_after(skipped)[count - 1]
    return bool(end <= max(2 * count, screening.n_tied_first - skipped))


def is_too_close(screening: ScreeningSoFar, p_value: float, confidence: float) -> bool:
    """Whether CMH's consent is too narrow for a screening whose includes may nearly all be priors.

    Too few follow the opening to show lift. If they come in random order, CMH's repeated looks were
    measured to multiply its risk by up to 2.6, so it gets a quarter of the risk.
    """
    if screening.priors_are_known or p_value < _risk(confidence) / 2:
        return False
    n_suspects = len(screening.suspects_after(screening.added_after))
    fewest = max(_FEWEST_TO_LEAN_ON, n_suspects - _FEWEST_FOR_LIFT + 1)
    counts = range(fewest, min(n_suspects, MOST_UNMARKED_PRIORS) + 1)
    return any(_may_be_priors(screening, count) for count in counts)


@lru_cache(maxsize=256)  # a search for the highest recall asks again and again
def _has_lift(screening: ScreeningSoFar, n_before: int, confidence: float) -> bool:
    marks, positions = screening.marks[n_before:], screening.suspects_after(n_before)
    # An unplaced record that turns out to be an exclude may have come before all includes.
    unplaced = screening.marks[screening.n_screened - screening.n_unplaced :]
    latest = np.minimum(positions + np.count_nonzero(unplaced == UNRESOLVED), len(marks))
    is_sure, needed = marks[positions - 1] == INCLUDE, -math.log(_risk(confidence))
    # Many unresolved records usually fail on a few of their resolutions, which is quicker to see.
    strides = sorted({1 + screening.n_unresolved // 64, 1}, reverse=True)
    return all(
        log_evidence_of_lift(latest, is_sure, len(marks), each) >= needed for each in strides
    )


def _is_bounded(
    screening: ScreeningSoFar, beginning: Beginning, target: float, confidence: float
) -> bool:
    """Whether the records since the beginning, taken as a random sample, rule out a miss."""
    n_before, n_found = beginning
    n_suspects = len(screening.suspects_after(n_before))
    n_pool, n_sampled = screening.n_total - n_before, screening.n_screened - n_before
    n_left = most_includes(n_pool, n_sampled, n_suspects, 1 - _risk(confidence)) - n_suspects
    return n_found > 0 and bool(reaches(n_found, target, n_found + n_left + screening.n_unresolved))


def _risk(confidence: float) -> float:
    """The test of lift and the bound can each be wrong, so each gets half."""
    return min(1 - confidence, MOST_WRONG_STOPS) / 2
