"""The report, and its headline table."""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...data.errors import InputError
from ...data.files import published
from ...store.files import StorePath, store_path
from ...store.queries import open_reading
from ...store.traces import select_evidence
from . import statistics
from .page import render_page
from .pictures import CONVERTERS, FigureFormat, save_figures
from .results import read_results, read_stops
from .views import Views


def write_report(
    out: str | os.PathLike[str],
    *,
    figures: str | os.PathLike[str] | None = None,
    figure_format: FigureFormat = "svg",
    target: float | None = None,
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    traces: Sequence[str] = (),
    db: StorePath = None,
) -> Path:
    """Write one HTML file that works offline and, into the folder `figures`, its figures."""
    path = report_path(out, db)
    if figure_format not in CONVERTERS:
        raise InputError(f"Figures are saved as {', '.join(CONVERTERS)}, not {figure_format!r}.")
    with open_reading(db) as store:
        views = Views(read_results(store, datasets, protocols, traces))
    with published(path) as draft:
        draft.write_text(render_page(views), encoding="utf-8")
    if figures is not None:
        save_figures(views, Path(figures), figure_format)
    return path


def report_path(out: str | os.PathLike[str], db: StorePath) -> Path:
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm") or path.resolve() == store_path(db):
        raise InputError(f"The report's name must end in .html and not be the store's, not {path}.")
    return path


def reliability(
    *,
    targets: Sequence[float] = (),
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    traces: Sequence[str] = (),
    db: StorePath = None,
) -> pl.DataFrame:
    """How often each setting met its target, and the work it saved, with 95% intervals.

    One row per protocol, target and setting, by work saved. Every review weighs the same, however
    many runs it has. `verdict` is reliable, unproven, doubtful, unreliable or yardstick.
    """
    with open_reading(db) as store:
        stops = read_stops(store, select_evidence(store, datasets, protocols, traces))
    if targets:
        stops = stops.filter(pl.col("recall_target").is_in(list(map(float, targets))))
    if stops.is_empty():
        raise InputError("No stored stops match. Run `tar stop` first, or choose another target.")
    keys = ("protocol", "recall_target", "method", "setting")
    intervals = [
        f"{name}{end}" for name in ("reliability", "work_saved") for end in ("", "_low", "_high")
    ]
    return (
        statistics.by_setting(statistics.by_review(stops, keys), keys)
        .select(*keys, "verdict", *intervals, "extra_work", "n_reviews", "n_runs", "in_sample")
        .sort("protocol", "recall_target", -pl.col("work_saved"), "setting")
    )
