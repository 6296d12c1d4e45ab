"""A pool that was fixed. The ranking never saw records before they were added."""

import math
from collections.abc import Iterator

import numpy as np

from ....data.errors import InputError
from ....data.readers.fields import MOST_CAPTIONS
from ....data.readers.order import DAY
from ....data.readers.remarks import listed, quote
from ....data.readers.tools import ASREVIEW_EXPORT, ASREVIEW_PROJECT, LISTS
from ....stopping.checks import Bools, Floats, Ints
from . import words
from .dates import times_in
from .inquiry import Inquiry, floats, kinds_of, runs, share

_WHEN_ADDED = (
    "How many records had you screened when the last ones joined the ranking? Give that number "
    "with --added-after, or 0 if all were there from the start."
)
_MOST_SEARCHES = 12
# A column that names searches needs less proof than one that only looks as if it did.
_UNLIKELY, _VERY_UNLIKELY = 0.01, 1e-5


def find_last_addition(inquiry: Inquiry) -> None:
    """What the file shows overrides the user, who overrides what the file merely suggests."""
    order, stated = inquiry.in_order(inquiry.is_screened), inquiry.stated.added_after
    n_priors = int(inquiry.is_prior.sum())
    found = dict(_shown(inquiry, order))
    if stated is None:
        found |= dict(_suggested(inquiry, order))
        inquiry.order_questions += (f"{doubt} {_WHEN_ADDED}" for doubt in _doubts(inquiry))
    elif not 0 <= stated <= len(order) + n_priors + inquiry.n_duplicates:
        raise InputError("--added-after must be from 0 to the number of records screened.")
    inquiry.added_after = min(max(0, (stated or 0) - n_priors), len(order))
    reason = max(found, key=found.__getitem__, default="")
    if found.get(reason, 0) > inquiry.added_after:
        inquiry.added_after = found[reason]
        inquiry.warn(reason)
    n_unshown = int(inquiry.records.frame["is_unshown"].sum())
    if n_unshown > max(2, 0.02 * (inquiry.is_unscreened.sum() + inquiry.n_absent)):
        inquiry.order_questions.append(
            f"ASReview never ranked {n_unshown} records, which it took for duplicates of others. "
            "Are there includes among them? Screen them apart, or test a random sample of all that "
            "is left with `tar sample`."
        )


def _doubts(inquiry: Inquiry) -> Iterator[str]:
    n_blank = np.sum(inquiry.is_unscreened & ~inquiry.is_unranked & ~inquiry.was_undone)
    if inquiry.sheets_of_additions:
        yield f"The records in {listed(inquiry.sheets_of_additions)} may come from a later search."
    elif inquiry.n_absent and (n_blank > MOST_CAPTIONS or inquiry.records.is_whole_pool):
        yield (
            f"The file lists unscreened records, yet lacks {inquiry.n_absent:,} of the --total. If "
            "any of those were screened, put them back. They may also come from a later search."
        )


def _shown(inquiry: Inquiry, order: Ints) -> Iterator[tuple[str, int]]:
    if inquiry.records.frame["is_added"].any():
        yield "The ranking has not seen the records given with --unscreened.", len(order)
    for column in inquiry.other_columns:
        is_named = bool(words.ADDITION.search(column.name))
        if words.LAST_CHANGE.search(column.name) or not (
            is_named or column.n_unique() <= _MOST_SEARCHES
        ):
            continue
        times = times_in(column, inquiry.options)
        if times is None or not np.isfinite(times[inquiry.in_pool]).any():
            continue
        blanks = times[inquiry.is_unscreened]
        # A date that only screened rows have, or that has many values, is one of screening.
        is_of_import = share(np.isfinite(blanks)) > 0.5 or (is_named and np.isfinite(blanks).any())
        if not is_of_import and not (is_named and column.n_unique() <= _MOST_SEARCHES):
            continue
        days = np.nan_to_num(times // DAY, nan=-np.inf)
        last = np.nanmax(times[inquiry.in_pool])
        is_last = inquiry.in_pool & (days == last // DAY)
        n_before = _n_before_first_of(is_last, inquiry, order, _UNLIKELY)
        if inquiry.records.order.kind == "times" and not is_last[inquiry.in_pool].all():
            when = inquiry.when[order]
            # A date alone may mean the end of its day, unless screening began on that day.
            if last % DAY == 0 and np.any(when < last):
                last += DAY - 1
            n_before = max(n_before, int(np.flatnonzero(when <= last).max(initial=-1)) + 1)
        yield f"Going by {quote(column.name)}, records were added during screening.", n_before


def _suggested(inquiry: Inquiry, order: Ints) -> Iterator[tuple[str, int]]:
    """Sets of records that the screening left alone for longer than a ranking would."""
    if inquiry.records.tool in (ASREVIEW_PROJECT, ASREVIEW_EXPORT, LISTS):
        return
    pool = np.flatnonzero(inquiry.in_pool)
    for column in inquiry.other_columns:
        kinds, is_named = kinds_of(column), bool(words.ADDITION.search(column.name))
        n_kinds = len(np.unique(kinds[pool]))
        if is_named:
            is_search = n_kinds <= _MOST_SEARCHES
        else:
            is_search = n_kinds <= 3 and not words.PERSON.search(column.name)
        for kind in np.unique(kinds[pool]) if is_search else ():
            is_member = inquiry.in_pool & (kinds == kind)
            if is_named or _is_a_search(is_member, inquiry):
                reason = f"Going by {quote(column.name)}, records came from a later search."
                chance = _UNLIKELY if is_named else _VERY_UNLIKELY
                if n_before := _n_before_first_of(is_member, inquiry, order, chance):
                    yield f"{reason} If not, add --added-after 0.", n_before
    orders = [pool, pool[::-1], *(pool[np.argsort(ids[pool])] for ids in _serial_numbers(inquiry))]
    if any(_ends_in_a_block(inquiry.is_unscreened[rows]) for rows in orders):
        yield (
            "A block of records at one end of the file is wholly unscreened, unlike the rest, as "
            "with a later search. If the ranking has had them from the start, add --added-after 0.",
            len(order),
        )


def _serial_numbers(inquiry: Inquiry) -> Iterator[Floats]:
    """The identifiers, and any other column that gives each record a whole number of its own."""
    others = (c for c in inquiry.other_columns if not words.RANKING.search(c.name))
    for column in (inquiry.records.frame["given_id"], *others):
        numbers = floats(column.str.extract(r"^\D*(\d+)$"))
        known = numbers[inquiry.in_pool & ~np.isnan(numbers)]
        if len(np.unique(known)) > 0.8 * inquiry.in_pool.sum():
            yield numbers


def _is_a_search(is_member: Bools, inquiry: Inquiry) -> bool:
    """A column of unknown name marks a search if it is not just a record's state in other words."""
    is_blank = inquiry.is_unscreened
    if np.array_equal(is_member, is_blank) or not is_member[is_blank].any():
        return False
    return not np.any(is_member & inquiry.is_screened) or len(runs(is_member)[0]) <= 3


def _n_before_first_of(is_member: Bools, inquiry: Inquiry, order: Ints, chance: float) -> int:
    """How many were screened before any of these, if that is too many for chance; else 0."""
    n_before = int(np.flatnonzero(is_member[order]).min(initial=len(order)))
    n_pool = inquiry.in_pool.sum() + inquiry.n_absent
    log_chance = is_member.sum() * math.log1p(-n_before / (n_pool + 1))
    return n_before if log_chance < math.log(chance) else 0


def _ends_in_a_block(is_unscreened: Bools) -> bool:
    """Unscreened records lie among the screened, and then far more of them come in a row."""
    starts, sizes = runs(is_unscreened)
    blocks = sizes[is_unscreened[starts]]
    if len(blocks) <= MOST_CAPTIONS or not is_unscreened[-1] or blocks[-1] <= 2 * blocks[:-1].max():
        return False
    return blocks[-1] * math.log(share(is_unscreened[: starts[-1]])) < math.log(_VERY_UNLIKELY)
