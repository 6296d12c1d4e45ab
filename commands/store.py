"""The store itself: `tar store`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from .options import (
    Db,
    Format,
    show,
)

app = Typer(no_args_is_help=True, help="Merge into the store, or remove from it.")


@app.command()
def merge(
    others: Annotated[list[Path] | None, Argument(help="Other stores to take in.")] = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Take in waiting results, and any other stores named. Prints what was added."""
    from ..store import merge

    show(asdict(merge(others or [], db=db)), format)


@app.command()
def remove(
    names: Annotated[list[str], Argument(help="Dataset names, trace ids and variants.")],
    db: Db = None,
    format: Format = "table",
) -> None:
    """Remove datasets or traces, with their decisions. Prints what was removed."""
    from ..store import remove

    show(asdict(remove(names, db=db)), format)
