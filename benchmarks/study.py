"""The tables of docs/study.md, from the store that the study's `tar run` filled.

python benchmarks/study.py STORE
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl

from tarstop.commands.printing import render
from tarstop.evaluate.scoring import replay_trace
from tarstop.stopping import get_rule
from tarstop.store import sql
from tarstop.store.connection import open_store
from tarstop.store.traces import load_trace

SCORE_RULES = ("HEURISTIC_SCORES", "QUANT", "QUANT_CI", "SAL_TAU")

POOLED = """
SELECT method,
    string_agg(missed::INT, ' / ' ORDER BY recall_target) AS missed,
    string_agg(recall::INT, ' / ' ORDER BY recall_target) AS recall,
    string_agg(work::INT, ' / ' ORDER BY recall_target) AS additional_work
FROM (
    SELECT if(params['bias'] > 1, 'CMH, biased', method) AS method, recall_target,
        100 * avg((NOT target_met)::INT) AS missed, 100 * avg(recall) AS recall,
        100 * avg(additional_work) AS work
    FROM stops WHERE protocol = 'repke' GROUP BY 1, 2
) GROUP BY method ORDER BY method
"""
CHOICES = """
SELECT setting, CASE
        WHEN protocol = 'repke' THEN 'simulated'
        WHEN protocol LIKE '%bm25' THEN 'static'
        ELSE 'imported' END AS orders,
    count(*) AS runs, count(DISTINCT review) AS reviews, avg(target_met::INT) AS met,
    min(recall) AS worst, avg(effort) AS effort, avg(greatest(additional_work, 0)) AS extra
FROM stops WHERE recall_target = 0.95 AND setting IN ({}) GROUP BY ALL ORDER BY 2, effort
"""
CANDIDATES = {
    "BUDGET": {},
    "CALIBRATED": {},
    "CMH": {"bias": [1, 2]},
    "HEURISTIC_FIX": {"run": [50, 100, 200]},
    "KNEE": {},
    "PERFECT": {},
    "QUANT": {},
    "QUANT_CI": {},
    "SAL_TAU": {},
}


def with_future_scores(db: str) -> pl.DataFrame:
    """The score rules as they are, and given each record's score from the model that picked it."""
    settings = [s for key in SCORE_RULES for s in get_rule(key).grid({"recall_target": [0.95]})]
    stops = []
    with open_store(db) as store:
        for (trace_id,) in store.rows("SELECT trace_id FROM traces WHERE protocol = 'repke'"):
            trace = load_trace(store, trace_id)
            picked = np.nan_to_num(trace.score)[np.argsort(trace.order)]
            leaking = replace(trace, rounds=[replace(r, scores=picked) for r in trace.rounds])
            stops += [
                replay_trace(variant, settings, 15).first_stops.with_columns(
                    scores=pl.lit(name), n_total=len(trace.order), n_included=trace.labels.sum()
                )
                for name, variant in (("past", trace), ("future", leaking))
            ]
    return (
        pl.concat(stops)
        .group_by("scores", method=pl.col("setting").str.extract(r"\w+", 0))
        .agg(
            missed=(pl.col("n_found") < pl.col("n_needed")).mean(),
            recall=(pl.col("n_found") / pl.col("n_included")).mean(),
            additional_work=((pl.col("n_stop") - pl.col("n_optimal")) / pl.col("n_total")).mean(),
        )
        .sort("method", "scores")
    )


def main(db: str) -> None:
    chosen = [s for key, values in CANDIDATES.items() for s in get_rule(key).settings(values)]
    print(render(sql(POOLED, db=db)), end="\n\n")
    print(render(sql(CHOICES.format(", ".join(f"'{s}'" for s in chosen)), db=db)), end="\n\n")
    print(render(with_future_scores(db)))


if __name__ == "__main__":
    main(sys.argv[1])
