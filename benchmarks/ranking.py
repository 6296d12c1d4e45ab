"""The default protocol beside ASReview.

python benchmarks/ranking.py speed      one simulation against `asreview simulate`
python benchmarks/ranking.py quality    effort to 95% recall against ELAS u4; resumable
python benchmarks/ranking.py selection  ways of selecting a model, on the other reviews
"""

import json
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import HERE, SHARED, TARSTOP, WORK, benchmark_reviews, measure, peer

from tarstop.commands.printing import render
from tarstop.data.readers import read_review
from tarstop.evaluate.replay import stop
from tarstop.rankings import rank
from tarstop.store import sql

SELECTIONS = [
    {},
    {"margin": 0},
    {"metric": "recall"},
    {"metric": "f1"},
    {"metric": "recall", "retune_every": 4},
    {"models": "svm", "trials": 0},
]


def speed(scratch: Path) -> None:
    asreview = peer("asreview", "asreview") / "asreview"
    measure(TARSTOP, "rank", benchmark_reviews()[2], "--repeats=1", f"--db={scratch}/compiling")
    for name in ("Nagtegaal_2019", "Bannach-Brown_2019", "Cohen_2006_BetaBlockers"):
        records = read_review(SHARED / f"data/reviews/{name}.parquet").records
        file = scratch / f"{name}.csv"
        records.select("title", "abstract", label_included="label").write_csv(file)
        theirs = measure(asreview, "simulate", file)
        ours = measure(TARSTOP, "rank", file, "--repeats=1", f"--db={scratch}/{name}.duckdb")
        print(
            f"{name}: asreview {theirs.cpu_seconds:.1f} CPU-s, {theirs.peak_mb:.0f} MB;"
            f" tarstop {ours.cpu_seconds:.1f} CPU-s, {ours.peak_mb:.0f} MB;"
            f" {theirs.cpu_seconds / ours.cpu_seconds:.1f}x"
        )


def quality(scratch: Path) -> None:
    db = WORK / "study.duckdb"
    ours = _efforts(rank(*benchmark_reviews(), db=db), db).sort("dataset", "trace_id")
    starts = sql(
        "SELECT trace_id, list(record_index - 1 ORDER BY position) AS start"
        " FROM screened WHERE round = 0 GROUP BY ALL",
        db=db,
    )
    records = sql("FROM records ORDER BY dataset, record_index", db=db).fill_null("")
    reviews = [
        records.filter(dataset=dataset)
        .select("title", "abstract", "label")
        .to_dict(as_series=False)
        | {"starts": runs.join(starts, "trace_id", maintain_order="left")["start"].to_list()}
        for (dataset,), runs in ours.group_by("dataset", maintain_order=True)
    ]
    (scratch / "reviews.json").write_text(json.dumps(reviews))
    python = peer("asreview", "asreview") / "python"
    theirs = json.loads(measure(python, HERE / "elas_u4.py", scratch / "reviews.json").output)
    both = ours.with_columns(elas_u4=pl.Series([effort for runs in theirs for effort in runs]))
    means = both.group_by("dataset", maintain_order=True).agg(pl.mean("effort", "elas_u4"))
    print(render(means))
    effort, elas = means.select(pl.mean("effort", "elas_u4")).row(0)
    wins = (means["effort"] < means["elas_u4"]).sum()
    print(f"mean {effort:.4f} against {elas:.4f}: {effort / elas:.3f}x; better on {wins} reviews")


def selection(scratch: Path) -> None:
    """Most of these reviews are small, so the random start is at most a quarter of each."""
    others = sorted(set((SHARED / "data/reviews").iterdir()) - set(benchmark_reviews()))
    reviews = [r for r in map(read_review, others) if r.n_total > 300 and r.n_included >= 20]
    db = scratch / "selection.duckdb"
    efforts = []
    for options in SELECTIONS:
        ranked = pl.concat(
            rank(
                r, repeats=5, jobs=1, options=options | {"initial": min(500, r.n_total // 4)}, db=db
            )
            for r in reviews
        )
        efforts.append(
            _efforts(ranked, db).group_by("dataset").agg(pl.mean("effort")).sort("dataset")
        )
        own, default = efforts[-1]["effort"].to_numpy(), efforts[0]["effort"].to_numpy()
        error = (own - default).std(ddof=1) / len(reviews) ** 0.5
        print(f"{own.mean():.4f}, standard error of its gap to the default {error:.4f}: {options}")


def _efforts(ranked: pl.DataFrame, db: Path) -> pl.DataFrame:
    stop("PERFECT", traces=ranked["trace_id"].to_list(), db=db)
    query = "SELECT trace_id, effort FROM stops WHERE setting = 'PERFECT(recall_target=0.95)'"
    return ranked.join(sql(query, db=db), "trace_id")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or ["speed", "quality"]:
            {"speed": speed, "quality": quality, "selection": selection}[part](Path(folder))
