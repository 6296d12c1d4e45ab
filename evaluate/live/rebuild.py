"""From a file's records to the screening, taking the worst case wherever the file leaves doubt."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...data.errors import InputError
from ...data.readers import Records
from ...data.readers.reading import NO_DECISIONS
from ...data.readers.remarks import Remarks
from ...stopping.so_far import EXCLUDE, INCLUDE, UNRESOLVED, ScreeningSoFar

HOW_TO_GET_AN_ORDER = (
    "Check the ASReview project file, add Rayyan's log with --log, or name a column of times or "
    "positions with --order. Without an order, give counts (--total, --screened, --found, --run) "
    "or draw a random sample with `tar sample`."
)

NUMBERED_AFTER_SORTING = (
    "nearly all includes come in one unbroken run, so the rows seem to have been sorted by "
    f"decision before they were numbered, and a stop would not be safe. {HOW_TO_GET_AN_ORDER}"
)

_mark, _position, _prior = pl.col("mark"), pl.col("position"), pl.col("prior")


@dataclass(frozen=True)
class Rebuilt:
    """`readings` holds the screening as it stands and, if it has duplicates, without them.

    If the order cannot be trusted, `order_problem` says why, and includes have been put last.
    If it `looks_sorted`, it is good for a "continue" but not for a "stop".
    """

    readings: list[ScreeningSoFar]
    n_priors: int
    order_problem: str
    looks_sorted: bool


def rebuild(
    records: Records,
    remarks: Remarks,
    total: int | None = None,
    n_priors: int = 0,
    n_votes: int | None = None,
    n_random: int | None = None,
) -> Rebuilt:
    frame = marked(records, remarks, n_votes)
    n_absent = _n_absent(records, total)
    if total is None:
        remarks.notes.append("The file is taken to hold the whole pool. If not, give --total.")
    frame = _with_priors(_one_of_each(frame, "group"), n_priors, records, remarks)
    screened = frame.filter(_mark.is_not_null() & ~_prior)
    _check_no_default_excludes(screened, n_absent + frame["mark"].null_count())
    if problem := _order_problem(screened, records):
        frame = frame.with_columns(position=0.0)
    else:
        _warn_of_order(screened, records, remarks)
    is_arbitrary = bool(problem) or _follows_titles(screened, remarks)
    frames = [frame]
    if (distinct := _one_of_each(frame, "study")).height < frame.height:
        frames.append(distinct)
        remarks.notes.append("Screening may stop only if it may without the duplicates too.")
    readings = [_screening(each, n_absent, n_random, is_arbitrary) for each in frames]
    looks_sorted = records.order.kind == "positions" and _looks_sorted(screened)
    return Rebuilt(readings, int(frame["prior"].sum()), problem, looks_sorted)


def marked(records: Records, remarks: Remarks, n_votes: int | None) -> pl.DataFrame:
    """The records with their `study`, and a `mark` that is null for the unscreened."""
    if not records.has_decisions:
        raise InputError(NO_DECISIONS)
    frame, decision = records.frame, pl.col("decision")
    if n_votes is None:
        n_votes = 2 if (frame["n_votes"] > 1).any() else 1
    lone = (decision == "exclude") & (pl.col("n_votes") < n_votes).fill_null(False)
    frame = frame.with_columns(
        study=records.studies,
        prior=_prior.fill_null(False),
        mark=pl.when(lone | decision.is_in(["maybe", "conflict"]))
        .then(UNRESOLVED)
        .when(decision.is_not_null())
        .then(pl.when(decision == "include").then(INCLUDE).otherwise(EXCLUDE)),
    )
    n_lone = frame.select(lone.sum()).item()
    kinds = {
        "maybe": records.count("maybe"),
        "in conflict": records.count("conflict"),
        f"excluded with fewer than {n_votes} votes": n_lone,
    }
    if n_unresolved := sum(kinds.values()):
        which = ", ".join(f"{count} {kind}" for kind, count in kinds.items() if count)
        remarks.warnings.append(
            f"Unresolved records: {n_unresolved} ({which}). They do not count as found, but they "
            "interrupt a run of excludes. Resolving them may let you stop sooner."
            + " If one vote is enough to exclude, add --votes 1."
            * bool(n_lone)
        )
    return frame.with_columns(prior=_prior & _mark.is_not_null())


def _n_absent(records: Records, total: int | None) -> int:
    n_rows = records.n_listed
    if total is None and not records.is_whole_pool:
        raise InputError(
            "the file does not show how many records are still unscreened, and many tools export "
            "only the screened ones. Give the number of records in the whole pool with --total. "
            f"If every record has been screened, that is --total {n_rows}."
        )
    if total is not None and total < n_rows:
        raise InputError(
            f"--total is {total}, but the file holds {n_rows} records. Give the size of the whole "
            "pool, with the screened records, priors and duplicates."
        )
    return 0 if total is None else total - n_rows


def _check_no_default_excludes(screened: pl.DataFrame, n_unscreened: int) -> None:
    """A tick box or a prefilled 0 makes the unscreened look like excludes, but without a time."""
    unplaced = screened.filter(_position.is_null())["mark"]
    is_many = max(10, n_unscreened, screened.height / 20) < len(unplaced) < screened.height
    if is_many and (unplaced == EXCLUDE).all():
        raise InputError(
            f"{len(unplaced)} excludes, and no other decisions, have no time or position, so they "
            "may be unscreened. If so, clear their decisions; if they were excluded before "
            "screening began, give their number with --priors."
        )


def _one_of_each(frame: pl.DataFrame, key: str) -> pl.DataFrame:
    """Keep the copy that was screened first. If the copies' decisions differ, it is unresolved."""
    if not frame[key].drop_nulls().is_duplicated().any():
        return frame
    disputed = pl.col(key).is_not_null() & (_mark.min().over(key) != _mark.max().over(key))
    return (
        frame.with_columns(
            mark=pl.when(disputed & _mark.is_not_null()).then(UNRESOLVED).otherwise(_mark)
        )
        .sort(~_prior, _mark.is_null(), _position, nulls_last=True, maintain_order=True)
        .filter(pl.col(key).is_null() | pl.col(key).is_first_distinct())
    )


def _with_priors(
    frame: pl.DataFrame, n_priors: int, records: Records, remarks: Remarks
) -> pl.DataFrame:
    """Mark the first `n_priors` decisions too. Imported ones, which have no time, come first."""
    if n_priors:
        candidate, when = _mark.is_not_null() & ~_prior, _position.fill_null(-math.inf)
        frame = frame.sort(~candidate, when, _mark, maintain_order=True)
        if not 0 < n_priors <= (n_screened := frame.select(candidate.sum()).item()):
            raise InputError(f"--priors must be from 0 to {n_screened}, the number screened.")
        # In a tie with the last prior, any include may have been a prior instead.
        in_doubt = (when == when.get(n_priors - 1)) & (_mark == INCLUDE)
        frame = frame.with_columns(
            prior=_prior | (pl.int_range(pl.len()) < n_priors),
            mark=pl.when(in_doubt).then(UNRESOLVED).otherwise(_mark),
        )
    if count := frame["prior"].sum():
        remarks.notes.append(f"Priors left out of every count: {count}.")
    elif not records.frame["prior"].count():
        is_asreview = "asreview" in records.order.source
        (remarks.warnings if is_asreview else remarks.notes).append(
            "The file does not mark priors, the records that you labelled before screening began. "
            "If there were any, give their number with --priors."
        )
    return frame


def _order_problem(screened: pl.DataFrame, records: Records) -> str:
    order = records.order
    if order.problem:
        return f"the order cannot be read: {order.problem}"
    marks = screened.sort(_position, _mark)["mark"]
    is_nearly_sorted = _is_sorted_by_label(marks) or _includes_come_together(marks)
    if (order.kind == "rows" and is_nearly_sorted) or (
        order.kind == "none" and _is_sorted_by_label(screened["mark"])
    ):
        return (
            "the rows are sorted by decision, so they are not in screening order, and a test on "
            f"them would say stop far too early. {HOW_TO_GET_AN_ORDER}"
        )
    if screened.height and not screened["position"].count():
        return (
            "the file does not say in which order the records were screened. If its rows are in "
            f"that order, add --order rows. {HOW_TO_GET_AN_ORDER}"
        )
    if order.kind == "positions" and is_nearly_sorted and _numbers_an_export(records):
        return (
            "the order only numbers the rows of an export that lists includes, then unscreened "
            f"records, then excludes. {HOW_TO_GET_AN_ORDER}"
        )
    tied = _mixed_ties(screened).group_by("position").len()["len"]
    if len(tied) and (largest := tied.sort()[-1]) > max(10, screened.height / 2):
        return (
            f"{largest} of the {screened.height} decisions share one time or have none, so their "
            f"order is unknown. If they were imported, leave them out with --priors. "
            f"{HOW_TO_GET_AN_ORDER}"
        )
    return ""


def _is_sorted_by_label(marks: pl.Series) -> bool:
    """Each decision forms one block, which so many records would hardly do by chance."""
    marks = marks.filter(marks != UNRESOLVED)
    n_included = int((marks == INCLUDE).sum())
    if len(marks.rle()) != 2 or (n_included == 1 and marks[-1] == INCLUDE):
        return False
    return math.comb(len(marks), min(n_included, len(marks) - n_included, 4)) > 40


def _includes_come_together(marks: pl.Series) -> bool:
    runs = marks.rle().struct.unnest().filter(pl.col("value") == INCLUDE)["len"].to_list()
    return sum(runs) >= 20 and max(runs) >= 0.9 * sum(runs)


def _numbers_an_export(records: Records) -> bool:
    """Unscreened records have positions, and these lie between those of the screened."""
    blocks = records.frame.drop_nulls("position").sort("position")["decision"].is_null().rle()
    return len(blocks) > 2


def _mixed_ties(screened: pl.DataFrame) -> pl.DataFrame:
    """The records whose order among themselves is unknown and matters."""
    return screened.filter(_position.is_null() | (_mark.n_unique().over("position") > 1))


def _warn_of_order(screened: pl.DataFrame, records: Records, remarks: Remarks) -> None:
    if n_tied := _mixed_ties(screened).height:
        remarks.warnings.append(
            f"The order of {n_tied} decisions is uncertain, as their times or positions tie or are "
            "missing. Includes among them were put last, which is the worst case."
        )
    if _looks_sorted(screened):
        remarks.warnings.append(
            "Nearly all includes come in one unbroken run, which is rare in real screening. If the "
            "file was sorted before it was numbered, or these records were known beforehand, this "
            "verdict is void."
        )
    if records.count("include") > 1 and not records.count("exclude"):
        remarks.warnings.append("There are no excludes. Was the export limited to includes?")


def _looks_sorted(screened: pl.DataFrame) -> bool:
    marks = screened.sort(_position, _mark)["mark"]
    is_sorted = _is_sorted_by_label(marks) and (marks == INCLUDE).sum() >= 5
    return is_sorted or _includes_come_together(marks)


def _follows_titles(screened: pl.DataFrame, remarks: Remarks) -> bool:
    letters = pl.col("title").str.to_lowercase().str.replace_all(r"\P{L}", "")
    titles = screened.sort("position", maintain_order=True).select(letters).to_series().drop_nulls()
    earlier = titles.shift()
    rises, falls = int((titles > earlier).sum()), int((titles < earlier).sum())
    # Tools differ in how they sort spaces, accents and articles, so some steps go the other way.
    if rises + falls < 20 or min(rises, falls) > 0.15 * (rises + falls):
        return False
    remarks.warnings.append(
        "The screening order is the alphabetical order of the titles, so it is neither ranked nor "
        "random, and says little about the records that are left. Screen by rank, or test a random "
        "sample with `tar sample`."
    )
    return True


def _screening(
    frame: pl.DataFrame, n_absent: int, n_random: int | None, is_arbitrary: bool
) -> ScreeningSoFar:
    pool = frame.filter(~_prior)
    worst = pl.when(_mark == EXCLUDE).then(-math.inf).otherwise(math.inf)
    screened = pool.drop_nulls("mark").sort(_position.fill_null(worst), _mark)
    if n_random is None:
        drawn = screened["drawn_at_random"].fill_null(False)
        n_random = int(drawn.cum_min().sum()) or None
    return ScreeningSoFar(
        screened["mark"].to_numpy().astype(np.int8),
        pool.height + n_absent,
        inputs={} if n_random is None else {"n_random": min(n_random, pool.height + n_absent)},
        is_assumed=not _mixed_ties(screened).is_empty(),
        n_unplaced=screened.filter(_position.is_null() & (_mark != EXCLUDE)).height,
        is_arbitrary=is_arbitrary,
    )
