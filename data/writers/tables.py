"""Tables as files, safe to open in a spreadsheet."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from ..errors import InputError
from ..files import published

_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """In the format that the name says. CSV and TSV are made safe for spreadsheets."""
    with published(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                frame.write_parquet(draft)
            case ".jsonl":
                frame.write_ndjson(draft)
            case ".csv":
                for_spreadsheets(frame).write_csv(draft)
            case ".tsv":
                for_spreadsheets(frame).write_csv(draft, separator="\t")
            case _:
                raise InputError(f"{path.name} must end in .csv, .tsv, .parquet or .jsonl.")


def flat_cell(value: Any) -> Any:
    """A list or mapping as JSON text, and any other value as it is."""
    if isinstance(value, pl.Series):
        value = value.to_list()
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(json_ready(value), default=str, ensure_ascii=False)
    return value


def json_ready(value: Any) -> Any:
    """The value with None for NaN and infinity, which JSON lacks."""
    if isinstance(value, Mapping):
        return {name: json_ready(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, Decimal):
        return float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Flat cells, with an apostrophe before any text that would run as a formula."""
    plain = frame.select(cs.numeric() | cs.boolean() | cs.string() | cs.date() | cs.datetime())
    flat = frame.with_columns(
        pl.Series(column.name, [v if v is None else str(flat_cell(v)) for v in column], pl.String)
        for column in frame
        if column.name not in plain.columns
    )
    names = pl.DataFrame({"name": flat.columns}, {"name": pl.String}).select(_quoted("name"))
    flat.columns = names["name"].to_list()
    return flat.with_columns(
        _quoted(index) for index, dtype in enumerate(flat.dtypes) if dtype == pl.String
    )


def _quoted(column: str | int) -> pl.Expr:
    text = pl.nth(column) if isinstance(column, int) else pl.col(column)
    is_formula = text.str.contains(_FORMULA_START) & ~text.str.contains(_NUMBER)
    return text.str.replace("^", pl.when(is_formula).then(pl.lit("'")).otherwise(pl.lit("")))
