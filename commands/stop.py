"""Replaying: `stop`, and `methods`, which lists the rules."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from .. import defaults
from .options import (
    Datasets,
    Db,
    Format,
    Jobs,
    Methods,
    Params,
    Plugins,
    Protocols,
    in_pairs,
    show,
)

app = Typer()


@app.command()
def stop(
    method: Methods = None,
    grid: Annotated[bool, Option("--grid", help="Replay the grid, not just the default.")] = False,
    param: Params = None,
    grid_file: Annotated[Path | None, Option(help="A TOML file of rules and values.")] = None,
    every: Annotated[int, Option(help="Records between checkpoints.")] = defaults.DECIDE_EVERY,
    dataset: Datasets = None,
    protocol: Protocols = None,
    jobs: Jobs = None,
    plugin: Plugins = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Replay stopping rules over the stored traces. Repeat --param to make a grid of your own."""
    from ..evaluate.grids import read_grid
    from ..evaluate.replay import stop

    methods = [*(method or []), *(read_grid(grid_file) if grid_file else [])]
    chosen = {"datasets": dataset or [], "protocols": protocol or []}
    counts = stop(
        *methods, grid=grid, params=in_pairs(param), every=every, jobs=jobs, db=db, **chosen
    )
    show(counts, format)


@app.command()
def methods(
    protocols: Annotated[bool, Option("--protocols", help="List ranking protocols.")] = False,
    plugin: Plugins = None,
    format: Format = "table",
) -> None:
    """List the stopping rules with their inputs, parameters and citations."""
    from polars import DataFrame

    if protocols:
        from ..rankings.protocols import protocol_rows as rows
    else:
        from ..stopping.reference import method_rows as rows
    for row in rows() if format == "table" else [DataFrame(rows())]:
        show(row, format, end="\n\n" if format == "table" else "\n")
