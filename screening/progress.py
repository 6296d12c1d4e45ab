"""Where a screening stands: what was handed out, and what came back."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from .database import Database, values
from .plan import ScreeningPlan
from .votes import NAMELESS, Vote, outcome, standing


@dataclass(frozen=True)
class Progress:
    """Records are known by their rows in the pool.

    - `handed`: the batch of each record that was handed out, in the order of handing out
    - `ballots`: all votes ever cast on a record, oldest first
    - `n_before_addition`: how many had been handed out when the pool last grew
    """

    plan: ScreeningPlan
    n_records: int
    priors: list[int]
    handed: dict[int, int]
    ballots: dict[int, list[Vote]]
    n_before_addition: int

    @classmethod
    def read(cls, db: Database) -> Self:
        ballots = defaultdict(list)
        for _, *fields in db.execute("SELECT * FROM votes ORDER BY vote"):
            vote = Vote(*fields)
            ballots[vote.row].append(vote)
        [n_records] = values(db, "SELECT count(*) FROM records")
        [n_before_addition] = values(
            db,
            "SELECT coalesce(max(n_handed), 0) FROM sources WHERE source IN "
            "(SELECT source FROM records WHERE row NOT IN priors)",
        )
        return cls(
            ScreeningPlan.read(db),
            n_records,
            values(db, "SELECT row FROM priors ORDER BY row"),
            dict(db.execute("SELECT row, batch FROM handed ORDER BY position")),
            dict(ballots),
            n_before_addition,
        )

    @cached_property
    def outcomes(self) -> dict[int, str]:
        """Of every record that has all its votes. A prior needs only one."""
        decided = {row: outcome(votes, self.plan) for row, votes in self.ballots.items()}
        decided |= {row: self.ballots[row][-1].decision for row in self.priors}
        return {row: decision for row, decision in decided.items() if decision}

    @cached_property
    def screeners(self) -> list[str]:
        names = {vote.screener for votes in self.ballots.values() for vote in votes}
        return sorted(names - {NAMELESS})

    @property
    def n_batches(self) -> int:
        return max(self.handed.values(), default=0)

    @property
    def n_left(self) -> int:
        """The number of records that have yet to be handed out."""
        return self.n_records - len(self.priors) - len(self.handed)

    @cached_property
    def reached(self) -> list[int]:
        """The records handed out, up to the last one that anyone has voted on."""
        rows = list(self.handed)
        while rows and rows[-1] not in self.ballots:
            rows.pop()
        return rows

    def standing(self, row: int) -> dict[str, Vote]:
        return standing(self.ballots.get(row, ()))

    def waiting(self, screener: str | None = None) -> list[int]:
        """The records that were handed out and still need a vote, or this screener's vote."""
        undecided = (row for row in self.handed if row not in self.outcomes)
        return [row for row in undecided if screener not in self.standing(row)]

    def count(self, decision: str) -> int:
        """How many of the records handed out have this outcome."""
        return sum(self.outcomes.get(row) == decision for row in self.handed)
