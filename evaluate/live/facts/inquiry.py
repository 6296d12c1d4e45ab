"""What is known so far about a screening, and what is still to be asked."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....data.errors import InputError
from ....data.readers import ReadOptions, Records, columns
from ....data.readers.remarks import Remarks
from ....data.readers.source import MAX_RECORDS
from ....stopping.checks import Bools, Floats, Ints, count
from ....stopping.so_far import EXCLUDE, INCLUDE, UNRESOLVED
from . import words

UNSCREENED = -1
MARKS = {"exclude": EXCLUDE, "maybe": UNRESOLVED, "conflict": UNRESOLVED, "include": INCLUDE}


@dataclass(frozen=True)
class Stated:
    """What the user says of the screening. `check` explains each."""

    total: int | None = None
    screened: int | None = None
    added_after: int | None = None
    n_priors: int = 0
    n_votes: int | None = None
    n_random: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                if isinstance(value, Real) and float(value) > MAX_RECORDS:
                    raise InputError(f"{name} is above the limit of {MAX_RECORDS:,} records.")
                object.__setattr__(self, name, count(name, value, MAX_RECORDS))


@dataclass(eq=False)
class Inquiry:
    """The arrays have an entry for each row of the file.

    - `marks`: as in `ScreeningSoFar`, or `UNSCREENED`
    - `when`: the time or position; NaN if there is none
    - `is_record`: false for a footer, and for a row that was merged into another
    - `was_undone`: an exclude that nobody read, which now counts as unscreened
    - `n_absent`: the records of the pool that the file lacks
    - `questions`: about the pool and who was screened; any of them bars STOP
    - `order_questions`: bar any STOP that depends on the order
    - `order_problem`: there is no order to go by, even for CONTINUE
    - `sheets_of_additions`: other sheets, with only records that this one lacks
    - `other_orders`: further values of `when` that the file supports
    """

    records: Records
    options: ReadOptions
    stated: Stated
    remarks: Remarks
    marks: NDArray[np.int8]
    when: Floats
    n_votes: Floats
    is_record: Bools
    is_prior: Bools
    was_undone: Bools
    n_absent: int = 0
    n_duplicates: int = 0
    added_after: int = 0
    has_clock_times: bool = False
    is_arbitrary: bool = False
    questions: list[str] = field(default_factory=list)
    order_questions: list[str] = field(default_factory=list)
    order_problem: str = ""
    sheets_of_additions: list[str] = field(default_factory=list)
    other_orders: list[Floats] = field(default_factory=list)

    @classmethod
    def of(cls, records: Records, options: ReadOptions, stated: Stated) -> Self:
        frame = records.frame
        marks = frame["decision"].replace_strict(MARKS, default=UNSCREENED, return_dtype=pl.Int8)
        return cls(
            records,
            options,
            stated,
            Remarks(list(records.notes), records.all_warnings()),
            marks.fill_null(UNSCREENED).to_numpy(writable=True),
            floats(frame["position"]),
            floats(frame["n_votes"]),
            is_record=np.ones(frame.height, bool),
            is_prior=flags(frame["prior"]) & flags(frame["decision"].is_not_null()),
            was_undone=np.zeros(frame.height, bool),
        )

    @property
    def is_hand_kept(self) -> bool:
        return not self.records.tool.records_decisions

    @property
    def has_tools_order(self) -> bool:
        """Whether the order is the one that a tool recorded, and not one that the user chose."""
        return not self.is_hand_kept and not self.options.order

    @property
    def in_pool(self) -> Bools:
        return self.is_record & ~self.is_prior

    @property
    def is_screened(self) -> Bools:
        return self.in_pool & (self.marks != UNSCREENED)

    @property
    def is_unscreened(self) -> Bools:
        return self.in_pool & (self.marks == UNSCREENED)

    @property
    def is_placed(self) -> Bools:
        return self.is_screened & ~np.isnan(self.when)

    @property
    def is_unranked(self) -> Bools:
        """Records that the screening tool has not offered, and never will."""
        return flags(self.records.frame["is_added"]) | flags(self.records.frame["is_unshown"])

    @property
    def n_unresolved(self) -> int:
        return int(np.sum(self.having(UNRESOLVED)))

    def having(self, mark: int) -> Bools:
        return self.in_pool & (self.marks == mark)

    def in_order(self, chosen: Bools, when: Floats | None = None) -> Ints:
        """The chosen rows in their worst order.

        Includes come last in a tie. Without a time, an exclude comes first of all, and anything
        else last of all.
        """
        rows = np.flatnonzero(chosen)
        times, marks = (self.when if when is None else when)[rows], self.marks[rows]
        worst = np.where(marks == EXCLUDE, -np.inf, np.inf)
        return rows[np.lexsort((marks, np.where(np.isnan(times), worst, times)))]

    def warn(self, warning: str) -> None:
        self.remarks.warnings.append(warning)

    @cached_property
    def titles(self) -> pl.Series:
        """The titles or, if their column is not known, the column with the most text."""
        if (titles := self.records.frame["title"]).count():
            return titles
        return max(self.records.table, key=lambda column: column.str.len_bytes().sum())

    @cached_property
    def other_columns(self) -> list[pl.Series]:
        """The columns that may say something about the screening, rather than about the studies."""
        table, options = self.records.table, self.options
        texts = (*columns.ID, *columns.TITLE, *columns.ABSTRACT, *columns.DOI, *columns.PMID)
        taken = {*columns.matching(table, (*texts, *columns.PRIOR, *options.named_columns))}
        taken |= {*self.records.label_columns, self.records.order.column}
        return [
            column
            for column in table
            if column.name not in taken and column.count()
            if not words.is_citation(column.name) and not _is_prose(column)
        ]


def _is_prose(column: pl.Series) -> bool:
    """Titles or abstracts under another name: most rows have several words of their own."""
    texts = column.head(1000)
    return 2 * texts.filter(texts.str.contains(r"\p{L}+\W+\p{L}+\W+\p{L}")).n_unique() > len(texts)


def flags(column: pl.Series) -> Bools:
    return column.fill_null(False).to_numpy(writable=True)


def floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64, strict=False).to_numpy(writable=True)


def kinds_of(column: pl.Series) -> Ints:
    """A number from 1 for each distinct value, whatever its letter case, and 0 for a blank."""
    return column.str.to_lowercase().rank("dense").fill_null(0).to_numpy().astype(np.int64)


def share(values: NDArray[Any]) -> float:
    """The share that is true, and 0 of nothing."""
    return float(values.mean()) if len(values) else 0.0


def runs(values: NDArray[Any]) -> tuple[Ints, Ints]:
    """The start and the length of each run of equal values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))[: len(values)]
    return starts, np.diff(starts, append=len(values))
