"""The pool's records, into and out of the project's file."""

import json
from collections.abc import Sequence

import polars as pl

from .database import Database, insert

CITATION = (
    "abstract", "authors", "year", "journal", "volume", "issue", "pages", "doi", "pmid",
    "openalex_id", "url", "keywords", "type",
)  # fmt: skip
DETAILS = (*CITATION, "fields")
_CHUNK = 10_000


def add_records(db: Database, records: pl.DataFrame) -> None:
    """`records` has `row`, `record_id`, the number of its `source`, `title` and the details."""
    insert(db, "records", records.select("row", "record_id", "source", "title").iter_rows())
    insert(db, "details", records.select("row", *DETAILS).iter_rows())


def read_pool(
    db: Database, details: Sequence[str], rows: Sequence[int] | None = None
) -> pl.DataFrame:
    """The identifier, title and these details of all records, or of `rows` in the order given."""
    schema = dict.fromkeys(("record_id", "title", *details), pl.String)
    columns = ", ".join(f"details.{name}" if name in DETAILS else name for name in schema)
    if rows is None:
        cursor = db.execute(f"SELECT {columns} FROM records JOIN details USING (row) ORDER BY row")
    else:
        cursor = db.execute(
            f"SELECT {columns} FROM json_each(?) AS chosen "
            "JOIN records ON records.row = chosen.value JOIN details USING (row) "
            "ORDER BY chosen.key",
            [json.dumps(list(rows))],
        )
    frames = [pl.DataFrame(schema=schema)]
    while chunk := cursor.fetchmany(_CHUNK):
        frames.append(pl.DataFrame(list(zip(*chunk, strict=True)), schema, orient="col"))
    return pl.concat(frames)
