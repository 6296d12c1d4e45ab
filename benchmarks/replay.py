"""Importing, replaying and storing, as whole processes, beside the first release and buscarpy."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import HERE, WORK, Usage, markdown, measure, peer, released, write_results
from rules import real_order

from tarstop.data.synthetic import synthetic_review

PROGRAMS = {"released": [*released(), "-m", "tarstop"], "ours": [sys.executable, "-Pm", "tarstop"]}
PAGE = """
# Speed of replay

CPU seconds and peak memory of whole processes on one thread. Each command runs once to fill numba's
cache, and is then timed beside release 0.1.0. The grids differ a little between the two, since
rules and settings have been added. The 2,000 orders (300 to 2,500 records each) and the simulated
reviews (2,500 records each) are synthetic.

{table}

The whole grid takes {per_trace:.0f} ms for each of the 250 traces. buscarpy takes {curve:.0f} ms
for one setting of one rule on one of them.
"""


def write_orders(path: Path) -> None:
    """Five orders of each of 400 reviews."""
    rng, orders = np.random.default_rng(1), []
    for review in range(400):
        size = int(rng.integers(300, 2500))
        labels = (rng.permutation(size) < 5 + size * rng.uniform(0, 0.1)).astype(np.int8)
        for repeat in range(1, 6):
            ranked = labels[np.argsort(-2.5 * labels + rng.normal(size=size))]
            order = pl.DataFrame({"review": f"r{review}", "repeat": repeat, "label": ranked})
            orders.append(order.with_row_index("position", 1))
    pl.concat(orders).write_parquet(path)


def simulated(n_reviews: int) -> Path:
    """A store that the release wrote, so that both programs replay the same traces."""
    folder = WORK / "replay"
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"review{seed}.parquet" for seed in range(n_reviews)]
    for seed, file in enumerate(files):
        synthetic_review(2500, 0.05, seed=seed).records.write_parquet(file)
    db = folder / f"{n_reviews}.duckdb"
    untuned = ["--repeats=5", "--models=svm", "--no-tune", "--jobs=1"]
    measure(*PROGRAMS["released"], "rank", *files, *untuned, "--db", db)
    return db


def compared(work: str, usage: dict[str, Usage]) -> dict[str, str]:
    then, now = usage["released"], usage["ours"]
    return {
        "Work": work,
        "Release 0.1.0": f"{then.cpu_seconds:.1f} s, {then.peak_mb:,.0f} MB",
        "Now": f"{now.cpu_seconds:.1f} s, {now.peak_mb:,.0f} MB",
        "Times as fast": f"{then.cpu_seconds / now.cpu_seconds:.1f}",
    }


def main(scratch: Path) -> None:
    def both(store: str, *words: object, copy_of: Path | None = None) -> dict[str, Usage]:
        usage = {}
        for name, program in PROGRAMS.items():
            db = scratch / f"{store}-{name}.duckdb"
            if copy_of:
                shutil.copy(copy_of, db)
            usage[name] = measure(*program, *words, "--db", db)
        return usage

    grid = ("stop", "--grid", "--jobs=1")
    few, many = simulated(5), simulated(50)
    both("warm", *grid, "--dataset=review0", copy_of=few)
    write_orders(scratch / "orders.parquet")
    _, labels = real_order(50_000)
    large = pl.DataFrame({"review": "large", "label": labels}).with_row_index("position", 1)
    large.write_parquet(scratch / "large.parquet")
    both("large", "trace", "import", scratch / "large.parquet")
    usages = {
        "`trace import`, 2,000 orders": both(
            "orders", "trace", "import", scratch / "orders.parquet"
        ),
        "`stop --method CMH` on them": both("orders", "stop", "--method=CMH", "--jobs=1"),
        "`stop --grid`, 25 traces": both("few", *grid, copy_of=few),
        "`stop --grid`, 250 traces": (whole := both("many", *grid, copy_of=many)),
        "The same again, with nothing to do": both("many", *grid),
        "`evaluate` on them": both("many", "evaluate", "--format=csv"),
        f"`stop --grid`, a real order of {len(labels):,} records": both("large", *grid),
    }
    query = "SELECT string_agg(label, '' ORDER BY position) FROM screened GROUP BY trace_id LIMIT 1"
    order = measure(*PROGRAMS["ours"], "sql", query, "--format=csv", "--db", few).output.split()[-1]
    buscarpy = measure(peer("buscarpy", "buscarpy") / "python", HERE / "cmh.py", "buscarpy", order)
    text = PAGE.format(
        table=markdown([compared(work, usage) for work, usage in usages.items()]),
        per_trace=1000 * whole["ours"].cpu_seconds / 250,
        curve=1000 * json.loads(buscarpy.output)["times"][0],
    )
    write_results("replay-speed", text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
