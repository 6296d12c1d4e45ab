"""The tables behind each choice of protocol, review and trace. Figures read them by name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from . import curves, statistics
from .answer import answer, doubts
from .results import Results

MOST_STEPS = 400
MOST_ROUNDS = 100
USUAL_TARGET = 0.95

Tables = dict[str, pl.DataFrame]

_KEYS = ("recall_target", "method", "setting", "is_default")


@dataclass(frozen=True)
class Views:
    study: Results

    @cached_property
    def optimal(self) -> pl.DataFrame:
        return curves.reached(self.study.traces, self.study.targets)

    @cached_property
    def stops(self) -> dict[tuple[Any, ...], pl.DataFrame]:
        return self.study.stops.partition_by("trace_id", as_dict=True)

    @cached_property
    def opening(self) -> dict[str, Any]:
        """What is shown first: the target nearest to 95%, and the protocol with the most stops."""
        rows = self.study.stops if self.study.stops.height else self.study.traces
        protocol = rows["protocol"].mode().min()
        own = self.study.stops.filter(protocol=protocol)["recall_target"].unique().sort()
        target = min(own.to_list() or self.study.targets, key=lambda t: abs(t - USUAL_TARGET))
        return {"protocol": protocol, "target": target}

    def of_traces(self, traces: pl.DataFrame) -> Tables:
        """How the rules did on some of the study's traces."""
        stops = pl.concat(map(self._stops_of, traces["trace_id"]), rechunk=True)
        reviews = statistics.by_review(stops, _KEYS)
        settings = statistics.with_standing(statistics.by_setting(reviews, _KEYS))
        notes = doubts(traces, self.study.traces["protocol"].n_unique())
        answers = [
            answer(target, *(rows.filter(recall_target=target) for rows in (settings, reviews)))
            | {"recall_target": target, "doubts": notes}
            for target in self.study.targets
        ]
        optimal = self.optimal.join(traces, "trace_id", how="semi", maintain_order="left")
        return (
            curves.aligned(traces)
            | _selection(_describe(traces))
            | {
                "answers": pl.DataFrame(answers),
                "settings": settings.drop("passes").sort("recall_target", maintain_order=True),
                "rules": statistics.by_rule(stops),
                "errors": statistics.count_errors(stops),
                "reached": optimal.select("recall_target", "screened"),
            }
        )

    def of_protocols(self, review: str | None) -> Tables:
        optimal = self.optimal if review is None else self.optimal.filter(review=review)
        return curves.by_protocol(optimal) | _selection(review or "All reviews")

    def of_trace(self, trace: dict[str, Any]) -> Tables:
        """One trace's curve, stops, estimates and models."""
        trace_id, n_total = trace["trace_id"], trace["n_total"]
        n_seen = np.array([0, *trace["includes"]])
        found = np.unique(np.linspace(0, len(n_seen) - 1, MOST_STEPS).round().astype(int))
        # Fits can run off to infinity, which JSON lacks.
        limits = pl.col("estimate", "lower", "upper").cast(pl.Float64).clip(0, n_total).round(1)
        return _selection(trace_name(trace)) | {
            "trace": pl.DataFrame({"n_random": [trace["n_random"]]}),
            "steps": pl.DataFrame(
                {"n_seen": [*n_seen[found], n_total], "n_found": [*found, found[-1]]}
            ),
            "optimal": self.optimal.filter(trace_id=trace_id).select("recall_target", "n_optimal"),
            "stops": self._stops_of(trace_id)
            .group_by("recall_target", "method", "n_stop", "n_found", "target_met", "triggered")
            .agg(pl.col("is_default", "in_sample").any(), n_settings=pl.len())
            .sort(pl.all()),
            "estimates": self.study.estimates.filter(trace_id=trace_id)
            .select("method", "setting", "n_seen", limits, n_included=trace["n_included"])
            .sort("setting", "n_seen"),
            "rounds": _model_spans(trace["rounds"], n_total),
        }

    def _stops_of(self, trace_id: str) -> pl.DataFrame:
        return self.stops.get((trace_id,), self.study.stops.clear())


def _model_spans(rounds: list[dict[str, Any]], n_total: int) -> pl.DataFrame:
    """Each round's model. Past `MOST_ROUNDS`, neighbours that one model won are joined."""
    stretch = pl.struct("model", (pl.col("round") - 1) * MOST_ROUNDS // pl.len()).rle_id()
    return (
        pl.DataFrame(rounds, {"n_seen": pl.Int32, "model": pl.String})
        .with_row_index("round", 1)
        .filter(stretch.is_first_distinct())
        .with_columns(n_next=pl.col("n_seen").shift(-1, fill_value=n_total))
    )


def _describe(traces: pl.DataFrame) -> str:
    protocols, reviews = (traces[name].unique() for name in ("protocol", "review"))
    protocol = protocols[0] if len(protocols) == 1 else f"{len(protocols):,} protocols pooled"
    review = reviews[0] if len(reviews) == 1 else f"{len(reviews):,} reviews"
    return f"{protocol}; {review}; {traces.height:,} run{'s' * (traces.height > 1)}"


def trace_name(trace: dict[str, Any]) -> str:
    return "{dataset}; {protocol}; repeat {repeat} ({trace_id:.6})".format(**trace)


def _selection(text: str) -> Tables:
    """The figures' subtitle."""
    return {"selection": pl.DataFrame({"text": [text]})}
