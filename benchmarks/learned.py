"""What the benchmarks of CALIBRATED, RLSTOP and FORECAST share: tests of a file, and tables."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import HERE, markdown
from live_orders import manifest

from tarstop.defaults import CONFIDENCE, DECIDE_EVERY, TARGET
from tarstop.evaluate.calibration import (
    CalibrationResult,
    FinishedOrder,
    calibrate_orders,
    scored,
    summarise_beside_cmh,
)
from tarstop.evaluate.calibration.conformal import conformal_threshold
from tarstop.evaluate.calibration.orders import review_numbers, review_weights
from tarstop.stopping import Outcome, get_rule
from tarstop.stopping.designs import Signals
from tarstop.stopping.parameters import LEVELS

CONFIDENCES = (0.8, 0.9, 0.95)
USUAL = {"recall_target": TARGET, "confidence": CONFIDENCE}
N_FOLDS = 5

Replay = tuple[np.ndarray, Outcome]  # the checkpoints, and the rule's answers there


def order_of(screening: dict[str, Any]) -> FinishedOrder:
    labels, signals = screening["labels"], Signals.of(screening["rounds"])
    positions = np.flatnonzero(labels) + 1
    return FinishedOrder(
        screening["review"], len(labels), positions, "live", screening["fingerprint"], signals
    )


def ship(orders: Sequence[FinishedOrder], key: str, credits: pl.Series) -> CalibrationResult:
    """Calibrate for every aim, and write the file that comes with tarstop."""
    result = calibrate_orders(orders, key, targets=LEVELS, confidences=CONFIDENCES)
    result.content["credits"] = sorted(set(credits))
    result.write(HERE.parent / "stopping/learned" / f"{key.lower()}.json")
    return result


def replays(result: CalibrationResult, orders: Sequence[FinishedOrder]) -> list[Replay]:
    """The rule as a user gets it: from its file, and asked where `tar stop` asks."""
    rule, found = get_rule(result.content["rule"]), []
    with tempfile.TemporaryDirectory() as folder:
        result.write(path := Path(folder, "calibration.json"))
        setting = rule.setting(calibration=path)
        for order in orders:
            regular = np.append(np.arange(DECIDE_EVERY, order.n_total, DECIDE_EVERY), order.n_total)
            checkpoints = rule.checkpoints(order.history(regular))
            found.append((checkpoints, *rule.replay(order.history(checkpoints), [setting])))
    return found


def out_of_fold(
    known: Sequence[FinishedOrder], key: str, tested: Sequence[FinishedOrder]
) -> list[Replay]:
    """Replay each tested order under a whole calibration that never saw its review."""
    names = np.random.default_rng(0).permutation(sorted({order.review for order in known}))
    found: dict[FinishedOrder, Replay] = {}
    for left_out in (set(names[fold::N_FOLDS]) for fold in range(N_FOLDS)):
        result = calibrate_orders([each for each in known if each.review not in left_out], key)
        own = [each for each in tested if each.review in left_out]
        found.update(zip(own, replays(result, own), strict=True))
    return [found[order] for order in tested]


def stops_of(orders: Sequence[FinishedOrder], answers: Sequence[Replay]) -> pl.DataFrame:
    firsts = [outcome.stop.argmax() if outcome.stop.any() else -1 for _, outcome in answers]
    stops = [checkpoints[at] for (checkpoints, _), at in zip(answers, firsts, strict=True)]
    return scored(orders, {(TARGET, CONFIDENCE): np.array(stops)})


def variation(orders: Sequence[FinishedOrder], answers: Sequence[Replay]) -> str:
    """The reliability, over all these reviews, of thresholds set on random draws of them."""
    maxima = np.array(
        [
            outcome.score[checkpoints < order.n_optimal(TARGET)].max(initial=-np.inf)
            for order, (checkpoints, outcome) in zip(orders, answers, strict=True)
        ]
    )
    reviews, rng, rows = review_numbers(orders), np.random.default_rng(0), []
    members = [np.flatnonzero(reviews == review) for review in np.unique(reviews)]
    for size in (20, 40, len(members)):
        shares = []
        for _ in range(1000):
            drawn = [members[review] for review in rng.integers(len(members), size=size)]
            groups = np.repeat(np.arange(size), list(map(len, drawn)))
            threshold = conformal_threshold(maxima[np.concatenate(drawn)], groups, CONFIDENCE)
            shares.append(np.average(maxima <= threshold, weights=review_weights(reviews)))
        low, high = np.quantile(shares, [0.05, 0.95])
        rows.append(
            {
                "Reviews in the calibration": size,
                "Target met, on average": f"{np.mean(shares):.1%}",
                "In 9 calibrations of 10": f"{low:.1%} to {high:.1%}",
                "Calibrations below 95%": f"{np.mean(np.array(shares) < CONFIDENCE):.0%}",
            }
        )
    return markdown(rows)


def with_groups(stops: pl.DataFrame) -> pl.DataFrame:
    """Add each review's field, and bands for its records and its includes."""
    fields = manifest().unique("review", keep="first").select("review", "field")
    field = pl.col("field").str.replace(r"^(medicine|health).*", "medicine")
    return stops.join(fields.with_columns(field), "review", maintain_order="left").with_columns(
        records=_bands("n_total", 1000, 2000, 5000),
        includes=_bands("n_included", 20, 40, 100, 200),
        field=pl.when(pl.col("review").n_unique().over("field") > 2)
        .then("field")
        .otherwise(pl.lit("other")),
    )


def _bands(column: str, *edges: int) -> pl.Expr:
    labels = [f"under {edges[0]:,}", *(f"from {edge:,}" for edge in edges)]
    band = pl.sum_horizontal(pl.col(column) >= edge for edge in edges)
    return band.replace_strict(dict(enumerate(labels)), return_dtype=pl.Enum(labels))


def stacked(column: str, parts: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """The frames in one, named in a column that sorts as they are given."""
    kind = pl.Enum(list(parts))
    named = (part.with_columns(pl.lit(name, kind).alias(column)) for name, part in parts.items())
    return pl.concat(named, how="diagonal")


def table(stops: pl.DataFrame, *by: str) -> str:
    groups = [name for name in by if name not in USUAL]
    recall = pl.col("n_found_cmh") / pl.col("n_included")
    of_cmh = stops.group_by(*groups, *USUAL).agg(cmh_worst_recall=recall.min())
    summary = summarise_beside_cmh(stops, *groups)
    summary = summary.join(of_cmh, [*groups, *USUAL], maintain_order="left")
    return markdown(
        [
            {name.replace("_", " ").capitalize(): row[name] for name in by}
            | {
                "Reviews": row["n_reviews"],
                "Runs": row["n_runs"],
                "Target met": f"{row['reliability']:.1%}",
                "95% interval": f"{row['reliability_low']:.0%} to {row['reliability_high']:.0%}",
                "Worst recall": f"{row['worst_recall']:.1%}",
                "Screened": f"{row['effort']:.0%}",
                "Extra work": f"{row['extra_work']:.1%}",
                "CMH: target met": f"{row['cmh_reliability']:.1%}",
                "CMH: worst recall": f"{row['cmh_worst_recall']:.1%}",
                "CMH: extra work": f"{row['cmh_extra_work']:.1%}",
                "Ratio": f"{row['ratio']:.2f}",
            }
            for row in summary.to_dicts()
        ]
    )
