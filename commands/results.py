"""A study's results: `evaluate`, `report` and `sql`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from .. import defaults
from .options import (
    Datasets,
    Db,
    Format,
    Methods,
    Plugins,
    Protocols,
    Report,
    show,
)

app = Typer()


@app.command()
def evaluate(
    method: Methods = None,
    target: Annotated[list[float] | None, Option(help="Only this recall target.")] = None,
    dataset: Datasets = None,
    protocol: Protocols = None,
    pooled: Annotated[bool, Option("--pooled", help="Average over each rule's settings.")] = False,
    plugin: Plugins = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Score each setting's first stops against the optimal stop."""
    from ..evaluate.summary import evaluate

    chosen = {"targets": target or [], "datasets": dataset or [], "protocols": protocol or []}
    show(evaluate(*method or [], pooled=pooled, db=db, **chosen), format)


@app.command()
def report(
    out: Report = Path(defaults.REPORT),
    figures: Annotated[Path | None, Option(help="Also save the figures in this folder.")] = None,
    figure_format: Annotated[Literal["svg", "pdf", "png"], Option(help="Their format.")] = "svg",
    dataset: Datasets = None,
    protocol: Protocols = None,
    plugin: Plugins = None,
    db: Db = None,
) -> None:
    """Write the results as one HTML page that works offline."""
    from ..evaluate.report import write_report

    chosen = {"datasets": dataset or [], "protocols": protocol or []}
    print(write_report(out, figures=figures, figure_format=figure_format, db=db, **chosen))


@app.command()
def sql(query: str, db: Db = None, format: Format = "table") -> None:
    """Query the store, read-only. Start from the views stops and decisions."""
    from ..store import sql

    show(sql(query, db=db), format)
