"""The figures that set many settings side by side, at one target."""

from typing import Any

from ..figure_style import GREY, INK
from ..stored_stops import YARDSTICK
from .drawing import (
    BY_REVIEW,
    BY_RUN,
    DASHED,
    REVIEW_TIP,
    SETTING_TIP,
    SHAPES,
    FigureSize,
    Spec,
    at_target,
    heading,
    layers,
    marked,
    once,
    own_colour,
    tip,
)
from .standing import RELIABLE

_HOLLOW = "hollow grey dots are not comparable, as when in sample"
_DOT = {"type": "point", "filled": True}
_MARKED = marked("rule", "n_in_sample", "n_fell_back")
_SETTING_TIPS = [
    SETTING_TIP,
    tip("n_reviews", "Reviews", ",d"),
    tip("n_in_sample", "Runs in sample", ",d"),
    tip("n_fell_back", "Stops that CMH made instead", ",d"),
]


def _by_rule(legend: Spec) -> Spec:
    shape = {"field": "marked", "type": "nominal", "scale": {"range": SHAPES}, "legend": legend}
    return {"color": own_colour("marked", "colour", legend), "shape": shape}


def frontier(layout: FigureSize) -> Spec:
    def points(test: str, mark: Spec, **channels: Any) -> Spec:
        return {"transform": [{"filter": test}], "mark": mark, "encoding": position | channels}

    position = {
        "x": layout.share_axis("extra_work", "Extra work, as a share of the review"),
        "y": layout.share_axis(
            "reliability", "Reliability: how often the target was met", domain=[0, 1]
        ),
        "tooltip": [
            *_SETTING_TIPS,
            tip("reliability", "Reliability", ".1%"),
            tip("reliability_low", "Its lower limit", ".1%"),
            tip("extra_work", "Extra work", ".1%"),
        ],
    }
    is_yardstick = "datum.verdict == 'yardstick'"
    label = {"type": "text", "color": INK, "fontSize": 12, "align": "left", "dy": -14}
    hollow = {"type": "point", "color": GREY, "size": 20, "strokeWidth": 1}
    steps = {"type": "line", "interpolate": "step-after", "color": GREY}
    return {
        "title": heading(at_target("Reliability against extra work"), f"{BY_REVIEW}; {_HOLLOW}"),
        "width": layout.width,
        "height": 380,
        "layer": [
            layers(
                "settings",
                _MARKED,
                points("datum.comparable", _DOT | {"color": GREY, "size": 24, "opacity": 0.6}),
                points(f"!datum.comparable && !({is_yardstick})", hollow),
                points("datum.on_frontier", steps),
                points(
                    "datum.on_frontier",
                    _DOT | {"size": 90, "opacity": 1},
                    **_by_rule(layout.legend("On the frontier")),
                ),
                points(is_yardstick, {"type": "point", "color": INK, "size": 110}),
                points(is_yardstick, label | {"text": f"{YARDSTICK} (yardstick)"}),
            ),
            once({"type": "rule", **DASHED}, y={"datum": RELIABLE}),
        ],
    }


def wss_against_recall(layout: FigureSize) -> Spec:
    """After Bron et al.: what each listed setting saves, against what it finds."""
    means = {
        "mark": _DOT | {"size": 90, "opacity": 0.9},
        "encoding": {
            "x": layout.share_axis("recall", "Mean recall", zero=False, domainMax=1),
            "y": layout.share_axis("wss", "Mean WSS: work saved over sampling"),
            "tooltip": [*_SETTING_TIPS, tip("recall", "Recall", ".1%"), tip("wss", "WSS", ".1%")],
            **_by_rule(layout.legend(None)),
        },
    }
    target = {"datum": {"expr": "target"}, "type": "quantitative"}
    return {
        "title": heading(at_target("WSS against recall"), BY_REVIEW),
        "width": layout.width,
        "height": 380,
        "layer": [layers("listed", _MARKED, means), once({"type": "rule", **DASHED}, x=target)],
    }


def failures(layout: FigureSize) -> Spec:
    """A grid of the listed settings by reviews, coloured where a run missed the target."""
    outcomes = {
        "met in every run": "#dbe9f4",
        "missed in some": "#f4b266",
        "missed in all": "#b2182b",
    }
    met, some, every = map(repr, outcomes)
    listed = {"data": {"name": "listed"}, "key": "setting", "fields": ["marks", "reliability"]}
    sums = [("count", "run", "n_runs"), ("sum", "missed", "n_missed"), ("min", "recall", "worst")]
    derived = {
        "label": "datum.name + datum.marks",
        "outcome": f"!datum.n_missed ? {met} : datum.n_missed < datum.n_runs ? {some} : {every}",
    }
    labels = {"labelFontSize": 10, "labelLimit": 120, "ticks": False, "domain": False}
    columns = {"orient": "top", "labelAngle": -90, "labelOverlap": "greedy"}
    return {
        "title": heading(at_target("Where each setting missed"), BY_RUN),
        "data": {"name": "stops"},
        "transform": [
            {"lookup": "setting", "from": listed},
            {"filter": "isValid(datum.reliability)"},
            {"calculate": "datum.target_met ? 0 : 1", "as": "missed"},
            {"calculate": "datum.n_found / datum.n_included", "as": "recall"},
            {
                "aggregate": [{"op": op, "field": field, "as": name} for op, field, name in sums],
                "groupby": ["review", "in_words", "name", "marks", "reliability"],
            },
            *({"calculate": formula, "as": name} for name, formula in derived.items()),
        ],
        "width": layout.width - 70,
        "height": {"step": 15},
        "mark": {"type": "rect", "stroke": "white", "strokeWidth": 0.5},
        "encoding": {
            "x": {"field": "review", "type": "nominal", "title": None, "axis": labels | columns},
            "y": {
                "field": "label",
                "type": "nominal",
                "title": None,
                "sort": {"field": "reliability", "op": "min", "order": "descending"},
                "axis": labels if layout.is_narrow else labels | {"labelLimit": 260},
            },
            "fill": {
                "field": "outcome",
                "type": "nominal",
                "scale": {"domain": list(outcomes), "range": list(outcomes.values())},
                "legend": layout.legend(None, orient="bottom"),
            },
            "tooltip": [
                REVIEW_TIP,
                SETTING_TIP,
                tip("n_runs", "Runs", ",d"),
                tip("n_missed", "Runs that missed", ",d"),
                tip("worst", "Worst recall", ".1%"),
            ],
        },
    }
