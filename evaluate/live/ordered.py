"""A verdict from the order of screening, as a file holds it or as far as counts tell it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...data.errors import InputError
from ...data.readers import ReadOptions, read_records
from ...data.readers.remarks import Remarks, naming
from ...data.readers.source import MAX_RECORDS
from ...stopping.guard import is_certain
from ...stopping.so_far import EXCLUDE, INCLUDE, ScreeningSoFar
from .criterion import Criterion
from .judging import Account, judge
from .rebuild import NUMBERED_AFTER_SORTING, rebuild
from .verdict import Verdict


def check(
    path: str | Path,
    criterion: Criterion | None = None,
    options: ReadOptions | None = None,
    *,
    total: int | None = None,
    n_priors: int = 0,
    n_votes: int | None = None,
    n_random: int | None = None,
    plot: Path | None = None,
) -> Verdict:
    """Judge a screening tool's export. Raises `InputError` if there can be no verdict.

    `total` is the size of the whole pool. The first `n_priors` decisions were known beforehand, and
    the `n_random` after them drawn at random. An exclude needs `n_votes` votes: by default two if
    any record has two.
    """
    criterion = criterion or Criterion()
    _check_total(total or 0)
    records = read_records(path, options)
    remarks = Remarks(list(records.notes), records.all_warnings())
    with naming(Path(path)):
        rebuilt = rebuild(records, remarks, total, n_priors, n_votes, n_random)
        readings, problem = rebuilt.readings, rebuilt.order_problem
        if not all(is_certain(each, criterion.target) for each in readings):
            if problem:
                raise InputError(problem)
            if rebuilt.looks_sorted and criterion.guarded.decision(readings[0]):
                raise InputError(NUMBERED_AFTER_SORTING)
    order = None if problem else records.order.source
    return _judge(readings, criterion, remarks, order, rebuilt.n_priors, plot)


def check_counts(
    total: int,
    screened: int,
    found: int,
    run: int,
    criterion: Criterion | None = None,
    *,
    plot: Path | None = None,
) -> Verdict:
    """Judge from the current `run` of excludes, as if every include had come just before it.

    Leave priors out of all counts. Maybes and conflicts are not found, and they end a run.
    """
    criterion = criterion or Criterion()
    _check_total(total)
    if min(found, run) < 0 or not found + run <= screened <= total:
        raise InputError(
            "The counts do not fit. None can be negative, found and run together cannot exceed "
            f"screened, and that cannot exceed the total: here {found}, {run}, {screened}, {total}."
        )
    if not criterion.is_cmh:
        raise InputError(f"{criterion.setting.rule.key} needs the order. Counts suit only CMH.")
    marks = np.repeat(
        np.array([EXCLUDE, INCLUDE, EXCLUDE], np.int8), [screened - found - run, found, run]
    )
    readings = [ScreeningSoFar(marks, total, priors_are_known=True, is_assumed=True)]
    order = "counts alone, with every include taken to come just before the last run of excludes"
    return _judge(readings, criterion, Remarks(), order, 0, plot)


def _check_total(total: int) -> None:
    if total > MAX_RECORDS:
        raise InputError(f"--total is above the limit of {MAX_RECORDS:,} records.")


def _judge(
    readings: Sequence[ScreeningSoFar],
    criterion: Criterion,
    remarks: Remarks,
    order: str | None,
    n_priors: int,
    plot: Path | None,
) -> Verdict:
    screening = readings[0]
    if not screening.n_total:
        raise InputError("There are no records besides the priors. Give --total.")
    if criterion.setting.rule.key == "CALIBRATED" and not screening.is_exact:
        raise InputError("CALIBRATED needs the full, exact order.")
    account = Account(order, n_priors, 0, remarks.warnings, remarks.notes)
    return judge(readings, criterion, account, plot)
