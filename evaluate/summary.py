"""How each rule did against the optimal stop."""

import logging
from collections.abc import Sequence

import polars as pl

from ..data.errors import InputError
from ..stopping import get_rule, parse_setting
from ..store.files import StorePath
from ..store.queries import open_reading
from ..store.traces import select_evidence

log = logging.getLogger(__name__)

_SUMMARY = """
WITH chosen AS (
    SELECT * REPLACE (variant AS protocol),
        avg((NOT target_met)::INT) OVER (PARTITION BY variant, setting, recall_target) AS own
    FROM stops SEMI JOIN (SELECT unnest($1) AS trace_id) USING (trace_id)
    WHERE ($2 = [] OR method IN (SELECT unnest($2)) OR setting IN (SELECT unnest($2)))
        AND ($3 = [] OR list_contains($3, recall_target))
)
SELECT protocol, method, {setting} recall_target, every,
    count(*) AS n_runs,
    avg((NOT target_met)::INT) AS missed, {spread}
    avg(recall) AS recall,
    quantile_cont(recall, 0.1) AS recall_p10,
    quantile_cont(recall, 0.9) AS recall_p90,
    avg(missed_recall) AS missed_recall,
    avg(overshoot) AS overshoot,
    avg(additional_work) AS additional_work,
    avg(effort) AS effort,
    count(*) FILTER (in_sample) AS n_in_sample
FROM chosen GROUP BY ALL ORDER BY ALL
"""
_POOLED = (
    "count(DISTINCT setting) AS n_settings, min(own) AS missed_best, max(own) AS missed_worst,"
)


def evaluate(
    *methods: str,
    targets: Sequence[float] = (),
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    traces: Sequence[str] = (),
    pooled: bool = False,
    db: StorePath = None,
) -> pl.DataFrame:
    """One row per protocol, setting and recall target. `missed` is the share of runs that missed.

    `pooled` averages over each rule's settings, and shows the best and worst setting's misses.
    """
    names = [str(parse_setting(name)) if "(" in name else get_rule(name).key for name in methods]
    query = _SUMMARY.format(setting="" if pooled else "setting,", spread=_POOLED if pooled else "")
    with open_reading(db) as store:
        chosen = select_evidence(store, datasets, protocols, traces)
        summary = store.query(query, chosen["trace_id"].to_list(), names, list(targets))
        if summary.is_empty():
            stored = store.rows("SELECT DISTINCT recall_target FROM first_stops ORDER BY 1")
            hint = f" The stored targets are {', '.join(str(t) for (t,) in stored)}."
            raise InputError(
                f"No stored stops match. Run `tar stop` first.{hint if stored else ''}"
            )
    if pooled:
        log.warning("Each row averages safe and unsafe settings alike: see missed_worst.")
    if summary["n_in_sample"].sum():
        log.warning("n_in_sample counts runs on reviews that the rule was calibrated on.")
    else:
        summary = summary.drop("n_in_sample")
    summary = summary.sort("protocol", "method", "recall_target", maintain_order=True)
    return summary.drop("every") if summary["every"].n_unique() == 1 else summary
