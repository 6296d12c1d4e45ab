"""How reliably a rule met its target, and at what cost beside CMH. Every review weighs the same."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import betaincinv

from ...stopping import Setting, get_rule
from ...stopping.history import Ints
from .runs import FinishedOrder

AIM = ("recall_target", "confidence")


def first_stops(runs: Sequence[FinishedOrder], settings: Sequence[Setting]) -> Ints:
    """For each run and each setting of one rule, the records screened if asked after every one."""
    stops = np.empty((len(runs), len(settings)), np.int64)
    for row, run in zip(stops, runs, strict=True):
        history = run.history()
        with np.errstate(all="ignore"):
            for column, setting in enumerate(settings):
                stop = setting.rule.function(history, **setting.params).stop
                row[column] = stop.argmax() + 1 if stop.any() else run.n_total
    return stops


def scored(
    runs: Sequence[FinishedOrder], target: float, confidences: Sequence[float], stops: Ints
) -> pl.DataFrame:
    """A row for each run and confidence; `stops` has a column for each confidence."""
    cmh = [get_rule("CMH").setting(recall_target=target, confidence=c) for c in confidences]
    return pl.DataFrame(
        {
            "review": run.review,
            "protocol": run.protocol,
            "n_total": run.n_total,
            "n_included": len(run.positions),
            "recall_target": float(target),
            "confidence": confidence,
            "n_optimal": run.n_optimal(target),
            "n_stop": int(n_stop),
            "n_stop_cmh": int(n_stop_cmh),
            "recall": float(np.mean(run.positions <= n_stop)),
        }
        for run, own, baseline in zip(runs, stops, first_stops(runs, cmh), strict=True)
        for confidence, n_stop, n_stop_cmh in zip(confidences, own, baseline, strict=True)
    )


def summarise(stops: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Rows of `scored`, by aim and any other columns. Extra work is max(0, n - n*) / N.

    `lower` and `upper` are the 95% Clopper-Pearson interval with the review as the unit.
    """
    keys = [*by, *AIM]
    late, late_cmh = (pl.col(name) - pl.col("n_optimal") for name in ("n_stop", "n_stop_cmh"))
    means = {
        "reliability": late >= 0,
        "cmh_reliability": late_cmh >= 0,
        "extra_work": late.clip(0) / pl.col("n_total"),
        "cmh_extra_work": late_cmh.clip(0) / pl.col("n_total"),
    }
    summary = (
        stops.group_by(*keys, "review")
        .agg(pl.len(), pl.min("recall"), **{name: each.mean() for name, each in means.items()})
        .group_by(keys)
        .agg(
            pl.len().alias("n_reviews"),
            pl.sum("len").alias("n_traces"),
            pl.mean(*means),
            ratio=(pl.mean("extra_work") / pl.mean("cmh_extra_work")).fill_nan(None),
            worst_recall=pl.min("recall"),
        )
        .sort(keys)
    )
    met = (summary["reliability"] * summary["n_reviews"]).to_numpy()
    missed = summary["n_reviews"].to_numpy() - met
    after = summary.columns.index("reliability") + 1
    lower = np.where(met > 0, betaincinv(met, missed + 1, 0.025), 0)
    upper = np.where(missed > 0, betaincinv(met + 1, missed, 0.975), 1)
    summary.insert_column(after, pl.Series("lower", lower))
    return summary.insert_column(after + 1, pl.Series("upper", upper))
