"""The default protocol, `repke`. Each part writes a page of docs/results/.

python benchmarks/ranking.py speed      2,000 records, against the first release and ASReview
python benchmarks/ranking.py large      50,000 records, against the first release
python benchmarks/ranking.py quality    effort against the first release; resumable
python benchmarks/ranking.py selection  ways of selecting a model, on the other reviews
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from harness import (
    SHARED,
    WORK,
    Usage,
    benchmark_reviews,
    markdown,
    measure,
    peer,
    released,
    write_results,
)
from numpy.typing import ArrayLike
from scipy import stats

from tarstop.data.readers import read_review
from tarstop.data.trace import Trace
from tarstop.rankings.protocols import get_protocol
from tarstop.rankings.simulation import Simulation
from tarstop.store.connection import open_store
from tarstop.store.traces import load_trace

PYTHONS = {"First release": released(), "Now": [sys.executable]}
USUAL_SIZE = ("Nagtegaal_2019", "Bannach-Brown_2019", "Cohen_2006_BetaBlockers")
REPEATS = 2
SELECTIONS = {
    "The default": {},
    "`--retune-every 1`": {"retune_every": 1},
    "`--as-in-paper`": {"metric": "recall", "retune_every": 4},
    "`--metric f1`": {"metric": "f1"},
    "`--models svm --no-tune`": {"models": "svm", "trials": 0},
}


def speed(scratch: Path) -> None:
    asreview = peer("asreview", "asreview") / "asreview"
    rows = []
    for name in USUAL_SIZE:
        records = read_review(SHARED / f"data/reviews/{name}.parquet").records
        file = scratch / f"{name}.csv"
        records.select("title", "abstract", label_included="label").write_csv(file)
        for repeats, n_timings in ((1, 3), (3, 1)):
            timings = [
                [_rank(side, file, repeats=repeats)[0].cpu_seconds for side in PYTHONS]
                for _ in range(n_timings)
            ]
            before, now = map(median, zip(*timings, strict=True))
            rows.append(
                {
                    "Review": f"{name}, {records.height:,} records",
                    "Repeats": repeats,
                    "First release": f"{before:.1f} s",
                    "Now": f"{now:.1f} s",
                    "Ratio": f"{before / now:.2f}",
                }
            )
    theirs = measure(asreview, "simulate", file).cpu_seconds
    ours = _rank("Now", file, repeats=1)[0].cpu_seconds
    write_results(
        "repke-speed",
        f"""# The default protocol on 2,000 records

CPU time of a whole `tar rank`, from reading a CSV file to writing the store. Three repeats are the
default. A single repeat is mostly spent loading libraries, and its time is the median of 3 runs.

{markdown(rows)}

On the last review, `asreview simulate` takes {theirs:.0f} s with its defaults, {theirs / ours:.0f}
times as long as one repeat of ours. It tunes nothing, and retrains after every record.""",
    )


def large(scratch: Path) -> None:
    files = sorted((SHARED / "data/reviews").iterdir())
    pool = pl.concat(pl.read_parquet(f, columns=["title", "abstract", "label"]) for f in files)
    file = scratch / "pooled.parquet"
    pool.sample(50_000, seed=1).write_parquet(file)
    rows, costs = [], []
    for side in PYTHONS:
        usage, db = _rank(side, file, repeats=1)
        costs.append((usage.cpu_seconds, db.stat().st_size))
        print(side, usage, costs[-1], file=sys.stderr)  # in case the other side fails
        [trace] = _traces(db).values()
        rows.append(
            {
                "Version": side,
                "CPU time": f"{usage.cpu_seconds:.0f} s",
                "Memory": f"{usage.peak_mb:,.0f} MB",
                "Store": f"{costs[-1][1] / 1e6:.0f} MB",
                "Stored rounds": len(trace.rounds),
                "Effort": f"{effort(trace.labels):.3f}",
                "Effort by frozen models": f"{_frozen_effort(trace):.3f}",
            }
        )
    time_ratio, size_ratio = np.divide(*costs)
    write_results(
        "repke-large",
        f"""# The default protocol on 50,000 records

One repeat on a sample of {len(files)} real reviews pooled. It is {time_ratio:.1f} times as fast as
the first release, and its store takes {1 / size_ratio:.0%} of the space.

{markdown(rows)}

Effort is the share of records screened to reach 95% recall. The last column tests the stored
scores, which are now fewer and rounded. It is the mean effort if, after a multiple of 250 records,
the rest is screened in the order of the newest stored scores.""",
    )


def quality(scratch: Path) -> None:
    files = benchmark_reviews()
    traces = {}
    for side in PYTHONS:
        db = WORK / f"repke {side}.duckdb"
        _rank(side, *files, repeats=REPEATS, db=db)
        traces[side] = _traces(db)
    efforts = {side: [] for side in PYTHONS}
    for file in files:
        for side in PYTHONS:
            runs = [traces[side][file.stem, repeat + 1] for repeat in range(REPEATS)]
            efforts[side].append(np.mean([effort(run.labels) for run in runs]))
    rows = [
        {"Version": name, "Effort": f"{np.mean(own):.4f}", "Minus now": gap(own, efforts["Now"])}
        for name, own in efforts.items()
    ]
    models = [round.model for trace in traces["Now"].values() for round in trace.rounds]
    write_results(
        "repke-quality",
        f"""# How well the default protocol ranks

Effort is the share of a review that is screened to reach 95% recall, so less is better. These are
means over the {len(files)} real reviews with at least 1,000 records and 1% includes, {REPEATS}
repeats each. Both versions start from the same 500 random records. No setting was chosen by its
effort on these reviews. The difference is paired by review, with its 95% interval.

{markdown(rows)}

The SVM ranked in {models.count("svm"):,} of the {len(models):,} rounds.""",
    )


def selection(scratch: Path) -> None:
    others = sorted(set((SHARED / "data/reviews").iterdir()) - set(benchmark_reviews()))
    reviews = [r for r in map(read_review, others) if r.n_total > 300 and r.n_included >= 20]
    efforts = {name: [] for name in SELECTIONS}
    for review in reviews:
        for name, options in SELECTIONS.items():
            protocol = get_protocol("repke", initial=min(500, review.n_total // 4), **options)
            runs = [Simulation(review, protocol, repeat=repeat).run() for repeat in (1, 2, 3)]
            efforts[name].append(np.mean([effort(run.labels) for run in runs]))
    default = efforts["The default"]
    rows = [
        {"Selection": name, "Effort": f"{np.mean(own):.3f}", "Minus the default": gap(own, default)}
        for name, own in efforts.items()
    ]
    write_results(
        "repke-selection",
        f"""# Ways of selecting a model

The mean share of a review that is screened to reach 95% recall, on {len(reviews)} small reviews
with 3 repeats each. The random start is at most a quarter of a review. Differences are paired by
review, with 95% intervals.

{markdown(rows)}""",
    )


def effort(labels: ArrayLike) -> float:
    """The share of these labels, in screening order, that holds 95% of their includes."""
    found_at = np.flatnonzero(labels) + 1
    return found_at[-(len(found_at) // 20) - 1] / np.size(labels)


def gap(own: ArrayLike, other: ArrayLike) -> str:
    """The mean of paired differences, with its 95% interval."""
    differences = np.asarray(own) - np.asarray(other)
    if not differences.any():
        return ""
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    return f"{differences.mean():+.4f} ({low:+.4f} to {high:+.4f})"


def _frozen_effort(trace: Trace) -> float:
    efforts = []
    lots = np.random.default_rng(0).random(len(trace.order))
    for n_seen in range(trace.rounds[0].n_seen, len(trace.order), 250):
        newest = [round for round in trace.rounds if round.n_seen <= n_seen][-1]
        scores = newest.scores[trace.order]
        scores[:n_seen] = np.arange(n_seen + 1, 1, -1)  # the screened stay in place
        efforts.append(effort(trace.labels[np.lexsort((lots, -scores))]))
    return float(np.mean(efforts))


def _rank(side: str, *files: Path, repeats: int, db: Path | None = None) -> tuple[Usage, Path]:
    db = db or Path(tempfile.mkdtemp(dir=files[0].parent), "store.duckdb")
    options = (f"--repeats={repeats}", "--jobs=1", f"--db={db}")
    return measure(*PYTHONS[side], "-m", "tarstop", "rank", *files, *options), db


def _traces(db: Path) -> dict[tuple[str, int], Trace]:
    """By review and repeat. Of several versions of the protocol, the newest is kept."""
    with open_store(db) as store:
        rows = store.rows("SELECT review, repeat, trace_id FROM traces ORDER BY rowid")
        return {(review, repeat): load_trace(store, key) for review, repeat, key in rows}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, large, quality, selection)}
    with tempfile.TemporaryDirectory() as folder:
        for side in PYTHONS:  # fills numba's caches
            _rank(side, benchmark_reviews()[2], repeats=1, db=Path(folder, f"{side}.duckdb"))
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
