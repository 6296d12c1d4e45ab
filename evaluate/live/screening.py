"""A screening so far, in the order that is least favourable to stopping."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...stopping.history import Ints

# Sorting by these puts tied records in their worst order.
EXCLUDE, UNRESOLVED, INCLUDE = 0, 1, 2


@dataclass(frozen=True, eq=False)
class ScreeningSoFar:
    """`marks` has one entry for each screened record. Priors are left out, also of `n_total`.

    - `n_random`: the length of the random start, if known
    - `is_assumed`: some of the order is unknown, so the worst was taken
    - `n_unplaced`: the last so many records are suspects that could have been screened at any time
    - `is_arbitrary`: the order is unknown or known to be neither ranked nor random
    """

    marks: NDArray[np.int8]
    n_total: int
    n_random: int | None = None
    is_assumed: bool = False
    n_unplaced: int = 0
    is_arbitrary: bool = False

    @property
    def n_screened(self) -> int:
        return len(self.marks)

    @property
    def n_unscreened(self) -> int:
        return self.n_total - self.n_screened

    @cached_property
    def suspects(self) -> Ints:
        """The positions, from 1, of all records that are or may be includes."""
        return np.flatnonzero(self.marks) + 1

    @cached_property
    def n_included(self) -> int:
        return int(np.sum(self.marks == INCLUDE))

    @property
    def n_unresolved(self) -> int:
        return len(self.suspects) - self.n_included

    @property
    def run(self) -> int:
        """The number of excludes in a row at the end."""
        return self.n_screened - int(self.suspects.max(initial=0))

    @property
    def is_exact(self) -> bool:
        """Whether the label at every position is known."""
        return not self.is_assumed and not self.n_unresolved

    def resolutions(self) -> Iterator[Ints]:
        """For each number of includes that there may be, the latest positions they may have."""
        is_sure = self.marks[self.suspects - 1] == INCLUDE
        # An unplaced record that turns out to be an exclude may have come before all includes.
        delay = np.sum(self.marks[self.n_screened - self.n_unplaced :] == UNRESOLVED)
        for first_included in (*self.suspects[~is_sure], self.n_screened + 1):
            positions = self.suspects[is_sure | (self.suspects >= first_included)]
            last_possible = np.arange(self.n_screened - len(positions), self.n_screened) + 1
            yield np.minimum(positions + delay, last_possible)

    def followed_by_excludes(self, n_more: int) -> Self:
        placed, unplaced = np.split(self.marks, [self.n_screened - self.n_unplaced])
        run = np.full(min(n_more, self.n_unscreened), EXCLUDE, np.int8)
        return replace(self, marks=np.concatenate((placed, run, unplaced)))
