"""What the live check's guard prevents on random orders, and what it costs on ranked ones.

Run: python benchmarks/guard.py [repeats]
"""

import json
import sys
from itertools import product

import numpy as np
import polars as pl
from harness import SHARED

from tarstop.commands.printing import render
from tarstop.evaluate.live import Criterion
from tarstop.stopping.so_far import INCLUDE, ScreeningSoFar
from tarstop.stopping.parameters import includes_needed
from tarstop.stopping.statistics.urns import rejects

EVERY = 15
TARGETS = (0.8, 0.9, 0.95, 0.99)
REVIEWS = ((200, 5), (200, 60), (1000, 10), (1000, 50), (1000, 300), (10_000, 20), (10_000, 500))
RANDOM_START = 500


def first_stops(labels: np.ndarray, criterion: Criterion) -> tuple[int, int]:
    """Where CMH alone would stop, and where the live check does."""
    marks, n_total = (labels * INCLUDE).astype(np.int8), len(labels)
    looks = np.append(np.arange(EVERY, n_total, EVERY), n_total)
    p_values = criterion.guarded.p_values(ScreeningSoFar(marks, n_total), looks)
    consents = looks[rejects(p_values, criterion.confidence)].tolist()
    return consents[0], next(
        n for n in consents if criterion.guarded.ground(ScreeningSoFar(marks[:n], n_total))
    )


def outcomes(labels: np.ndarray, **keys: object) -> list[dict]:
    rows = []
    for target in TARGETS:
        alone, guarded = first_stops(labels, Criterion(target))
        needed = includes_needed(labels.sum(), target)
        rows.append(
            keys
            | {
                "target": target,
                "wrong_alone": labels[:alone].sum() < needed,
                "wrong_guarded": labels[:guarded].sum() < needed,
                "work_alone": alone / len(labels),
                "extra_work": (guarded - alone) / len(labels),
            }
        )
    return rows


def on_random_orders(repeats: int) -> pl.DataFrame:
    rng = np.random.default_rng(1)
    rows = [
        row
        for (n_total, n_included), _ in product(REVIEWS, range(repeats))
        for row in outcomes(
            rng.permutation(np.arange(n_total) < n_included).astype(int),
            records=n_total,
            includes=n_included,
        )
    ]
    groups = pl.DataFrame(rows).group_by("records", "includes", "target", maintain_order=True)
    return groups.agg(pl.col("wrong_alone", "wrong_guarded").mean())


def on_ranked_orders() -> pl.DataFrame:
    rng, rows = np.random.default_rng(1), []
    for path in sorted((SHARED / "data/orders").glob("*.parquet")):
        for order in pl.read_parquet(path).sort("review", "position").partition_by("review"):
            labels = order["label"].to_numpy().astype(int)
            rows += outcomes(labels, orders="as ranked")
            if len(labels) >= 2 * RANDOM_START:
                start = rng.choice(len(labels), RANDOM_START, replace=False)
                late = np.append(labels[start], np.delete(labels, start))
                rows += outcomes(late, orders="500 moved to a random start")
    for path in sorted((SHARED / "reference/oracles").glob("sequence_*.json")):
        labels = np.array(list(json.loads(path.read_text())["labels"]), int)
        rows += outcomes(labels, orders="simulated with a random start")
    extra = pl.col("extra_work")
    return (
        pl.DataFrame(rows)
        .group_by("orders", "target")
        .agg(
            n=pl.len(),
            wrong_alone=pl.col("wrong_alone").sum(),
            wrong_guarded=pl.col("wrong_guarded").sum(),
            work_alone=pl.col("work_alone").mean(),
            delayed=(extra > 0).sum(),
            mean_extra=extra.mean(),
            most_extra=extra.max(),
        )
        .sort("orders", "target")
    )


if __name__ == "__main__":
    print(render(on_ranked_orders()), end="\n\n", flush=True)
    print(render(on_random_orders(int(sys.argv[1]) if sys.argv[1:] else 2000)))
