"""The one path from any supported file to records, and from those to a labelled review."""

import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from ..errors import InputError
from ..review import Review
from . import columns, rayyan, tools
from .decisions import decision_columns, read_decisions
from .duplicates import with_repeats
from .fields import read_fields, with_unique_ids, without_captions
from .formats import PROJECT, load
from .groups import with_true_groups
from .notes import with_noted_columns
from .options import LISTS, ReadOptions
from .order import OrderEvidence, read_order
from .records import SCHEMA, Records
from .remarks import Remarks, listed, naming
from .source import check_size

log = logging.getLogger(__name__)

_LOG = tools.RAYYAN_LOG.name
_GIVEN_TWICE = "One file is given as two lists. Name each file once."
_LOG_ORDER = OrderEvidence("times", "the times of first votes in Rayyan's log")


def read_records(path: str | Path, options: ReadOptions | None = None) -> Records:
    """The records of any supported file, with what it holds of decisions and their order."""
    path, options, remarks = Path(path), options or ReadOptions(), Remarks()
    if options.holds or options.includes or options.excludes or options.maybes:
        records = _read_lists(path, options, remarks)
    else:
        records = _with_later_searches(_read_file(path, options, remarks), options, remarks)
    frame = with_unique_ids(records.frame, remarks)
    if options.log:
        records = _with_log(replace(records, frame=frame), Path(options.log), options, remarks)
        frame = records.frame
    if records.order.source:
        remarks.notes.append(f"Order from {records.order.source}.")
    if records.order.problem:
        remarks.warnings.append(f"The order cannot be read: {records.order.problem}")
    notes, warnings = tuple(remarks.notes), tuple(remarks.warnings)
    return replace(records, frame=frame, notes=notes, warnings=warnings)


def read_review(path: str | Path, options: ReadOptions | None = None) -> Review:
    """A file in which every record is an include or an exclude, named after its stem."""
    path = Path(path)
    records = read_records(path, options)
    decision = records.frame["decision"]
    with naming(path):
        if not records.has_decisions:
            raise InputError(NO_DECISIONS)
        for words, undecided in (
            ("have no decision", decision.is_null()),
            ("are maybes or conflicts", decision.is_in(["maybe", "conflict"])),
        ):
            if len(ids := records.frame["record_id"].filter(undecided)):
                raise InputError(
                    f"{len(ids)} of {len(decision)} records {words} ({listed(ids, 3)}). A "
                    "simulation needs every record included or excluded. For a review that is "
                    "under way, use `tar check`."
                )
    log.info("%s: %s", path.name, " ".join(records.notes))
    for warning in records.all_warnings():
        log.warning("%s: %s", path.name, warning)
    return Review(path.stem, records.frame.with_columns(label=decision == "include"), path.name)


NO_DECISIONS = (
    "no decisions were found. Name their column with --label-column or, if the file is one list "
    "of several, say which, as in --holds includes --excludes FILE."
)


def _read_file(
    path: Path, options: ReadOptions, remarks: Remarks, is_list: bool = False
) -> Records:
    with naming(path):
        format_name, table = load(path, options, remarks)
        if table.is_empty():
            raise InputError("there are no records in it.")
        if rayyan.is_log(table):
            votes = rayyan.read_log(table, options, remarks).with_columns(given_id="record_id")
            frame, ids = _complete(votes), votes.select("record_id")
            return Records(path.stem, _LOG, frame, True, _LOG_ORDER, path, tools.RAYYAN_LOG, ids)
        table = table.drop(columns.require(table, name) for name in options.ignored_columns)
        table = with_noted_columns(without_captions(table, options, remarks))
        frame = read_fields(table, options, remarks)
        names = [] if is_list else decision_columns(table, options, remarks)
        chosen = replace(options, label_columns=names)
        decisions = None if is_list else read_decisions(table, chosen, remarks)
        if decisions is None and not any(column.count() for column in frame):
            raise InputError(
                f"no column of titles or decisions was found among {listed(table.columns, 12)}. "
                "Name them with --title-column and --label-column."
            )
        frame = _complete(frame if decisions is None else frame.hstack(decisions))
        reviewer = columns.find(table, columns.REVIEWER)
        frame = with_repeats(frame, table[reviewer] if reviewer else None, remarks)
        order, positions = read_order(table, frame["decision"].is_not_null() | is_list, options)
    tool = tools.tool_of(table, names)
    if format_name == PROJECT:
        tool = tools.ASREVIEW_PROJECT
        if not options.order:
            order = OrderEvidence("positions", "the ASReview project's record", column="position")
    frame = _complete(frame.with_columns(position=positions))
    if columns.has(table, *columns.GROUP):
        frame = with_true_groups(frame, remarks)
    has_decisions = decisions is not None
    return Records(
        path.stem, format_name, frame, has_decisions, order, path, tool, table, tuple(names)
    )


def _with_later_searches(records: Records, options: ReadOptions, remarks: Remarks) -> Records:
    parts = [records]
    for file in map(Path, options.unscreened):
        if file.resolve() in {part.path.resolve() for part in parts}:
            raise InputError(_GIVEN_TWICE)
        own = Remarks()
        part = _read_file(file, ReadOptions(encoding=options.encoding), own, is_list=True)
        added = part.frame.with_columns(position=None, prior=None, group=None, is_added=True)
        parts.append(replace(part, frame=_complete(added.drop("is_repeat"))))
        remarks.notes.append(f"{file.name} adds {added.height:,} unscreened records to the pool.")
        remarks.warnings += [f"{file.name}: {warning}" for warning in own.warnings]
    return _joined(parts)


def _read_lists(path: Path, options: ReadOptions, remarks: Remarks) -> Records:
    if options.holds not in LISTS:
        raise InputError(f"Say which list {path.name} is: --holds {' or '.join(LISTS)}.")
    lists = [(path, options.holds)]
    lists += [(Path(other), name) for name in LISTS for other in getattr(options, name)]
    if len({file.resolve() for file, _ in lists}) < len(lists):
        raise InputError(_GIVEN_TWICE)
    parts = []
    for file, name in lists:
        own = Remarks()
        part = _read_file(file, options, own, is_list=True)
        decided = _complete(part.frame.with_columns(decision=pl.lit(LISTS[name])))
        parts.append(replace(part, frame=decided))
        remarks.notes.append(" ".join([f"{file.name} holds the {name}.", *own.notes]))
        remarks.warnings += [f"{file.name}: {warning}" for warning in own.warnings]
    # Only times compare across files: rows and positions may start again in each.
    kinds = {part.order.kind for part in parts if part.frame["decision"].count()}
    order = (
        next(p.order for p in parts if p.order.kind == "times")
        if kinds == {"times"}
        else OrderEvidence()
    )
    return replace(_joined(parts), has_decisions=True, order=order, tool=tools.LISTS)


def _with_log(records: Records, path: Path, options: ReadOptions, remarks: Remarks) -> Records:
    own = ReadOptions(encoding=options.encoding, time_format=options.time_format)
    votes = _read_file(path, own, remarks)
    if votes.format != _LOG:
        raise InputError(f"{path.name} is not Rayyan's log. Give its customizations_log.csv.")
    logged = votes.frame.select("record_id", "decision", "n_votes", "position")
    frame = rayyan.with_log(records.frame, logged, remarks)
    if not frame.head(records.frame.height)["position"].count():
        raise InputError(
            f"{path.name} has no vote on any of these records. Is it another review's?"
        )
    n_absent = frame.height - records.frame.height
    return replace(
        records,
        frame=frame,
        table=pl.concat([records.table, records.table.clear(n_absent)]),
        has_decisions=True,
        order=_LOG_ORDER,
        # An export that lacks some of the voted records was filtered, and may lack others too.
        tool=tools.RAYYAN_LOG if n_absent else tools.RAYYAN_EXPORT,
    )


def _joined(parts: list[Records]) -> Records:
    frame = pl.concat(part.frame for part in parts)
    check_size(frame.height)
    table = pl.concat((part.table for part in parts), how="diagonal")
    return replace(parts[0], frame=frame, table=table)


def _complete(frame: pl.DataFrame) -> pl.DataFrame:
    absent = (pl.lit(None).alias(name) for name in SCHEMA if name not in frame.columns)
    return frame.with_columns(absent).select(SCHEMA.names()).cast(SCHEMA)
