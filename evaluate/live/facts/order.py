"""One set of tests of the order, for times, positions, logs and rows, whoever named the column."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....data.readers import columns
from ....data.readers.fields import MOST_CAPTIONS
from ....data.readers.order import DAY
from ....data.readers.remarks import quote
from ....stopping.checks import Floats, Ints
from ....stopping.so_far import EXCLUDE, INCLUDE, UNRESOLVED
from . import words
from .dates import is_date_alone, lacks_am_and_pm, mistyped_date, times_in
from .inquiry import Inquiry, flags, floats, kinds_of, runs, share

HOW_TO_GET_AN_ORDER = (
    "In which order were the records screened? Name a column of times or positions with --order, "
    "add Rayyan's or Colandr's log with --log, or check ASReview's project file. If the order is "
    "lost, test a random sample with `tar sample`, or give --total, --screened, --found and --run."
)
_FEWEST = 20

Marks = NDArray[np.int8]


def examine(inquiry: Inquiry) -> None:
    if inquiry.records.order.kind == "times":
        # Among finer times, an include that has only a date may have ended its day.
        inquiry.when[is_date_alone(inquiry.when) & (inquiry.marks > EXCLUDE)] += DAY - 1
    if problem := _problem(inquiry):
        inquiry.order_problem = problem
        inquiry.when[:] = 0
        inquiry.is_arbitrary = True
        return
    rows = inquiry.in_order(inquiry.is_placed)
    inquiry.order_questions += _doubts(inquiry, rows)
    inquiry.order_questions[:] = [
        f"{doubt} {HOW_TO_GET_AN_ORDER}" for doubt in inquiry.order_questions
    ]
    if len(rows) >= _FEWEST:
        inquiry.other_orders += _other_orders(inquiry, rows)
        inquiry.is_arbitrary = _follows_a_citation_field(inquiry, rows)
    if n_tied := n_in_doubt(inquiry, inquiry.when):
        inquiry.warn(
            f"The order of {n_tied} decisions is uncertain, as their times or positions tie or are "
            "missing. Includes among them were put last, which is the worst case."
        )


def n_in_doubt(inquiry: Inquiry, when: Floats) -> int:
    """The number of records whose order among themselves is unknown and matters."""
    return int(_mixed_ties(inquiry, when).sum())


def _mixed_ties(inquiry: Inquiry, when: Floats) -> Ints:
    """The size of each tie of unlike decisions. Decisions without a time are one more."""
    rows = inquiry.in_order(inquiry.is_screened & ~np.isnan(when), when)
    starts, sizes = runs(when[rows])
    is_mixed = inquiry.marks[rows[starts]] != inquiry.marks[rows[starts + sizes - 1]]
    return np.append(sizes[is_mixed], inquiry.is_screened.sum() - len(rows))


def _problem(inquiry: Inquiry) -> str:
    order, n_screened = inquiry.records.order, int(inquiry.is_screened.sum())
    if order.problem:
        return f"The order cannot be read: {order.problem}"
    by_rows = inquiry.marks[inquiry.is_screened]
    # Positions that number the unscreened records between the others only number the rows.
    is_by_rows = order.kind == "rows" or (order.kind == "positions" and inquiry.order_questions)
    if (is_by_rows and _includes_come_together(by_rows)) or (
        (is_by_rows or order.kind == "none") and _is_sorted_by_decision(by_rows)
    ):
        return (
            "The rows are sorted by decision, so they are not in screening order, and a test on "
            f"them would say stop far too early. {HOW_TO_GET_AN_ORDER}"
        )
    if n_screened and not inquiry.is_placed.any():
        return (
            f"The file has no column of times or positions. {HOW_TO_GET_AN_ORDER} If the rows "
            "themselves are in the order of screening, add --order rows."
        )
    largest = _mixed_ties(inquiry, inquiry.when).max()
    if largest > max(10, n_screened / 2):
        return (
            f"{largest} of the {n_screened} decisions share one time or have none, so their "
            f"order is unknown. If they were imported, leave them out with --priors. "
            f"{HOW_TO_GET_AN_ORDER}"
        )
    return ""


def _doubts(inquiry: Inquiry, rows: Ints) -> Iterator[str]:
    order, marks, when = inquiry.records.order, inquiry.marks[rows], inquiry.when[rows]
    if caveat := inquiry.records.tool.order_caveat:
        yield caveat
    elif words.LAST_CHANGE.search(order.column) or _is_like_abstrackr(inquiry):
        yield f"The column {quote(order.column)} seems to hold the time of the last change."
    if _includes_come_first(marks):
        yield (
            f"In {order.source}, nearly all includes come in one run, so the rows seem to have "
            "been sorted by decision, or by a model that knew the decisions, beforehand."
        )
    if inquiry.has_tools_order or len(rows) < _FEWEST:
        return
    # Ties among the includes would make heaps of their own.
    is_fine = 4 * n_in_doubt(inquiry, inquiry.when) < np.flatnonzero(marks).max(initial=0)
    if _is_sorted_within_blocks(inquiry, rows) or (is_fine and _includes_come_in_heaps(marks)):
        yield "Within each day or batch the includes come first, so it was sorted by decision."
    if is_fine and _includes_end_at_a_cliff(marks):
        yield "The last includes come in one run, so some rows seem to be sorted by decision."
    if name := _score_that_prefers_the_unscreened(inquiry, rows):
        yield (
            f"Going by {quote(name)}, the last records screened were less promising than those "
            "that are left, so they did not come from the top of the ranking."
        )
    if order.kind == "times":
        if not inquiry.options.time_format and (date := mistyped_date(when)):
            yield (
                f"The date {date} lies far from the others, and may have its day, month or "
                "year wrong. Correct it or, if it is right, confirm that with --time-format."
            )
        return
    if order.kind == "positions":
        yield from _doubts_of_numbering(inquiry, marks, when)
    if name := _sorting_score(inquiry, rows):
        yield f"The order is that of the scores in {quote(name)}, which may be the latest model's."
    elif name := _grouping_column(inquiry, rows):
        yield f"The screened rows seem to have been sorted by {quote(name)} afterwards."


def _is_like_abstrackr(inquiry: Inquiry) -> bool:
    is_its_time = columns.plain(inquiry.records.order.column).startswith("labeledat")
    return is_its_time and columns.has(inquiry.records.table, "consensus")


def _doubts_of_numbering(inquiry: Inquiry, marks: Marks, when: Floats) -> Iterator[str]:
    name, source, steps = inquiry.records.order.column, inquiry.records.order.source, np.diff(when)
    if words.RANKING.search(name) and not np.isfinite(inquiry.when[inquiry.is_unscreened]).any():
        yield (
            f"The column {quote(name)} may be the latest model's ranking, and no unscreened record "
            "has a place in it to show otherwise. If it is the order of screening, rename it."
        )
    if words.BATCH.search(name):
        return
    if np.any(steps == 0) and np.median(runs(when)[1]) < _FEWEST:
        yield f"In {source}, numbers repeat, as when numbering starts again."
    known = np.unique(inquiry.when[inquiry.when <= when[-1]])
    last_suspect = when[np.flatnonzero(marks).max(initial=0)]
    gaps = np.diff(known[known >= last_suspect])
    if inquiry.skips_numbers(gaps):
        yield (
            f"In {source}, numbers are missing, so screened records may have been removed. "
            "Put them back or, if they were duplicates, number the rows again."
        )


def _is_sorted_by_decision(marks: Marks) -> bool:
    """Each decision forms one block, which so many records would hardly do by chance."""
    marks = marks[marks != UNRESOLVED]
    n_included = int(np.sum(marks == INCLUDE))
    if len(runs(marks)[0]) != 2 or (n_included == 1 and marks[-1] == INCLUDE):
        return False
    return math.comb(len(marks), min(n_included, len(marks) - n_included, 4)) > 40


def _includes_come_together(marks: Marks) -> bool:
    starts, sizes = runs(marks[marks != UNRESOLVED])
    sizes = sizes[marks[marks != UNRESOLVED][starts] == INCLUDE]
    return bool(sizes.sum() >= _FEWEST and sizes.max() >= 0.9 * sizes.sum())


def _includes_come_first(marks: Marks) -> bool:
    """They come together, or nine in ten lie in an opening that no ranking makes so pure."""
    positions = np.flatnonzero(marks[marks != UNRESOLVED] == INCLUDE) + 1
    if len(positions) < 5 or not np.any(marks == EXCLUDE):
        return False
    most = math.ceil(0.9 * len(positions))
    is_pure = len(positions) >= _FEWEST and most >= 0.8 * positions[most - 1]
    return bool(is_pure) or _is_sorted_by_decision(marks) or _includes_come_together(marks)


def _includes_end_at_a_cliff(marks: Marks) -> bool:
    """A ranking's includes thin out. They do not end with a long unbroken run."""
    starts, sizes = runs(marks != EXCLUDE)
    if len(sizes) < 2 or marks[-1] != EXCLUDE:
        return False
    return bool(np.sum(marks[starts[-2] :] == INCLUDE) >= 8 and sizes[-1] >= _FEWEST)


def _includes_come_in_heaps(marks: Marks) -> bool:
    """After the opening, a ranking finds includes mostly one by one. Sorted batches do not."""
    starts, sizes = runs(marks == INCLUDE)
    heaps = np.flatnonzero(marks[starts] == INCLUDE)[1:]
    return bool(len(heaps) and sizes[heaps].mean() >= 2.5 and np.median(sizes[heaps - 1]) >= 10)


def _is_sorted_within_blocks(inquiry: Inquiry, rows: Ints) -> bool:
    """In every day or batch the includes come first, against odds of a million to one."""
    is_include = inquiry.marks[rows] != EXCLUDE
    blockings = [_blocks(column)[rows] for column in inquiry.other_columns]
    if inquiry.records.order.kind == "times":
        blockings.append((inquiry.when[rows] // DAY).astype(np.int64))
    follows_exclude = np.flatnonzero(is_include[1:] & ~is_include[:-1]) + 1
    for blocks in blockings:
        starts, sizes = runs(blocks)
        if np.median(sizes) >= 5 and np.isin(follows_exclude, starts).all():
            counts = np.add.reduceat(is_include.astype(int), starts)
            if sum(map(_log_choose, sizes.tolist(), counts.tolist())) > math.log(1e6):
                return len(follows_exclude) > 0
    return False


def _blocks(column: pl.Series) -> Ints:
    return kinds_of(column.str.replace(r"[ T]\d\d?:\d\d.*", ""))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _numbers(column: pl.Series) -> Floats:
    return floats(column.str.replace(",", ".").str.strip_suffix("%"))


def _score_that_prefers_the_unscreened(inquiry: Inquiry, rows: Ints) -> str | None:
    """A score or rank by which most unscreened records beat nearly all the last excludes."""
    marks = inquiry.marks[rows]
    last = rows[np.flatnonzero(marks).max(initial=0) + 1 :]
    if min(len(last), inquiry.is_unscreened.sum()) < _FEWEST or not np.any(marks == INCLUDE):
        return None
    for column in inquiry.other_columns:
        if columns.PREDICTION.search(column.name) or words.RANKING.search(column.name):
            scores = _numbers(column)
            promise = scores * np.sign(
                np.median(scores[rows[marks == INCLUDE]]) - np.median(scores)
            )
            if np.median(promise[inquiry.is_unscreened]) > np.quantile(promise[last], 0.75):
                return column.name
    return None


def _sorting_score(inquiry: Inquiry, rows: Ints) -> str | None:
    """A score that falls along the order, unless the unscreened records show it to be a fixed
    ranking that was screened from the top."""
    table, own = inquiry.records.table, inquiry.records.order.column
    for column in [*inquiry.other_columns, *table.select(filter(None, [own]))]:
        scores = _numbers(column)
        n_values, name = len(np.unique(scores[rows])), column.name
        is_score = columns.PREDICTION.search(name) or np.any(scores[rows] % 1 > 0)
        is_rating = name != own and (words.RATING.search(name) or words.RANKING.search(name))
        if not (is_score and n_values >= _FEWEST) and not (is_rating and n_values >= 3):
            continue
        if column.name == own:
            scores = -scores
        if np.all(np.diff(scores[rows]) <= 0):
            left = scores[inquiry.is_unscreened & ~inquiry.was_undone]
            if not len(left) or not np.all(left <= scores[rows[-1]]):
                return column.name
    return None


def _grouping_column(inquiry: Inquiry, rows: Ints) -> str | None:
    """A column whose values come in blocks, though records like the first are still unscreened."""
    for column in inquiry.spare_columns:
        kinds = kinds_of(column)
        starts, sizes = runs(kinds[rows])
        is_grouped = 1 < len(starts) == len(np.unique(kinds[rows])) and sizes[0] >= _FEWEST
        is_left = inquiry.is_unscreened & (kinds == kinds[rows[0]]) & (kinds > 0)
        is_grouped &= len(rows) - sizes[0] >= _FEWEST and is_left.sum() > MOST_CAPTIONS
        if is_grouped and not words.PERSON.search(column.name):
            return column.name
    return None


def _other_orders(inquiry: Inquiry, rows: Ints) -> Iterator[Floats]:
    """Orders that the sheet supports just as well."""
    if inquiry.has_tools_order:
        return
    when = inquiry.when
    if inquiry.records.order.kind == "times" and lacks_am_and_pm(when[rows]):
        inquiry.warn("The times seem to lack AM and PM, so stopping must be safe by date alone.")
        yield when // DAY
    placed = np.flatnonzero(inquiry.is_placed)
    steps = np.diff(when[placed])
    n_falls, n_rises = np.sum(steps < 0), np.sum(steps > 0)
    is_grouped = len(runs(inquiry.marks[placed] == EXCLUDE)[0]) <= 3
    if 0 < min(n_falls, n_rises) <= 0.05 * max(n_falls, n_rises) and not is_grouped:
        inquiry.warn(
            "The rows follow the order of screening in all but a few places, so stopping must be "
            "safe in the order of the rows too. If the order is right, sort the rows by it."
        )
        direction = 1 if n_rises > n_falls else -1  # the newest rows may be at the top
        yield np.where(inquiry.is_placed, direction * np.arange(len(when)), np.nan)
    dates = [c for c in inquiry.spare_columns if columns.plain(c.name) in ("date", "day")]
    for column in (*inquiry.other_columns, *filter(inquiry.is_filled_in_screening, dates)):
        other = _order_in(column, inquiry)
        if other is None or share(np.isnan(other[rows])) > 0.1:
            continue
        if np.any(np.diff(other[rows]) < 0):
            inquiry.warn(
                f"The column {quote(column.name)} gives another order, so stopping must be safe "
                "in that one too. If it is not about screening, use --ignore-column."
            )
            yield other


def _order_in(column: pl.Series, inquiry: Inquiry) -> Floats | None:
    """The column's times, positions or batches, if it may record the screening."""
    name, is_of_screening = column.name, inquiry.is_filled_in_screening(column)
    if words.ADDITION.search(name) or words.LAST_CHANGE.search(name):
        return None
    if (times := times_in(column, inquiry.options)) is not None:
        return times if is_of_screening or inquiry.n_absent else None
    numbers = floats(column)
    known = numbers[np.isfinite(numbers)]
    is_count = len(np.unique(known)) > 0.9 * len(known) and not np.any(known % 1)
    is_named = columns.find(column.to_frame(), columns.POSITION) or words.BATCH.search(name)
    if is_of_screening:
        return numbers if is_named or (is_count and not words.RANKING.search(name)) else None
    return numbers if is_named and not inquiry.is_unscreened.any() else None


def _follows_a_citation_field(inquiry: Inquiry, rows: Ints) -> bool:
    table = inquiry.records.table
    rows = np.sort(rows)
    rows = rows[np.argsort(inquiry.when[rows], kind="stable")]
    starts_of_ties = runs(inquiry.when[rows])[0]
    fields = {"titles": inquiry.records.frame["title"]}
    fields |= {f"column {quote(c.name)}": c for c in table if words.SORTED_BY.search(c.name)}
    for name, column in fields.items():
        unsorted = r"\P{L}" if name == "titles" else r"[^\p{L}\d]"
        texts = column.gather(rows).str.slice(0, 60).str.to_lowercase()
        texts = texts.str.replace_all(unsorted, "").fill_null(strategy="forward")
        is_rise, is_fall = flags(texts > texts.shift()), flags(texts < texts.shift())
        rises, falls = is_rise.sum(), is_fall.sum()
        # Within a tie the rows are in the file's order, so the steps between ties must agree.
        if share((is_fall if rises > falls else is_rise)[starts_of_ties[1:]]) > 0.3:
            continue
        # Tools differ in how they sort spaces, accents and articles, so some steps go backwards.
        is_sorted = rises + falls >= _FEWEST and min(rises, falls) <= 0.15 * (rises + falls)
        if is_sorted or (rises + falls >= 10 and not min(rises, falls)):
            inquiry.warn(
                f"The screening order is the alphabetical or numerical order of the {name}, so it "
                "is neither ranked nor random, and says little about the records that are left. "
                "Screen by rank, or test a random sample with `tar sample`."
            )
            return True
    return False
