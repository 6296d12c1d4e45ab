"""Screeners' decisions, and what they amount to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .plan import ScreeningPlan

NAMELESS = ""
DEFINITE = ("include", "exclude")


class Vote(NamedTuple):
    """One screener's decision on one record, with the file that brought it."""

    row: int
    screener: str
    decision: str
    note: str | None
    file: str
    digest: str
    saved_ns: int
    n_in_file: int
    recorded_at: str


@dataclass(frozen=True)
class Agreement:
    """Between the independent decisions of each record's two screeners.

    `kappa` is Cohen's, and None where only one kind of decision was ever made.
    """

    n_pairs: int
    share: float | None
    kappa: float | None


def standing(votes: Iterable[Vote]) -> dict[str, Vote]:
    """Each screener's latest vote on a record, in the order in which they first voted.

    A vote without a name may be anyone's, so it replaces the others, and any other replaces it.
    """
    latest: dict[str, Vote] = {}
    for vote in votes:
        if vote.screener == NAMELESS or NAMELESS in latest:
            latest = {}
        latest[vote.screener] = vote
    return latest


def outcome(votes: Iterable[Vote], plan: ScreeningPlan) -> str | None:
    """Include, exclude, maybe or conflict; None while the record waits for a screener."""
    decisions = [vote.decision for vote in standing(votes).values()]
    if len(decisions) < plan.n_screeners:
        return None
    pair, later = set(decisions[:2]), decisions[2:]
    if len(pair) == 1 and decisions[0] in DEFINITE:
        return decisions[0]
    if later:
        return later[-1]
    if len(pair) == 1:
        return "maybe"
    return "include" if plan.either_includes and "include" in pair else "conflict"


def agreement(ballots: Iterable[Sequence[Vote]]) -> Agreement:
    """Votes count as they stood when the second came. Later ones may follow a discussion."""
    pairs = []
    for votes in ballots:
        first: dict[str, str] = {}
        for vote in votes:
            if vote.screener != NAMELESS and len(first) < 2:
                first[vote.screener] = vote.decision
        if len(first) == 2:
            pairs.append([first[name] for name in sorted(first)])
    if not pairs:
        return Agreement(0, None, None)
    observed = sum(one == other for one, other in pairs) / len(pairs)
    ones, others = (Counter(decisions) for decisions in zip(*pairs, strict=True))
    by_chance = sum(ones[decision] * others[decision] for decision in ones) / len(pairs) ** 2
    kappa = (observed - by_chance) / (1 - by_chance) if by_chance < 1 else None
    return Agreement(len(pairs), observed, kappa)
