"""Makes FORECAST's shipped file, and writes docs/results/forecast.md and screening-less.md.

    python benchmarks/forecast.py [STORE]

STORE is the study's. What it and `.work` already hold is not simulated again. It needs the extra
`embeddings`.
"""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import ONE_THREAD, WORK, benchmark_reviews, markdown, write_results

os.environ.update(ONE_THREAD)

import numpy as np
import polars as pl
from elas_u4 import elas_orders
from learned import (
    USUAL,
    Replay,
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
from live_orders import cached, calibration_screenings, eligible, manifest, set_aside, simulated
from scipy import sparse

from tarstop.data.readers import read_review
from tarstop.data.review import Review
from tarstop.data.vectors import as_vectors
from tarstop.defaults import CONFIDENCE, TARGET
from tarstop.evaluate.calibration import (
    FinishedOrder,
    calibrate_orders,
    first_stops,
    load_orders,
    scored,
)
from tarstop.evaluate.calibration.orders import review_numbers, review_weights
from tarstop.evaluate.metrics import WEIGHTING, summarise, with_metrics
from tarstop.rankings import rank
from tarstop.rankings.corpus import Corpus
from tarstop.rankings.features import feature_matrix
from tarstop.rankings.protocols.live import Live
from tarstop.rankings.screening import SimulatedScreening
from tarstop.stopping import parse_setting

STRAINED_UP_TO, FLAWED_UP_TO, USELESS_UP_TO, ONE_BY_ONE_UP_TO = 3000, 2000, 1500, 500  # records
WRONGLY_EXCLUDED = "5% of includes wrongly excluded"

PAGE = """
# FORECAST: results

The [manual](../forecast.md) explains the rule. Its shipped file was made from {n_orders} simulated
screenings of {n_reviews} reviews with at least 300 records and 10 includes. A review has six: two
with the defaults of `live`, three with a start, a batch size and features drawn at random, and one
such of a copy with part of its records dropped. One with over 5,000 records has the first three.

The target and the confidence are 95% unless stated.
{weighting} Known includes count for nothing.
*Ratio* is FORECAST's extra work over CMH's on the same screenings, with CMH asked after every
record; see the [metrics](../replay.md#metrics).

## Held out

A fifth of the reviews was drawn before any work, and tested once with a file made from the others.
**That test, of an earlier score, is the only clean one.** On the 79 screenings of those 17
whole reviews the target was met in 85.9% (95% interval 61% to 98%), the worst recall was 90.7%, and
the ratio 0.41. With so few reviews, each one moves the share met by six points.

The score has since been adjusted with all reviews in view. The table below is today's rule on the
same reviews, again with a file made from the others, and **is no longer a clean test**. The rule is
asked at the end of each batch and after every 15 records.

{held_out}

## Cross-validated

Each screening is scored by a forecast that never saw its review, and stopped at a threshold set
without it. The rule is asked after every record. The share met is then near the confidence by
construction, and the score was chosen with these reviews in view. What the tables add is the cost,
and how the misses are spread.

{cross_validated}

Extra work is never below zero. With the signed `additional_work` in its place, the ratio for the
whole reviews is {signed:.2f}. The tables below leave out the thinned copies.

{by_group}

The Cochrane reviews are those of CLEF. Their includes are easier to find than the others', and they
are over half of the calibration, so **the misses fall mostly on the other reviews**. A review falls
in two bands if known includes take it across their edge. The reviews with vectors are all
Cochrane's and larger than those with text, so the rows for features do not compare the features.

At a low target or confidence a miss can be wide: a group of includes that resembles none of those
found can come long after the others. Where two confidences give nearly the same row, the threshold
is at its lowest, and the rule is more cautious than was asked.

{by_aim}

## Coverage of the intervals

How often the 95% interval held the truth, at the points before the stop at which it was given. The
cross-validated rows use five whole calibrations, each without a fifth of the reviews. The intervals
for the includes left and for recall hold or fail together. They are whole numbers, which makes them
hold more often than stated. Width is the median of upper end minus lower end.

{coverage}

## How much one calibration varies

Each row draws 1,000 sets of reviews with replacement, sets the threshold on each, and measures on
all reviews how often it meets the target. The scores are out of fold.

{variation}

## Under strain

These screenings are not in the calibration, and each is tested with a file that never saw its
review. They use the defaults of `live` on the reviews with up to {strained:,} records; some rows
have only the smaller ones. Known includes of one kind are the include least like the others and its
four nearest. Useless features are random numbers. Duplicates and blank records are drawn at random;
with so many duplicates CMH decides. `live` hands out blank records first.

{strain}

With wrong exclusions, the table counts the includes as the screeners recorded them. Of the true
includes, the screeners had seen {seen:.1%} by the stop and kept {kept:.1%}; after screening every
record they would have kept {at_best:.1%}. With useless features, the interval for the includes left
held at {useless_coverage:.0%} of the points.
"""
COMPARISON = """
# Screening less

Four ways to rank and to stop, on the {n_reviews} benchmark reviews, for a recall target of 95%.
{weighting} Known includes count for nothing.

{table}

`repke` starts with 500 random records, `live` with three known includes, and ASReview's ELAS u4
with one known include and one known exclude; it retrains after the batches of `live`. FORECAST is
cross-validated by review, and [its own page](forecast.md) has its results on reviews held out. All
rules are asked after every record. Stopping at the best possible record, `live` would screen
{optimal:.0%}.
"""


@dataclass
class OfOneKind(Live):
    """The known includes are the least typical include and its nearest neighbours."""

    def choose_known_includes(self, screening: SimulatedScreening) -> np.ndarray:
        corpus, includes = screening.corpus, screening.known(1, len(screening.corpus))
        names = ["tfidf" if corpus.pool.has_text else "vectors"]
        rows = feature_matrix(corpus, names)[includes][:, :-1]
        likeness = (rows @ rows.T).toarray()
        nearest = np.argsort(-likeness[likeness.sum(axis=1).argmin()], kind="stable")
        return includes[nearest[: min(5, len(includes) // 2)]]


def strained_screenings(review: Review) -> Iterator[dict[str, Any]]:
    if review.n_total > STRAINED_UP_TO:
        return
    rng = np.random.default_rng([review.n_total, review.n_included])
    recorded = review.labels * (rng.random(review.n_total) >= 0.05)
    erring = Review(review.name, review.records.with_columns(label=recorded), "", review.vectors)
    screening = simulated(erring, Live(), 1, strain=WRONGLY_EXCLUDED)
    yield screening | {"truth": review.labels[screening["order"]]}
    yield simulated(review, OfOneKind(), 1, strain="Known includes of one kind")
    if review.n_total <= ONE_BY_ONE_UP_TO:
        yield simulated(review, Live(min_batch=1, max_batch=1), 1, strain="Batches of one record")
    if review.n_total <= USELESS_UP_TO:
        noise = sparse.csr_array(rng.normal(size=(review.n_total, 32)).astype(np.float32))
        useless = Review(review.name, review.records, "", noise)
        yield simulated(useless, Live(features=("vectors",)), 1, strain="Useless features")


def flawed_screenings(review: Review) -> Iterator[dict[str, Any]]:
    if review.n_total > FLAWED_UP_TO:
        return
    rng, rows = (
        np.random.default_rng([review.n_total, review.n_included]),
        np.arange(review.n_total),
    )
    twice = np.append(rows, rows[rng.random(review.n_total) < 0.25])
    records = review.records[twice].with_columns(record_id=pl.int_range(pl.len()).cast(pl.String))
    vectors = None if review.vectors is None else review.vectors[twice]
    doubled = Review(review.name, records, "", vectors)
    yield simulated(doubled, Live(), 1, strain="A quarter of the records twice")

    is_kept = rng.random(review.n_total) >= 0.05
    records = review.records.with_columns(
        pl.when(pl.Series(is_kept)).then(pl.col(name)) for name in ("title", "abstract")
    )
    vectors = None if review.vectors is None else as_vectors(review.vectors * is_kept[:, None])
    blanked = Review(review.name, records, "", vectors)
    yield simulated(blanked, Live(), 1, strain="5% of records blank")


def points(orders: Sequence[FinishedOrder], answers: Sequence[Replay]) -> pl.DataFrame:
    """A row for each checkpoint up to the stop that has estimates, with the truth beside them."""
    parts, weights = [], review_weights(review_numbers(orders))
    for order, weight, (n_seen, outcome) in zip(orders, weights, answers, strict=True):
        n_stop, n_included = n_seen[outcome.stop.argmax()], len(order.positions)
        n_left = n_included - order.positions.searchsorted(n_seen, "right")
        truth = {"true_left": n_left, "true_to_screen": n_stop - n_seen}
        rows = pl.DataFrame(outcome.evidence | truth | {"true_recall": 1 - n_left / n_included})
        rows = rows.filter(pl.col("true_to_screen") >= 0, pl.col("left").is_not_nan())
        parts.append(rows.with_columns(weight=weight / max(rows.height, 1)))
    return pl.concat(parts)


def share_held(rows: pl.DataFrame, name: str) -> float:
    held = rows[f"true_{name}"].is_between(rows[f"{name}_lower"], rows[f"{name}_upper"])
    return float(np.average(held, weights=rows["weight"]))


def coverage(tested: dict[str, pl.DataFrame]) -> str:
    is_stop, recall = pl.col("true_to_screen") == 0, pl.col("true_recall")
    stages = {
        "all": pl.lit(True),
        "recall under 70%": recall < 0.7,
        "recall from 70%": recall >= 0.7,
        "the stop": is_stop,
    }
    table = []
    for reviews, all_rows in tested.items():
        for stage, chosen in stages.items():
            rows = all_rows.filter(chosen)
            before = rows.filter(~is_stop)
            widths = rows["recall_upper"] - rows["recall_lower"]
            table.append(
                {
                    "Reviews": reviews,
                    "Points": stage,
                    "Includes left, and recall": f"{share_held(rows, 'left'):.1%}",
                    "Width for recall": f"{100 * widths.median():.0f} points",
                    "Records to screen": f"{share_held(before, 'to_screen'):.1%}"
                    if before.height
                    else "",
                }
            )
    return markdown(table)


def by_kind(stops: pl.DataFrame) -> str:
    parts = {
        "Whole reviews": stops.filter(pl.col("kind") != "thinned"),
        "Of those, with the defaults": stops.filter(kind="default"),
        "Thinned copies too": stops,
    }
    return table(stacked("screenings", parts), "screenings")


def described(
    stops: pl.DataFrame, screenings: Sequence[dict[str, Any]], *names: str
) -> pl.DataFrame:
    return stops.with_columns(
        pl.Series(name, [each[name] for each in screenings]) for name in names
    )


def as_cmh(stops: pl.DataFrame) -> pl.DataFrame:
    return with_metrics(stops.with_columns(n_stop="n_stop_cmh", n_found="n_found_cmh"))


def asreview_orders(path: Path) -> Iterator[FinishedOrder]:
    review, starts = read_review(path), []
    corpus = Corpus(review)
    for repeat in (1, 2, 3):
        screening = SimulatedScreening(corpus, review.labels[corpus.file_rows], 0, repeat)
        Live(known_includes=1, known_excludes=1).start(screening)
        starts.append(corpus.file_rows[screening.priors])
    for rows in elas_orders(review, starts):
        yield FinishedOrder(review.name, len(rows), np.flatnonzero(review.labels[rows]) + 1)


def comparison(live: pl.DataFrame, store: Path) -> str:
    def stopped(orders: Sequence[FinishedOrder], setting: str) -> pl.DataFrame:
        stops = first_stops(orders, [parse_setting(setting)])[:, 0]
        return scored(orders, {(TARGET, CONFIDENCE): stops})

    paths = benchmark_reviews()
    names = [path.stem for path in paths]
    rank(*paths, jobs=1, db=store)
    repke = [each for each in load_orders(protocols=["repke"], db=store) if each.review in names]
    asreview = [order for path in paths for order in asreview_orders(path)]
    live = live.filter(pl.col("review").is_in(names), kind="default")
    parts = {
        "`repke` + CMH": stopped(repke, "CMH"),
        "`live` + CMH": as_cmh(live),
        "`live` + FORECAST": live,
        "ASReview's model + 50 excludes in a row": stopped(asreview, "HEURISTIC_FIX(run=50)"),
    }
    rows = [
        {
            "Ranking and rule": row["way"],
            "Runs": row["n_runs"],
            "Share screened": f"{row['effort']:.0%}",
            "Target met": f"{row['reliability']:.0%}",
            "95% interval": f"{row['reliability_low']:.0%} to {row['reliability_high']:.0%}",
            "Worst recall": f"{row['worst_recall']:.1%}",
        }
        for row in summarise(stacked("way", parts), ["way"]).to_dicts()
    ]
    shares = live.group_by("review").agg((pl.col("n_optimal") / pl.col("n_total")).mean())
    return COMPARISON.format(
        n_reviews=len(names),
        weighting=WEIGHTING,
        table=markdown(rows),
        optimal=shares["n_optimal"].mean(),
    )


def true_recalls(screenings: Sequence[dict[str, Any]], stops: pl.DataFrame) -> dict[str, float]:
    """Mean shares of the true includes, over the screenings with wrong exclusions."""
    shares = [
        np.array([each["truth"][:n].sum(), each["labels"][:n].sum(), each["labels"].sum()])
        / each["truth"].sum()
        for each, n in zip(screenings, stops["n_stop"], strict=True)
        if each["strain"] == WRONGLY_EXCLUDED
    ]
    return dict(zip(("seen", "kept", "at_best"), np.mean(shares, axis=0), strict=True))


def main(store: Path) -> None:
    screenings = cached("live", eligible(), calibration_screenings)
    orders = list(map(order_of, screenings))
    credits = manifest().filter(pl.col("review").is_in(eligible()), pl.col("kind") != "order")
    shipped = ship(orders, "FORECAST", credits["credit"])
    n_aims = shipped.stops.height // len(orders)
    choices = ("start", "batch", "features")
    every_aim = described(shipped.stops, screenings * n_aims, "kind", *choices)
    usual = every_aim.filter(**USUAL)
    whole = with_groups(usual.filter(pl.col("kind") != "thinned"))
    is_cochrane = pl.col("review").str.starts_with("CLEF")
    source = pl.when(is_cochrane).then(pl.lit("Cochrane")).otherwise(pl.lit("other"))
    whole, groups = whole.with_columns(source=source), ("source", "field", "includes", "records")
    own, baseline = (summarise(each, ["confidence"]) for each in (whole, as_cmh(whole)))

    aside = set_aside()
    unseen_screenings = [each for each in screenings if each["review"] in aside]
    unseen = list(map(order_of, unseen_screenings))
    development = calibrate_orders([o for o in orders if o.review not in aside], "FORECAST")
    held_out = replays(development, unseen)

    strained_ones = cached("strained", eligible(), strained_screenings)
    strained_ones += cached("flawed", eligible(), flawed_screenings)
    strained = list(map(order_of, strained_ones))
    all_answers = out_of_fold(orders, "FORECAST", orders + strained)
    answers, under_strain = all_answers[: len(orders)], all_answers[len(orders) :]
    strain = described(stops_of(strained, under_strain), strained_ones, "strain")
    plain = described(stops_of(orders, answers), screenings, "kind").filter(
        pl.col("review").is_in(strain["review"].to_list()), kind="default"
    )
    strains = {
        name: part for (name,), part in sorted(strain.partition_by("strain", as_dict=True).items())
    }
    useless = [at for at, each in enumerate(strained_ones) if each["strain"] == "Useless features"]
    useless_points = points([strained[at] for at in useless], [under_strain[at] for at in useless])
    text = PAGE.format(
        n_orders=len(orders),
        n_reviews=len(eligible()),
        weighting=WEIGHTING,
        held_out=by_kind(described(stops_of(unseen, held_out), unseen_screenings, "kind")),
        cross_validated=by_kind(usual),
        signed=(own["additional_work"] / baseline["additional_work"]).item(),
        by_group="\n\n".join(table(whole, by) for by in (*groups, *choices)),
        by_aim=table(every_aim.filter(pl.col("kind") != "thinned"), *USUAL),
        coverage=coverage(
            {"Set aside": points(unseen, held_out), "Cross-validated": points(orders, answers)}
        ),
        variation=variation(orders, answers),
        strained=STRAINED_UP_TO,
        strain=table(stacked("strain", {"None": plain} | strains), "strain"),
        useless_coverage=share_held(useless_points, "left"),
        **true_recalls(strained_ones, strain),
    )
    write_results("forecast", text)
    write_results("screening-less", comparison(usual, store))


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the readers' notes on duplicates
    main(Path(sys.argv[1]) if sys.argv[1:] else WORK / "study.duckdb")
