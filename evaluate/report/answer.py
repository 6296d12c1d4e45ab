"""The report's first sentences."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from ..metrics import by_review, share_interval
from ..phrases import counted, in_series, level
from ..stored_stops import YARDSTICK
from .standing import RELIABLE, REVIEWS_TO_SHOW, choose_held_out

NO_STOPS = (
    "No stopping rule has been replayed for this selection. Run tarstop stop, then report again."
)
_ONLY_YARDSTICK = f"They hold only {YARDSTICK}, which is a yardstick."

Row = dict[str, Any]


def answer(
    target: float, settings: pl.DataFrame, stops: pl.DataFrame, methods: Collection[str]
) -> Row:
    """A headline and its caveats, from one target's rows of `with_standing`.

    `stops` are those behind the rows, and `methods` all the rules of the study.
    """
    if settings.is_empty():
        return {"headline": NO_STOPS, "caveats": []}
    rules = set(methods) - {YARDSTICK}
    comparable = settings.filter("comparable")
    if comparable.is_empty():
        headline = "These results cannot say which rule to use on a new review."
        return {"headline": headline, "caveats": _unranked(settings, rules) or [_ONLY_YARDSTICK]}
    passing = comparable.filter("passes")
    often = f"{level(target)} recall at least {level(RELIABLE)} of the time"
    if passing.is_empty():
        where = counted(comparable["n_reviews"][0], "review")
        headline, caveats = f"On {where}, no setting saved work and reached {often}.", []
    else:
        headline, caveats = _best(passing, often)
        if comparable.height > 1:
            caveats.append(_how_flattered(comparable, stops))
    if (n_ranked := comparable["method"].n_unique()) < len(rules):
        headline += f" That ranks only {n_ranked:,} of the study's {len(rules):,} rules."
    return {"headline": headline, "caveats": caveats + _unranked(settings, rules)}


def _best(passing: pl.DataFrame, often: str) -> tuple[str, list[str]]:
    """The setting to name, and what stands against it."""
    leader = passing.row(0, named=True)
    peers = passing.filter(verdict="reliable")
    peers = peers if peers.height else passing
    best = peers.row(0, named=True)
    reviews, too_few = counted(best["n_reviews"], "review"), best["n_reviews"] < REVIEWS_TO_SHOW
    saved = f"{best['name']} saved the most work, {best['work_saved']:.0%} of the records"
    if best["verdict"] == "reliable":
        headline = f"On {reviews}, {saved}, of those shown to reach {often}."
    else:
        why = "is too small to show" if too_few else "does not show"
        headline = (
            f"A study of {reviews} {why} that any setting is reliable."
            f" Of those that reached {often} here, {saved}."
        )
    caveats = [
        f"That is {best['in_words']}. Its reliability lies between"
        f" {best['reliability_low']:.1%} and {best['reliability_high']:.1%}."
    ]
    if too_few:
        caveats[0] += f" Showing {level(RELIABLE)} takes {REVIEWS_TO_SHOW} reviews without a miss."
    if best["n_fell_back"]:
        caveats.append(_made_by_cmh(best))
    if best["setting"] != leader["setting"]:
        caveats.append(
            f"{leader['name']} saved {leader['work_saved']:.0%}, but its reliability"
            f" may be as low as {leader['reliability_low']:.1%}."
        )
    if not best["is_default"] and (defaults := peers.filter("is_default")).height:
        default = defaults.row(0, named=True)
        caveats.append(
            f"Of the rules that earn the same verdict at their default setting,"
            f" {default['method']} saved the most: {default['work_saved']:.0%}."
        )
        if default["n_fell_back"]:
            caveats[-1] += f" {_made_by_cmh(default)}"
    return headline, caveats


def _made_by_cmh(setting: Row) -> str:
    return (
        f"CMH made {setting['n_fell_back']:,} of {setting['method']}'s"
        f" {counted(setting['n_runs'], 'stop')}, where its calibration does not apply."
    )


def _unranked(settings: pl.DataFrame, rules: set[str]) -> list[str]:
    """The rules that are absent or left out of the ranking, with the reason for each."""
    others = settings.filter(~pl.col("comparable"), pl.col("method") != YARDSTICK)
    in_sample, partial = pl.col("n_in_sample") > 0, pl.col("partial")
    reasons = {
        "Not replayed for this target and selection": rules - set(settings["method"]),
        "Not ranked where replayed on only some of these runs": set(
            others.filter(partial & ~in_sample)["method"]
        ),
        "Not ranked where calibrated on these same reviews": set(
            others.filter(in_sample)["method"]
        ),
        "Not ranked where CMH made all of the stops": set(
            others.filter(~partial & ~in_sample)["method"]
        ),
    }
    return [
        f"{reason}: {in_series(sorted(names), 40)}." for reason, names in reasons.items() if names
    ]


def _how_flattered(comparable: pl.DataFrame, stops: pl.DataFrame) -> str:
    n_reviews = comparable["n_reviews"][0]
    warning = f"Picking the best of {comparable.height:,} settings on the same reviews flatters it."
    if n_reviews == 1:
        return warning
    own = stops.join(comparable, ["recall_target", "setting"], how="semi")
    met, saved = choose_held_out(by_review(own, ["setting", "n_changed"]))
    low, high = share_interval(met, n_reviews)
    return (
        f"{warning} Picking on all other reviews, and testing on the one left out, met the target"
        f" {met:.0%} of the time ({low:.0%} to {high:.0%}) and saved {saved:.0%}."
    )


def doubts(traces: pl.DataFrame, n_protocols: int, spacings: Sequence[int]) -> list[str]:
    """What the reader should know about the runs, and about the `spacings` of their checkpoints."""
    notes = []
    if n_synthetic := traces.filter("is_synthetic")["review"].n_unique():
        notes.append(
            f"Synthetic reviews: {n_synthetic:,} of {traces['review'].n_unique():,}."
            " Results on them say little about real ones."
        )
    if len(spacings) > 1:
        notes.append(
            f"Rules were asked every {in_series(map(str, spacings))} records, not all alike."
            " A rule that is asked more often can stop a little sooner."
        )
    if traces["protocol"].n_unique() > 1:
        notes.append("Protocols are pooled here, which can hide that a setting fails under one.")
    elif n_protocols > 1:
        notes.append(f"This holds for {traces['protocol'][0]}, one of {n_protocols:,} protocols.")
    return notes
