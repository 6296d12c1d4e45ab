"""Colandr's export of screenings: a row for each vote, in the order in which they were cast."""

import polars as pl

from . import columns
from .codes import decode
from .fields import without_point
from .notes import agreement
from .options import ReadOptions
from .remarks import Remarks

_COLUMNS = ("study_id", "screening_stage", "screening_status")


def is_log(frame: pl.DataFrame) -> bool:
    return columns.has(frame, *_COLUMNS, "screening_exclude_reasons")


def read_log(frame: pl.DataFrame, options: ReadOptions, remarks: Remarks) -> pl.DataFrame:
    """A row for each record with a vote on its title and abstract, in the order of first votes."""
    study, stage, status = (columns.require(frame, name) for name in _COLUMNS)
    votes = frame.filter(pl.col(stage).str.to_lowercase() == "citation").drop_nulls(study)
    if n_later := frame.height - votes.height:
        remarks.notes.append(f"Left out as no vote on a title and abstract: {n_later} rows.")
    votes = votes.select(
        record_id=without_point(pl.col(study)), vote=decode(votes[status], options, remarks)
    )
    records = votes.group_by("record_id", maintain_order=True).agg("vote")
    return records.with_row_index("position", offset=1).select(
        "record_id",
        "position",
        decision=agreement(pl.col("vote")),
        n_votes=pl.col("vote").list.drop_nulls().list.len(),
    )


def without_settled_votes(log: pl.DataFrame, export: pl.DataFrame) -> pl.DataFrame:
    """The export's status knows how many votes a record needs, so the log only adds the order."""
    settled = export.drop_nulls("decision")["record_id"].implode()
    is_open = ~pl.col("record_id").is_in(settled)
    return log.with_columns(pl.when(is_open).then(pl.col("decision", "n_votes")))
