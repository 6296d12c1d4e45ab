"""Makes the shipped files of CALIBRATED and RLSTOP, and writes docs/results/calibrated.md.

    python benchmarks/calibration.py [STORE]

STORE is the study's. What it and `.work` already hold is not simulated again.
"""

import logging
import os
import sys
from dataclasses import replace
from pathlib import Path

from harness import ONE_THREAD, WORK, benchmark_reviews, write_results

os.environ.update(ONE_THREAD)

import numpy as np
import polars as pl
from learned import (
    USUAL,
    order_of,
    out_of_fold,
    replays,
    ship,
    stacked,
    stops_of,
    table,
    variation,
    with_groups,
)
from live_orders import cached, calibration_screenings, eligible, manifest, set_aside

from study import FIXED_RANKING, import_orders
from tarstop.evaluate.calibration import FinishedOrder, calibrate_orders, load_orders
from tarstop.evaluate.metrics import WEIGHTING
from tarstop.rankings import rank

PAGE = """
# CALIBRATED and RLSTOP: results

The [manual](../calibrated.md) explains the rules. There are {n_orders} orders of {n_reviews}
reviews: those of other systems without their priors, `repke` on the benchmark reviews, and the
`live` screenings of [FORECAST's calibration](forecast.md). RLSTOP's shipped file was made from all
of them. CALIBRATED's has {n_distinct}, one for each review and ranking method, since our own
repeats would outweigh the other tools' orders that it is meant for.

The target and the confidence are 95% unless stated.
{weighting} *Ratio* is the rule's extra work over CMH's on the
same orders; see the [metrics](../replay.md#metrics).

## Held out

A fifth of the reviews was drawn before any work, and tested once with files made from the others.
**That test, of an earlier score, is CALIBRATED's only clean one.** On the 146 orders of those 25
reviews it met the target in 92.6% (95% interval 75% to 99%), the worst recall was 84.4%, and the
ratio 0.54.

Its score has since been adjusted with all reviews in view, so its rows below **are no longer a
clean test**. The rules are asked after every 15 records, and CMH after every record.

{held_out}

{held_out_by_source}

## Cross-validated

Each order is scored by weights that never saw its review, and stopped at a threshold set without
it; RLSTOP trains on the other three folds. Rules are asked after every record. The share met is
then near the confidence by construction, and the score was chosen with these reviews in view. What
the tables add is the cost, and how the misses are spread.

{cross_validated}

{by_aim}

{by_group}

RLSTOP at each target:

{rlstop}

## How much one calibration varies

Each row draws 1,000 sets of reviews with replacement, sets CALIBRATED's threshold on each, and
measures on all reviews how often it meets the target. The scores are out of fold.

{variation}

## Outside the guarantee

These orders are unlike the calibration's, and each is tested with a file that never saw its review.
BM25 is a fixed ranking. On shuffled orders the rule falls back and inherits CMH's misses, which the
guard of `tar check` prevents.

{unlike}
"""


def all_orders(store: Path) -> list[FinishedOrder]:
    theirs = import_orders(store)
    rank(*benchmark_reviews(), jobs=1, db=store)
    live = map(order_of, cached("live", eligible(), calibration_screenings))
    stored = load_orders(protocols=[*theirs, "repke"], db=store)
    return [*stored, *(replace(order, signals=None) for order in live)]


def fitted_on(key: str, orders: list[FinishedOrder]) -> list[FinishedOrder]:
    """All for RLSTOP, and else the first of each review and ranking method."""
    if key == "RLSTOP":
        return orders
    firsts: dict[tuple[str, str], FinishedOrder] = {}
    for order in orders:
        firsts.setdefault((order.review, order.protocol), order)
    return list(firsts.values())


def shuffled(order: FinishedOrder, rng: np.random.Generator) -> FinishedOrder:
    positions = np.sort(rng.choice(order.n_total, len(order.positions), replace=False)) + 1
    return replace(order, positions=positions, protocol="shuffled")


def with_source(stops: pl.DataFrame) -> pl.DataFrame:
    is_ours = pl.col("protocol").is_in(["live", "repke"])
    source = pl.when(is_ours).then("protocol").otherwise(pl.lit("other systems"))
    return stops.with_columns(source=source)


def main(store: Path) -> None:
    everything = all_orders(store)
    orders = [order for order in everything if order.protocol != FIXED_RANKING]
    credits = manifest().filter(~pl.col("name").str.starts_with(FIXED_RANKING))["credit"]
    shipped = {key: ship(fitted_on(key, orders), key, credits) for key in ("CALIBRATED", "RLSTOP")}
    usual = {key: result.stops.filter(**USUAL) for key, result in shipped.items()}

    aside = set_aside()
    development = [order for order in orders if order.review not in aside]
    unseen = [order for order in orders if order.review in aside]
    held_out = {
        name: stops_of(unseen, replays(calibrate_orders(fitted_on(key, development), key), unseen))
        for name, key in (
            ("CALIBRATED", "CALIBRATED"),
            ("HEURISTIC_FIX, calibrated", "HEURISTIC_FIX"),
            ("RLSTOP", "RLSTOP"),
        )
    }

    rng, one_of_each = np.random.default_rng(0), {order.review: order for order in orders}
    unlike = [
        *(each for each in everything if each.protocol == FIXED_RANKING),
        *(shuffled(each, rng) for each in one_of_each.values()),
    ]
    unlike = [order for order in unlike if order.review in one_of_each]
    distinct = fitted_on("CALIBRATED", orders)
    answers = out_of_fold(distinct, "CALIBRATED", distinct + unlike)
    grouped = with_source(with_groups(usual["CALIBRATED"]))
    groups = ("source", "protocol", "field", "includes", "records")
    text = PAGE.format(
        n_orders=len(orders),
        n_distinct=len(distinct),
        n_reviews=len(one_of_each),
        weighting=WEIGHTING,
        held_out=table(stacked("rule", held_out), "rule"),
        held_out_by_source=table(with_source(held_out["CALIBRATED"]), "source"),
        cross_validated=table(stacked("rule", usual), "rule"),
        by_aim=table(shipped["CALIBRATED"].stops, *USUAL),
        by_group="\n\n".join(table(grouped, column) for column in groups),
        rlstop=table(shipped["RLSTOP"].stops.filter(confidence=0.95), "recall_target"),
        variation=variation(distinct, answers[: len(distinct)]),
        unlike=table(stops_of(unlike, answers[len(distinct) :]), "protocol"),
    )
    write_results("calibrated", text)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the readers' notes on duplicates
    main(Path(sys.argv[1]) if sys.argv[1:] else WORK / "study.duckdb")
