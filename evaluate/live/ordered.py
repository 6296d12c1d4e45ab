"""A verdict from the order of screening, as a file holds it or as far as counts tell it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...data.errors import InputError
from ...data.readers import ReadOptions, read_records
from ...data.readers.remarks import Remarks, naming
from ...data.readers.source import MAX_RECORDS
from .criterion import Criterion, highest_recall
from .guard import Ground, is_certain, shows_lift
from .plot import write_plot
from .rebuild import NUMBERED_AFTER_SORTING, rebuild
from .screening import EXCLUDE, INCLUDE, ScreeningSoFar
from .verdict import Verdict
from .wording import worded

_WEAKEST_FIRST: list[Ground | None] = [None, "bound", "lift", "certain"]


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
            if rebuilt.looks_sorted and criterion.allows(readings):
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
    readings = [ScreeningSoFar(marks, total, is_assumed=True)]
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
    is_exact = all(each.is_exact for each in readings)
    # The reading without duplicates is only a further hurdle, so it may hold disputed ones.
    if criterion.setting.rule.key == "CALIBRATED" and not screening.is_exact:
        raise InputError(
            "CALIBRATED needs the full, exact order, without ties, missing times or unresolved "
            "records. Resolve those, or leave out --method to use CMH."
        )
    grounds: list[Ground | None] = [criterion.ground(each) for each in readings]
    ground = min(grounds, key=_WEAKEST_FIRST.index)
    decision = min((criterion.decision(each) for each in readings), key=bool)
    p_value = max(map(criterion.p_value, readings))
    if not criterion.is_cmh and not is_exact:
        remarks.warnings.append(
            f"Where the order or a decision is in doubt, the worst case is known only for CMH. "
            f"{criterion.setting.rule.key} might decide otherwise on the true history."
        )
    recall_at = partial(_claimable_recall, readings)
    verdict = Verdict(
        verdict="stop" if ground else "continue",
        p_value=p_value,
        n_total=screening.n_total,
        n_screened=screening.n_screened,
        n_included=screening.n_included,
        n_unresolved=screening.n_unresolved,
        n_priors=n_priors,
        target=criterion.target,
        confidence=criterion.confidence,
        recall_lower=recall_at(criterion.confidence) if screening.n_included else None,
        ground=ground,
        method=str(criterion.setting),
        warnings=remarks.warnings,
        notes=remarks.notes,
        run_of_excludes=screening.run if order else None,
        n_more_excludes=0 if ground else criterion.excludes_needed(readings),
        shows_lift=all(shows_lift(each, criterion.confidence) for each in readings),
        order=order,
        is_exact_order=is_exact,
        evidence={"p_value": p_value} if criterion.is_cmh else decision.evidence,
    )
    if plot:
        write_plot(plot, verdict, recall_at, screening if order else None, criterion)
    return worded(verdict, criterion, decision.stop)


def _claimable_recall(readings: Sequence[ScreeningSoFar], confidence: float) -> float:
    return highest_recall(lambda target: Criterion(target, confidence).allows(readings))
