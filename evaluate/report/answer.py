"""The report's first sentences."""

from typing import Any

import polars as pl

from ..phrases import level as percent
from .statistics import RELIABLE, REVIEWS_TO_SHOW, choose_held_out, share_interval

NO_STOPS = "No stopping rule has been replayed for this selection. Run tar stop, then report again."


def answer(target: float, settings: pl.DataFrame, reviews: pl.DataFrame) -> dict[str, Any]:
    """A headline and its caveats, from one target's rows of `with_standing` and `by_review`."""
    if settings.is_empty():
        return {"headline": NO_STOPS, "caveats": []}
    comparable = settings.filter("comparable")
    if comparable.is_empty():
        headline = "These results cannot say which rule to use on a new review."
        reason = "They hold only the yardstick PERFECT, or rules calibrated on these same reviews."
        return {"headline": headline, "caveats": [reason]}
    passing = comparable.filter("passes")
    often = f"{percent(target)} recall at least {percent(RELIABLE)} of the time"
    if passing.is_empty():
        where = _counted(comparable["n_reviews"][0])
        return {
            "headline": f"On {where}, no setting saved work and reached {often}.",
            "caveats": [],
        }
    leader = passing.row(0, named=True)
    best = next(passing.filter(verdict="reliable").iter_rows(named=True), leader)
    too_few = best["n_reviews"] < REVIEWS_TO_SHOW
    headline = (
        f"{_spoken(best['setting'])} saved the most work, {best['work_saved']:.0%} of the records,"
    )
    interval = (
        f"This setting's reliability lies between {best['reliability_low']:.1%} and"
        f" {best['reliability_high']:.1%}."
    )
    if best["verdict"] == "reliable":
        headline = f"On {_counted(best['n_reviews'])}, {headline} of those shown to reach {often}."
    else:
        why = "is too small to show" if too_few else "does not show"
        headline = (
            f"A study of {_counted(best['n_reviews'])} {why} that any setting is reliable."
            f" Of those that reached {often} here, {headline.removesuffix(',')}."
        )
    needed = f" Showing {percent(RELIABLE)} takes {REVIEWS_TO_SHOW} reviews without a miss."
    caveats = [interval + needed * too_few]
    if best["setting"] != leader["setting"]:
        caveats.append(
            f"{_spoken(leader['setting'])} saved {leader['work_saved']:.0%}, but its reliability"
            f" may be as low as {leader['reliability_low']:.1%}."
        )
    if comparable.height > 1:
        caveats.append(_how_flattered(reviews.join(comparable, "setting", how="semi")))
    defaults = passing.filter("is_default", verdict=best["verdict"])
    if defaults.height and not best["is_default"]:
        caveats.append(
            f"Of the rules that earn the same verdict at their default setting,"
            f" {defaults['method'][0]} saved the most: {defaults['work_saved'][0]:.0%}."
        )
    return {"headline": headline, "caveats": caveats}


def doubts(traces: pl.DataFrame, n_protocols: int) -> list[str]:
    """What the reader should know about the runs themselves."""
    notes = []
    if n_synthetic := traces.filter("is_synthetic")["review"].n_unique():
        notes.append(
            f"Synthetic reviews: {n_synthetic:,} of {traces['review'].n_unique():,}."
            " Results on them say little about real ones."
        )
    if traces["protocol"].n_unique() > 1:
        notes.append("Protocols are pooled here, which can hide that a setting fails under one.")
        return notes
    if n_protocols > 1:
        notes.append(f"This holds for {traces['protocol'][0]}, one of {n_protocols:,} protocols.")
    return notes


def _spoken(setting: str) -> str:
    """`CMH(bias=2,recall_target=0.9)` as `CMH with bias=2`."""
    method, _, parameters = setting.removesuffix(")").partition("(")
    pairs = [pair for pair in parameters.split(",") if not pair.startswith("recall_target=")]
    return f"{method} with {', '.join(pairs)}" if any(pairs) else method


def _counted(n_reviews: int) -> str:
    return f"{n_reviews:,} reviews" if n_reviews > 1 else "one review"


def _how_flattered(reviews: pl.DataFrame) -> str:
    n_settings, n_reviews = reviews["setting"].n_unique(), reviews["review"].n_unique()
    warning = f"Picking the best of {n_settings:,} settings on the same reviews flatters it."
    if n_reviews == 1 or reviews.height != n_settings * n_reviews:
        return warning
    met, saved = choose_held_out(reviews)
    (low,), (high,) = share_interval([met], [n_reviews])
    return (
        f"{warning} Picking on all other reviews, and testing on the one left out, met the target"
        f" {met:.0%} of the time ({low:.0%} to {high:.0%}) and saved {saved:.0%}."
    )
