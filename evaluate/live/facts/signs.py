"""Signs, in a hand-kept sheet's other columns, that a row is not what its decision says."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ....data.readers import columns
from ....data.readers.codes import USUAL, spelling
from ....stopping.checks import Bools, Ints
from ....stopping.so_far import EXCLUDE, INCLUDE
from . import words
from .inquiry import Inquiry, flags, kinds_of, share

_MOST_CODES = 12
_FEWEST_READ = 20
_LONGEST_NOTE = 200
_NOTHING = ["na", "n/a", "#n/a", "nan", "null", "none", "-"]


def signs_of_screening(inquiry: Inquiry) -> Iterator[tuple[str, Bools]]:
    """For each column, the rows without a decision that someone has worked on, and the excludes
    that it takes for includes."""
    is_blank = inquiry.is_unscreened & ~inquiry.was_undone
    for name in inquiry.records.label_columns:
        yield name, is_blank & _has_second_kind_of_blank(inquiry.records.table[name], is_blank)
    for column in inquiry.other_columns:
        if columns.PREDICTION.search(column.name):
            continue
        column = column.str.to_lowercase().replace(_NOTHING, None)
        kinds, is_sign = kinds_of(column), np.zeros(len(column), bool)
        if is_blank.any():
            is_sign = _is_filled_by_screening(kinds > 0, inquiry) | _says_waiting(column, is_blank)
        if kinds.max() <= _MOST_CODES and not words.ADDITION.search(column.name):
            is_sign |= _has_left_idle_state(kinds, inquiry)
            is_like_include = _is_like_include(kinds, inquiry)
            is_sign |= is_like_include
            is_vote = _says(column, "include") | _says(column, "maybe")
            if (
                share(is_vote[inquiry.having(INCLUDE)])
                > 0.5
                > share(is_vote[inquiry.having(EXCLUDE)])
            ):
                yield column.name, is_like_include & is_vote & inquiry.having(EXCLUDE)
        yield column.name, is_sign & is_blank


def signs_of_no_reading(inquiry: Inquiry) -> Iterator[tuple[str, Bools]]:
    """For each column, the excludes that it puts down to a machine or a default."""
    for column in inquiry.other_columns:
        is_short = column.str.len_chars() < _LONGEST_NOTE
        is_unread = flags(is_short & column.str.contains(words.UNREAD))
        if share(is_unread[inquiry.having(INCLUDE)]) < 0.5:
            yield column.name, is_unread & inquiry.having(EXCLUDE)


def signs_of_default(inquiry: Inquiry) -> Iterator[tuple[str, Bools]]:
    """For each column, the excludes that are as blank or idle in it as the unscreened records,
    though nothing up to the last include is."""
    rows = inquiry.in_order(inquiry.is_placed)
    read = rows[: np.flatnonzero(inquiry.marks[rows]).max(initial=0) + 1]
    for column in inquiry.other_columns if len(read) >= _FEWEST_READ else ():
        if words.ADDITION.search(column.name) or words.BATCH.search(column.name):
            continue
        kinds = kinds_of(column)
        is_idle = kinds == np.bincount(kinds[inquiry.is_unscreened], minlength=1).argmax()
        if not is_idle[read].any() and share(is_idle[inquiry.is_unscreened]) > 0.9:
            yield column.name, is_idle
        elif kinds[read].all():
            yield column.name, kinds == 0


def _has_second_kind_of_blank(decisions: pl.Series, is_blank: Bools) -> Bools:
    """Where untouched rows have one word or none, a `pending` or `NA` means something else."""
    kinds = kinds_of(decisions)
    is_waiting = flags(decisions.str.to_lowercase().is_in(["pending", "undecided"]))
    if is_waiting[is_blank].all():
        return np.zeros_like(is_blank)
    usual = np.bincount(kinds[is_blank & ~is_waiting]).argmax()
    return (kinds != usual) & ~_says(decisions, "exclude")


def _is_filled_by_screening(is_filled: Bools, inquiry: Inquiry) -> Bools:
    """The filled cells of a column that is filled far more often in some states than in others."""
    states = (inquiry.having(INCLUDE), inquiry.having(EXCLUDE), inquiry.is_unscreened)
    includes, excludes, blanks = (share(is_filled[state]) for state in states)
    n_includes, n_excludes = (int(state.sum()) for state in states[:2])
    marks_screened = blanks < 0.5 and max(includes, excludes) > max(4 * blanks, 0.25)
    marks_includes = includes * n_includes >= 3 and includes > max(10 * excludes, 0.25)
    marks_blanks = 0 < blanks < 0.5 and blanks * n_excludes >= 3 and excludes < blanks / 10
    marks_all = excludes > 0.95 and blanks < 0.7
    return is_filled & (marks_screened or marks_includes or marks_blanks or marks_all)


def _says_waiting(column: pl.Series, is_blank: Bools) -> Bools:
    is_short = column.str.len_chars() < _LONGEST_NOTE
    is_waiting = flags(is_short & column.str.contains(words.WAITING))
    # If every row without a decision says so, it is the sheet's word for unscreened.
    return is_waiting & (not is_waiting[is_blank].all())


def _has_left_idle_state(kinds: Ints, inquiry: Inquiry) -> Bools:
    """A status column has a value, such as `to do`, that most blank rows and no others have."""
    is_blank = inquiry.is_unscreened
    idle = np.bincount(kinds[is_blank], minlength=1).argmax()
    is_status = (
        share(kinds[is_blank] == idle) > 0.5 and share(kinds[inquiry.is_screened] == idle) < 0.02
    )
    return (kinds != idle) & is_status


def _is_like_include(kinds: Ints, inquiry: Inquiry) -> Bools:
    """The rows with a value that most includes have, and few excludes."""
    includes, excludes = (
        np.bincount(kinds[state], minlength=kinds.max() + 1) / max(1, state.sum())
        for state in (inquiry.having(INCLUDE), inquiry.having(EXCLUDE))
    )
    is_telling = (includes > 0.7) & (excludes < 0.25) & (inquiry.having(INCLUDE).sum() >= 3)
    is_like = is_telling[kinds] & (kinds > 0)
    # A reason for exclusion is as blank or as `none` for the unscreened as for the includes.
    return is_like & (not is_like[inquiry.is_unscreened].all() or not inquiry.is_unscreened.any())


def _says(column: pl.Series, decision: str) -> Bools:
    values = [v for v in column.drop_nulls().unique() if USUAL.get(spelling(v)) == decision]
    return flags(column.is_in(values))
