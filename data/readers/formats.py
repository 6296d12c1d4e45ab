"""Tell a file's format from its content, and load it as a frame of text."""

import re
from pathlib import Path

import polars as pl

from ..errors import InputError
from .columns import KNOWN, plain
from .options import ReadOptions
from .remarks import Remarks
from .source import InputFile, text_frame
from .tables import ZIP, load_table
from .tagged import DIALECTS, Dialect, parse_tagged

PROJECT = "ASReview project"

_BIBTEX = re.compile(r"^\s*@[A-Za-z]+\s*[{(]", re.MULTILINE)


def load(path: Path, options: ReadOptions, remarks: Remarks) -> tuple[str, pl.DataFrame]:
    """The format's name and its records. Each parser is imported only when it is needed."""
    source = InputFile.of(path, options.encoding)
    if source.magic.startswith(ZIP):
        with source.archive() as archive:
            if "project.json" in archive.namelist():
                from .asreview import load_project

                return PROJECT, load_project(archive, lambda data: load(data, options, remarks)[1])
    elif source.magic.startswith(b"PAR1"):
        pass
    elif source.head.lstrip().startswith("<"):
        from .markup import parse_xml

        frame = text_frame(parse_xml(path))
        if frame.is_empty():
            raise InputError("there are no PubMed or EndNote records in this XML or HTML.")
        return "PubMed XML" if "pmid" in frame.columns else "EndNote XML", frame
    elif dialect := _dialect(head := _before_any_table(source.head)):
        records = parse_tagged(source.lines(), dialect, options.named_columns, remarks)
        return dialect.name, text_frame(records)
    elif _BIBTEX.search(head):
        from .bibtex import parse_bibtex

        return "BibTeX", text_frame(parse_bibtex("".join(source.lines())))
    return load_table(source, (*KNOWN, *options.named_columns), options.sheet)


def _before_any_table(head: str) -> str:
    """A table's cells can hold whole references, so nothing below its header counts."""
    known, lines = set(map(plain, KNOWN)), head.splitlines()
    for number, line in enumerate(lines[:60], 1):
        if known.intersection(map(plain, re.split(r"[,;\t|]", line))):
            return "\n".join(lines[:number])
    return head


def _dialect(head: str) -> Dialect | None:
    starts = {dialect.first_record(head): dialect for dialect in reversed(DIALECTS)}
    lines = [line for line in starts if line is not None]
    return starts[min(lines)] if lines else None
