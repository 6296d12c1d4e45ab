"""Makes the shipped files of CALIBRATED and RLSTOP, and prints the tables of docs/calibrated.md.

    python benchmarks/calibration.py [STORE]

Traces that STORE holds already are reused. The first run takes about 6 CPU-minutes.
"""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import HERE, ONE_THREAD, SHARED

os.environ.update(ONE_THREAD)

import numpy as np
import polars as pl

from tarstop.data.orders import read_orders
from tarstop.evaluate.calibration import (
    Calibrated,
    FinishedOrder,
    calibrate_runs,
    first_stops,
    load_runs,
    scored,
    summarise,
)
from tarstop.rankings import rank
from tarstop.stopping import get_rule
from tarstop.stopping.parameters import LEVELS
from tarstop.store import add_traces

REPEATS = {"repke": 3, "cal": 2, "autotar": 2, "uncertainty": 1}
# Neither puts the likeliest includes first as it learns, so they are tested but not calibrated on.
UNLIKE = ("clef2019_sheffield_bm25", "uncertainty")
CONFIDENCES = (0.8, 0.9, 0.95)
USUAL = {"recall_target": 0.95, "confidence": 0.95}
N_SET_ASIDE = 22


def main(db: Path) -> None:
    manifest = pl.read_csv(SHARED / "data/manifest.csv").filter(pl.col("kind") != "raw")
    manifest = manifest.with_columns(review=pl.col("name").str.split("/").list.last())
    everything = traces(db)
    runs = [run for run in everything if run.protocol not in UNLIKE]
    credits = manifest.filter(~pl.col("name").str.starts_with(UNLIKE[0]))["credit"]

    shipped = {}
    for key in ("CALIBRATED", "RLSTOP"):
        shipped[key] = calibrate_runs(runs, key, targets=LEVELS, confidences=CONFIDENCES)
        shipped[key].content["credits"] = sorted(set(credits))
        shipped[key].write(HERE.parent / "stopping/learned" / f"{key.lower()}.json")

    names = sorted(set(manifest["review"]))
    aside = set(np.random.default_rng(0).choice(names, N_SET_ASIDE, replace=False))
    development = [run for run in runs if run.review not in aside]
    unseen = [run for run in runs if run.review in aside]
    methods = ("CALIBRATED", "CMH", "HEURISTIC_FIX", "RLSTOP")
    results = [named(tested(calibrate_runs(development, key), unseen), key) for key in methods]
    show("Reviews set aside", pl.concat(results), "rule")
    show("Reviews set aside, by protocol", results[0], "protocol")

    others = shipped | {key: calibrate_runs(runs, key) for key in methods[1:3]}
    results = [named(others[key].stops.filter(**USUAL), key) for key in methods]
    show("Cross-validated", pl.concat(results), "rule")
    show("By target and confidence", shipped["CALIBRATED"].stops, "recall_target", "confidence")
    show("RLSTOP by target", shipped["RLSTOP"].stops.filter(confidence=0.95), "recall_target")
    fields = manifest.unique("review", keep="first").select("review", "field")
    stops = (
        results[0]
        .join(fields, "review")
        .with_columns(
            records=bands("n_total", 500, 2000, 5000),
            includes=bands("n_included", 20, 100),
            field=pl.when(pl.col("review").n_unique().over("field") > 2)
            .then("field")
            .otherwise(pl.lit("other")),
        )
    )
    for column in ("protocol", "records", "includes", "field"):
        show(f"By {column}", stops, column)

    rng = np.random.default_rng(0)
    unlike = [run for run in everything if run.protocol in UNLIKE] + [
        FinishedOrder(run.review, run.n_total, shuffled(run, rng), "shuffled") for run in runs
    ]
    show("Unlike the calibration", tested(shipped["CALIBRATED"], unlike), "protocol")


def traces(db: Path) -> list[FinishedOrder]:
    for protocol, repeats in REPEATS.items():
        reviews = sorted((SHARED / "data/reviews").glob("*.parquet"))
        rank(*reviews, protocol=protocol, repeats=repeats, jobs=1, db=db)
    for path in sorted((SHARED / "data/orders").glob("*.parquet")):
        add_traces(read_orders(path), db=db)
    return load_runs(db=db)


def tested(result: Calibrated, runs: Sequence[FinishedOrder]) -> pl.DataFrame:
    """The stops of the rule as a user gets it: from its file."""
    with tempfile.TemporaryDirectory() as folder:
        result.write(path := Path(folder, "calibration.json"))
        setting = get_rule(result.content["rule"]).setting(calibration=path)
        return scored(runs, 0.95, [0.95], first_stops(runs, [setting]))


def shuffled(run: FinishedOrder, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(run.n_total, len(run.positions), replace=False)) + 1


def named(stops: pl.DataFrame, key: str) -> pl.DataFrame:
    tuned = key in ("CMH", "HEURISTIC_FIX")
    return stops.with_columns(rule=pl.lit(key + ", calibrated" * tuned))


def bands(column: str, *edges: int) -> pl.Expr:
    labels = [f"under {edges[0]:,}", *(f"from {edge:,}" for edge in edges)]
    band = pl.sum_horizontal(pl.col(column) >= edge for edge in edges)
    return band.replace_strict(dict(enumerate(labels)), return_dtype=pl.Enum(labels))


def show(title: str, stops: pl.DataFrame, *by: str) -> None:
    names = [name.replace("_", " ").capitalize() for name in by]
    names += ["Reviews", "Traces", "Target met", "95% interval", "Worst recall", "Extra work"]
    names += ["CMH: met", "CMH: extra", "Ratio"]
    print(f"\n{title}\n\n| {' | '.join(names)} |\n{'|---' * len(names)}|")
    for row in summarise(stops, *(name for name in by if name not in USUAL)).to_dicts():
        print(
            f"| {' | '.join(str(row[name]) for name in by)}",
            "| {n_reviews} | {n_traces} | {reliability:.1%} | {lower:.0%} to {upper:.0%}"
            " | {worst_recall:.0%} | {extra_work:.1%} | {cmh_reliability:.1%}"
            " | {cmh_extra_work:.1%} | {ratio:.2f} |".format(**row),
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if sys.argv[1:] else Path(scratch, "calibration.duckdb"))
