"""Merging searches: `tar data dedupe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from .options import Format, show
from .reading import ReadsFiles, reading

app = Typer()


@app.command(cls=ReadsFiles)
def dedupe(
    context: Context,
    files: Annotated[list[Path], Argument(help="Search results, in any formats.")],
    out: Annotated[Path, Option(help="The clean file: .ris, .csv or .xlsx.")],
    groups: Annotated[Path | None, Option(help="A table of every record and its group.")] = None,
    doubtful: Annotated[Path | None, Option(help="A table of possible duplicates.")] = None,
    format: Format = "table",
) -> None:
    """Merge searches into one file without duplicates. Doubtful pairs are listed and kept."""
    from ..data.duplicates import deduplicate_files

    options = reading(context)
    result = deduplicate_files(files, out, groups=groups, doubtful=doubtful, options=options)
    show(result.counts, format)
