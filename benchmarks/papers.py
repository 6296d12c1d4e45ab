"""Runs the studies of Bron et al. and of Molinari and Esuli on the benchmark reviews.

Usage: papers.py STORE. It does only what the store lacks, on one core, and prints Markdown tables.
"""

import logging
import os
import sys

from harness import ONE_THREAD, SHARED

os.environ.update(ONE_THREAD)

import polars as pl

from tarstop.evaluate.replay import stop
from tarstop.rankings import rank
from tarstop.stopping import History, get_rule
from tarstop.stopping.statistics.urns import fewest_missing, p_values
from tarstop.store.connection import open_store

BRON_START = {"known_includes": 5, "known_excludes": 5}
# Each protocol's options, and the rules to replay on it.
STUDIES = {
    "cal": ({}, ["SAL_TAU", "QUANT", "QUANT_CI", "CMH", "KNEE_CG", "PERFECT"]),
    "autotar": (
        BRON_START | {"first_batch": 20},
        ["PERFECT", "CMH", "QUANT", "QUANT_CI", "TARGET", "BUDGET", "KNEE_CG", "HALF"],
    ),
    "autostop": (BRON_START, ["PERFECT", "AUTOSTOP"]),
    "cmh-hybrid": (BRON_START | {"first_batch": 20}, ["CMH_HYBRID"]),
    "chao": (BRON_START, ["PERFECT", "CHAO"]),
}
VARIANTS = {
    "SAL_TAU": {"variant": ["plain", "margin", "ci"]},
    "AUTOSTOP": {"bound": ["conservative", "optimistic"], "estimator": ["ht_var2", "hh"]},
    "CHAO": {"bound": ["conservative", "optimistic"], "estimator": ["chao1987", "rivest"]},
}
TARGETS = [0.8, 0.9, 0.95, 1]
EVERY = 10
# Reviews below this effort for AutoTAR are, on average, as hard as Bron et al.'s.
EASIER = 0.45
ROUNDED_AUTOSTOP = """
SELECT protocol, choices['bound'] AS rule, recall_target,
    coalesce(min(n_seen) FILTER (fires), n_total) / n_total AS effort,
    coalesce(min(n_found) FILTER (fires), n_included) / n_included AS recall,
    effort < 1 AS triggered
FROM (SELECT *, n_seen > 100 AND round(score, 2) >= recall_target AS fires FROM decisions)
    JOIN traces USING (trace_id)
WHERE choices['estimator'] = 'ht_var2'
GROUP BY trace_id, protocol, rule, recall_target, n_total, n_included
"""


def simulate(store: str) -> None:
    benchmark = {"min_records": 1000, "min_prevalence": 0.01}
    for protocol, (options, keys) in STUDIES.items():
        reviews = SHARED / "data/reviews"
        rank(reviews, protocol=protocol, options=options, jobs=1, db=store, **benchmark)
        settings = []
        for rule in map(get_rule, keys):
            values = VARIANTS.get(rule.key, {})
            if "recall_target" in rule.arguments and protocol != "cmh-hybrid":
                values = values | {"recall_target": TARGETS}
            settings += rule.settings(values)
        stop(*settings, protocols=[protocol], every=EVERY, jobs=1, db=store)


def tables(store: str) -> None:
    with open_store(store) as opened:
        rounded = opened.query(ROUNDED_AUTOSTOP)
        stops = opened.query(
            "SELECT * EXCLUDE (params, choices), concat_ws(' ', method, choices['estimator'],"
            " choices['bound'], choices['variant']) AS rule FROM stops"
        )

    def cells(rows: pl.DataFrame, *percentages: pl.Expr) -> None:
        means = [(100 * value.mean()).round(1).cast(pl.String) for value in percentages]
        table = (
            rows.group_by("protocol", "rule", "recall_target")
            .agg(cell=pl.concat_str(means, separator=" / "))
            .sort("recall_target")
            .pivot("recall_target", values="cell")
        )
        print(table.sort("protocol", "rule"), end="\n\n")

    stops = stops.filter(
        pl.col("recall_target").is_in(pl.Series(TARGETS, dtype=pl.Float64).implode())
    )
    perfect, cal = pl.col("method") == "PERFECT", pl.col("protocol") == "cal"
    size = pl.col("n_total")
    optimal = pl.col("n_optimal") / size
    autotar_at_95 = perfect & (pl.col("protocol") == "autotar") & (pl.col("recall_target") == 0.95)
    easier = optimal.filter(autotar_at_95).mean().over("review") < EASIER
    for rows in (stops.filter(easier), stops):
        print(f"{rows['review'].n_unique()} reviews: effort at the optimal stop")
        cells(rows.filter(perfect), optimal)
        print("Effort / recall / target met / triggered")
        cells(rows.filter(~perfect), *map(pl.col, ("effort", "recall", "target_met", "triggered")))
    print("AUTOSTOP's effort / recall / triggered, with Bron et al.'s rounding and least effort")
    cells(rounded, *map(pl.col, ("effort", "recall", "triggered")))
    print("Idealised cost for 100 records: uniform / expensive training / MineCore-like")
    costs = ("cost_uniform", "cost_expensive_training", "cost_minecore_like")
    cells(stops.filter(cal, pl.col("recall_target") < 1), *(pl.col(cost) / size for cost in costs))


def cmh_without_the_plus_one(store: str) -> float:
    """Mean effort at T = 0.95 on AutoTAR, with one include fewer in the urn, as in Bron et al."""
    with open_store(store) as opened:
        orders = opened.rows(
            "SELECT list(label ORDER BY position) FROM screened JOIN traces USING (trace_id)"
            " WHERE protocol = 'autotar' GROUP BY trace_id"
        )
    efforts = []
    for (labels,) in orders:
        history = History.of(labels, len(labels), checkpoints=range(EVERY, len(labels), EVERY))
        missing = fewest_missing(history.n_found, 0.95) - 1
        p = p_values(history.include_positions, len(labels), history.n_seen, missing)
        efforts.append(history.n_seen[p < 0.05].min(initial=len(labels)) / len(labels))
    return 100 * sum(efforts) / len(efforts)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    simulate(sys.argv[1])
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_width_chars=300,
        fmt_str_lengths=100,
    ):
        tables(sys.argv[1])
    print(f"CMH without the + 1: effort {cmh_without_the_plus_one(sys.argv[1]):.1f}")
