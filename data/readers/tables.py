"""Delimited text, spreadsheets, Parquet and JSON Lines, as frames of text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ..errors import InputError
from .columns import KNOWN, plain
from .remarks import listed, naming, quote
from .source import InputFile, batches, check_size, check_unpacked_size, text_frame, tidy

ZIP = b"PK\x03\x04"
WORKBOOK = "spreadsheet"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SEPARATORS = ",;\t|"
_TOP_ROWS = 60

Row = Sequence[str]


class Header(NamedTuple):
    """Compares so that the likelier header is the greater."""

    n_known: int
    width: int
    row: int


def read_table(
    path: str | Path,
    header: Collection[str] = KNOWN,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pl.DataFrame:
    """Any table as text columns, trimmed, with null for an empty cell and without empty rows.

    The header is the row that holds most of the names in `header`, ignoring letter case and
    punctuation, and a column so recognised is renamed to the name given. An unnamed column
    becomes `column 3`, and the second of two with one name `name (2)`.
    """
    with naming(path := Path(path)):
        _, frame = load_table(InputFile.of(path, encoding), header, sheet)
    wanted = {plain(name): name for name in header if name not in frame.columns}
    return frame.rename({c: wanted.pop(plain(c)) for c in frame.columns if plain(c) in wanted})


def load_table(
    source: InputFile, header: Collection[str], sheet: str | None
) -> tuple[str, pl.DataFrame]:
    """The format's name and the table, with its columns named as in the file."""
    known = set(map(plain, header))
    start = source.head.lstrip()
    if source.magic.startswith(b"PAR1"):
        name, frame = "Parquet", _parquet(source.path)
    elif source.magic.startswith((ZIP, _OLD_EXCEL)):
        name, frame = WORKBOOK, _workbook(source, known, sheet)
    elif "\0" in start:
        raise InputError(
            "this is not text in a format that can be read. If it is compressed, unpack it; "
            "if it is UTF-16, add --encoding utf-16."
        )
    elif start.startswith("{"):
        name, frame = "JSON Lines", text_frame(_json_records(source.lines()))
    elif re.match(r"\[\s*\{", start):
        name, frame = "JSON", text_frame(_json_records(["".join(source.lines())]))
    else:
        name, frame = _delimited(source, known)
    if frame.width == 0:
        raise InputError("the file is empty.")
    return name, frame.filter(pl.any_horizontal(pl.all().is_not_null()))


def _delimited(source: InputFile, known: set[str]) -> tuple[str, pl.DataFrame]:
    csv.field_size_limit(2**31 - 1)

    def header_with(separator: str) -> Header:
        rows = csv.reader(io.StringIO(source.head, newline=""), delimiter=separator)
        return _find_header(list(islice(rows, _TOP_ROWS)), known)

    headers = {separator: header_with(separator) for separator in _SEPARATORS}
    separator = max(headers, key=lambda separator: headers[separator][:2])
    name = "TSV" if separator == "\t" else "CSV"
    padded = separator != "\t" and f'{separator} "' in source.head
    rows = csv.reader(source.lines(), delimiter=separator, strict=True, skipinitialspace=padded)
    try:
        return name, _frame(rows, headers[separator].row)
    except csv.Error:
        # Tab-separated files are often written without quoting, so a quote is just a character.
        if separator == "\t" and len({len(row) for row in _unquoted(source) if any(row)}) == 1:
            return name, _frame(_unquoted(source), headers[separator].row)
        raise InputError(
            f"a quotation mark is unmatched at or before line {rows.line_num}. "
            "The file may be cut short: export it again, or mend that line."
        ) from None


def _unquoted(source: InputFile) -> Iterator[Row]:
    """Web of Science ends each record with a tab, but not its header."""
    rows = (line.rstrip("\r\n").split("\t") for line in source.lines())
    yield (header := next(rows))
    yield from (row[:-1] if row[len(header) :] == [""] else row for row in rows)


def _find_header(rows: Sequence[Row], known: set[str]) -> Header:
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    widest, headers = 0, []
    for index, cells in enumerate(filled):
        n_known = len(known.intersection(plain(cell) for cell in cells if len(cell) < 100))
        # One known word proves little: "included" is also a decision.
        if n_known > 1 or len(cells) > widest:
            headers.append(Header(n_known, len(cells), index))
        widest = max(widest, len(cells))
    wide = [header for header in headers if header.width * 2 > widest or header.n_known]
    best = max(wide, key=lambda h: (h.n_known, h.width > 1, -h.row), default=None)
    return best or Header(0, 0, 0)


def _frame(rows: Iterable[Row], header_row: int) -> pl.DataFrame:
    rows = islice(rows, header_row, None)
    header = list(next(rows, ()))
    if not any(cell.strip() for cell in header):
        return pl.DataFrame()
    check_size(0, width := len(header))
    schema = dict.fromkeys(_distinct(header), pl.String)

    def records() -> Iterator[Row]:
        for number, row in enumerate(rows, header_row + 2):
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"row {number} has {len(row)} cells, but the header has {width}. "
                    "Put quotation marks around text that holds the separator."
                )
            if any(row) and row != header:  # files joined end to end repeat their header
                yield row

    frames = [pl.DataFrame(schema=schema)]
    for batch in batches(records()):
        columns = zip_longest(*batch, fillvalue="")
        filled = zip_longest(schema, islice(columns, width), fillvalue=[""] * len(batch))
        frames.append(tidy(pl.DataFrame(dict(filled), schema)))
    return pl.concat(frames)


def _distinct(header: Row) -> list[str]:
    """Polars reads `*` and `^...$` as patterns, so no column may have such a name."""
    names, uses = [], Counter[str]()
    for number, cell in enumerate(header, 1):
        stem = name = cell.strip().strip("^*") or f"column {number}"
        while uses[name]:
            uses[stem] += 1
            name = f"{stem} ({uses[stem]})"
        uses[name] += 1
        names.append(name)
    return names


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    # JSON can spell half a character, which is not text.
    return "" if value is None else str(value).encode(errors="replace").decode()


def _workbook(source: InputFile, known: set[str], sheet: str | None) -> pl.DataFrame:
    sheets = _sheets(source, known, only=sheet)
    likely = [name for name, (header, _) in sheets.items() if header.n_known] or list(sheets)
    if len(likely) > 1:
        raise InputError(f"the sheets {listed(likely)} all hold tables. Choose one with --sheet.")
    if not likely:
        return pl.DataFrame()
    header, rows = sheets[likely[0]]
    return _frame(rows, header.row)


def other_sheets(path: Path, sheet: str | None, header: Collection[str]) -> dict[str, pl.DataFrame]:
    """A workbook's tables besides the one that is read. `header` names that one's columns."""
    known = set(map(plain, (*KNOWN, *header)))
    sheets = _sheets(InputFile.of(path, "utf-8"), known, at_least=2)
    sheet = sheet or max(sheets, key=lambda name: sheets[name][0].n_known, default=None)
    return {name: _frame(rows, top.row) for name, (top, rows) in sheets.items() if name != sheet}


def _sheets(
    source: InputFile, known: set[str], only: str | None = None, at_least: int = 1
) -> dict[str, tuple[Header, Iterator[Row]]]:
    """The header and the rows of each sheet that has cells, if there are `at_least` so many."""
    from python_calamine import CalamineError, CalamineWorkbook

    if source.magic.startswith(ZIP):
        with source.archive() as archive:
            check_unpacked_size(archive.infolist())
    sheets = {}
    try:
        with source.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if only is not None and only not in book.sheet_names:
            raise InputError(f"there is no sheet {quote(only)}, only {listed(book.sheet_names)}.")
        if len(book.sheet_names) < at_least:
            return {}
        for name in [only] if only else book.sheet_names:
            if (cells := book.get_sheet_by_name(name, load_merged_cells=False)).height:
                rows = ([_text(cell) for cell in row] for row in cells.iter_rows())
                top = list(islice(rows, _TOP_ROWS))
                sheets[name] = _find_header(top, known), chain(top, rows)
    except CalamineError:
        raise InputError(
            "this cannot be read as a spreadsheet or an ASReview project. If it is an archive of "
            "exports, unpack it; if it is a spreadsheet, save it as CSV."
        ) from None
    return sheets


def _parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path, glob=False)
        check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
        frame.columns = _distinct(frame.columns)
        return tidy(pl.DataFrame([_text_column(column) for column in frame]))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("the Parquet file is damaged. Export it again.") from None


def _text_column(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series(column.name, map(_text, column.to_list()), pl.String)
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _json_records(texts: Iterable[str]) -> Iterator[dict[str, str]]:
    """Each text holds a record or an array of records."""
    for number, text in enumerate(texts, 1):
        try:
            parsed = json.loads(text.strip() or "[]")
            for record in parsed if isinstance(parsed, list) else [parsed]:
                names = _distinct([_text(name) for name in record])
                yield dict(zip(names, map(_text, record.values()), strict=True))
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            line = number + getattr(error, "lineno", 1) - 1
            raise InputError(
                f"line {line} is not valid JSON or not a record. Give an array of objects, or one "
                "whole object on each line."
            ) from None
