"""A pool that was fixed. The ranking never saw records before they were added."""

import math
from collections.abc import Iterator

import numpy as np

from ....data.errors import InputError
from ....data.readers import columns
from ....data.readers.fields import MOST_CAPTIONS
from ....data.readers.order import DAY
from ....data.readers.remarks import listed, quote
from ....data.readers.tools import ASREVIEW_EXPORT, ASREVIEW_PROJECT, LISTS, OLD_ASREVIEW_PROJECT
from ....stopping.checks import Bools, Ints
from . import words
from .dates import times_in
from .inquiry import Inquiry, flags, floats, kinds_of, runs, share

_WHEN_ADDED = (
    "How many records had you screened when the last ones joined the ranking? Give that number "
    "with --added-after, or 0 if all were there from the start."
)
_IF_NOT = "If the ranking has had them from the start, say so with --added-after."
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
            "The file lists unscreened records, yet lacks some of the --total. If any of those "
            "were screened, put them back. They may also come from a later search."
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
    if inquiry.records.tool in (ASREVIEW_PROJECT, OLD_ASREVIEW_PROJECT, ASREVIEW_EXPORT, LISTS):
        return
    for name, is_member, chance in _possible_searches(inquiry):
        if n_before := _n_before_first_of(is_member & inquiry.in_pool, inquiry, order, chance):
            yield f"Going by {quote(name)}, records came from a later search. {_IF_NOT}", n_before
    pool = np.flatnonzero(inquiry.in_pool)
    lines = [pool, pool[::-1], *(pool[np.argsort(ids[pool])] for ids in inquiry.serial_numbers)]
    # The later search is untouched, or its screening has only just begun.
    for n_before in (len(order), int(0.95 * len(order))):
        is_left = inquiry.is_unscreened
        is_left[order[n_before:]] = True
        for line in lines:
            if size := _last_block(is_left[line], inquiry.is_unscreened[line]):
                yield (
                    "A block of records at one end of the file was left alone, unlike the rest, "
                    f"as with a later search. {_IF_NOT}",
                    int(np.flatnonzero(np.isin(order, line[-size:])).min(initial=len(order))),
                )


def _possible_searches(inquiry: Inquiry) -> Iterator[tuple[str, Bools, float]]:
    """A column's name, records that it sets apart, and how unlikely their neglect must be."""
    is_blank, table = inquiry.is_unscreened & ~inquiry.was_undone, inquiry.records.table
    prefixes = inquiry.records.frame["given_id"].str.extract(r"^(\D*)\d+$").rename("id")
    for column in (*inquiry.other_columns, prefixes):
        kinds, name = kinds_of(column), column.name
        present = np.unique(kinds[inquiry.in_pool])
        if words.ADDITION.search(name) and len(present) <= _MOST_SEARCHES:
            yield from ((name, kinds == kind, _UNLIKELY) for kind in present)
        elif not words.PERSON.search(name):
            suspects = present if len(present) <= 3 else _only_neglected_kind(kinds, inquiry)
            for is_member in (kinds == kind for kind in suspects):
                if _is_a_search(is_member & inquiry.in_pool, inquiry):
                    yield name, is_member, _VERY_UNLIKELY
    for column in table:
        name = column.name
        is_ranking = columns.PREDICTION.search(name) or words.RANKING.search(name)
        is_score = column.filter(inquiry.is_screened).str.contains(r"^-?\d*[.,]\d+$")
        if is_ranking or share(flags(is_score)) > 0.99 or name == inquiry.records.order.column:
            # The ranking has a place for some unscreened records, and none for others.
            is_missing = flags(column.is_null())
            if share(is_missing[is_blank]) < 0.9 and is_blank.any():
                yield name, is_missing & is_blank, _UNLIKELY
        elif words.PUBLISHED.search(name):
            years = floats(column.str.extract(r"\b((?:19|20)\d\d)\b"))
            dates = times_in(column, inquiry.options)
            for each in (years, *([] if dates is None else [dates])):
                if np.isfinite(known := each[inquiry.is_screened]).any():
                    yield name, each > np.nanmax(known), _VERY_UNLIKELY


def _only_neglected_kind(kinds: Ints, inquiry: Inquiry) -> Ints:
    """The one common value that no screened record has. Several would be a plan of batches."""
    is_common = np.bincount(kinds[inquiry.is_unscreened]) > MOST_CAPTIONS
    neglected = np.setdiff1d(np.flatnonzero(is_common), kinds[inquiry.is_screened])
    return neglected if len(neglected) == 1 else neglected[:0]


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


def _last_block(is_left: Bools, is_unscreened: Bools) -> int:
    """The number of records left in a row at the end, if far more than lie among the screened."""
    starts, sizes = runs(is_left)
    blocks = sizes[is_left[starts]]
    if len(blocks) <= MOST_CAPTIONS or not is_left[-1] or blocks[-1] <= 2 * blocks[:-1].max():
        return 0
    is_unlikely = blocks[-1] * math.log(share(is_left[: starts[-1]])) < math.log(_VERY_UNLIKELY)
    # In rows that follow the order of screening, nothing unscreened lies among the others.
    is_mixed = is_unscreened[: starts[-1]].sum() >= MOST_CAPTIONS
    return int(blocks[-1]) if is_unlikely and is_mixed else 0
