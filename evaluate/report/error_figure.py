"""How early or late the rules stopped, after Figure 2 of Repke et al."""

from dataclasses import dataclass
from typing import Any

from .drawing import (
    REMARK,
    REMARK_TIP,
    REVIEW_TIP,
    SETTING_TIP,
    FigureSize,
    Spec,
    heading,
    marked,
    once,
    tip,
)

_ZERO = -0.5  # where 0 sits on the scale of powers of ten
_HEIGHT, _MARGIN = 290, 70
_DERIVED = {
    "label": "grouping == 'rule' ? datum.rule : grouping == 'main' ? datum.main_value"
    " : 'target ' + format(datum.recall_target, '~%')",
    "order": "grouping == 'rule' ? datum.rule : grouping == 'main' ? datum.main_rank"
    " : datum.recall_target",
    "share": "1 / datum.n_all",
    "x_end": "max(1, ceil(datum.percent_off / 5)) * 5",
    "x_start": "datum.x_end - 5",
    # Records go on a log scale, by hand, so that 0 has a place and the histograms share it.
    "y": f"datum.records_off ? log(datum.records_off) / LN10 : {_ZERO}",
    "y_start": "floor(datum.y * 4 + 1e-9) / 4",
    "y_end": "datum.y_start + 0.25",
}
# A rule keeps its own colour. Values of a parameter run from dark to light.
_SHADE = {
    "calculate": "grouping == 'rule' ? datum.colour : '' + hcl("
    "290 - 215 * datum.place, 62, 28 + 52 * datum.place)",
    "as": "shade",
}
_TICKS = {"values": [_ZERO, *range(7)], "labelExpr": "format(floor(pow(10, datum.value)), ',')"}
_GROUP = {"field": "group", "type": "nominal"}
_UNSEEN = {"type": "point", "opacity": 0, "aria": False}
# One layer gives the colours of all groups, since a panel may lack some.
_COLOURS = {
    "transform": [{"aggregate": [{"op": "count", "as": "n"}], "groupby": ["group", "shade"]}],
    "mark": _UNSEEN | {"type": "circle"},
    "encoding": {"color": _GROUP | {"scale": {"range": {"field": "shade"}}}},
}
_BAR = {"type": "bar", "binSpacing": 1}
_HIDDEN = {"axis": None, "bin": "binned"}


def errors(layout: FigureSize) -> Spec:
    """Two mirrored scatter plots of stops, each with a histogram above it and one beside it.

    A narrow layout has no room for those beside, and puts one plot below the other.
    """
    early = _Side(layout, False, "Too early: recall short of the target (%)", "Includes not found")
    late = _Side(
        layout, True, "Too late: overshoot (% of the records left)", "Extra records screened"
    )
    if layout.is_narrow:
        panels, columns = [early.above(), early.scatter(), late.above(), late.scatter()], 1
    else:
        corner = once({"type": "text"}) | {"width": _MARGIN, "height": _MARGIN}
        upper = [corner, early.above(), late.above(), corner]
        panels, columns = (
            [*upper, early.beside(), early.scatter(), late.scatter(), late.beside()],
            4,
        )
    subject = "(rule || 'All rules') + ': missed recall and overshoot, at '"
    aim = "(grouping == 'target' ? 'each target' : 'a recall target of ' + format(target, '~%'))"
    return {
        "title": heading(f"{subject} + {aim}", "each stop counts once"),
        "data": {"name": "stops"},
        "transform": [
            {"joinaggregate": [{"op": "count", "as": "n_all"}]},
            *({"calculate": formula, "as": name} for name, formula in _DERIVED.items()),
            {"window": [{"op": "dense_rank", "as": "rank"}], "sort": [{"field": "order"}]},
            {"joinaggregate": [{"op": "max", "field": "rank", "as": "n_groups"}]},
            {"calculate": "(datum.rank - 1) / max(1, datum.n_groups - 1)", "as": "place"},
            _SHADE,
            *marked("label"),
            # Vega-Lite orders a field's own colours by its text, so the text starts with the rank.
            {"calculate": "pad(datum.rank, 5, '0', 'left') + datum.marked", "as": "group"},
            REMARK,
        ],
        "concat": panels,
        "columns": columns,
        "spacing": 10,
        "resolve": {"scale": {"color": "shared"}},
    }


@dataclass(frozen=True)
class _Side:
    """The panels of the stops that met their target, or of those that did not."""

    layout: FigureSize
    met: bool
    x_title: str
    y_title: str

    def scatter(self) -> Spec:
        x = {"field": "percent_off", "title": self.x_title, "axis": {"tickCount": 5}}
        y = {"field": "y", "title": self.y_title, "axis": _TICKS | {"orient": self._outer}}
        return self._panel(
            {"type": "circle", "opacity": 0.55, "size": 28},
            (self._width, _HEIGHT),
            [self._highest()] if self.met else [self._highest(), _COLOURS],
            x=x | self._across(),
            y=y | _up(),
            tooltip=[
                REVIEW_TIP,
                SETTING_TIP,
                tip("percent_off", self.x_title, ".1f"),
                tip("records_off", self.y_title, ",d"),
                REMARK_TIP,
            ],
        )

    def above(self) -> Spec:
        return self._panel(
            _BAR,
            (self._width, _MARGIN),
            [_tallest("y", "x_end")],
            x={"field": "x_start"} | self._across() | _HIDDEN,
            x2={"field": "x_end"},
            y=_share(orient=self._outer),
            order={"field": "rank", "aggregate": "min"},
        )

    def beside(self) -> Spec:
        return self._panel(
            _BAR,
            (_MARGIN, _HEIGHT),
            [self._highest(), _tallest("x", "y_end")],
            y={"field": "y_start"} | _up() | _HIDDEN,
            y2={"field": "y_end"},
            x=_share() | {"scale": {"reverse": not self.met}},
            order={"field": "rank", "aggregate": "min"},
        )

    @property
    def _width(self) -> int:
        return 260 if self.layout.is_narrow else 300

    @property
    def _outer(self) -> str:
        return "right" if self.met and not self.layout.is_narrow else "left"

    @property
    def _is_own(self) -> str:
        return "datum.target_met" if self.met else "!datum.target_met"

    def _across(self) -> Spec:
        return {"type": "quantitative", "scale": {"domain": [0, 100], "reverse": not self.met}}

    def _highest(self) -> Spec:
        top = {"calculate": f"{self._is_own} ? max(1, datum.y_end) : 1", "as": "top"}
        return _span("y", "top", top)

    def _panel(self, mark: Spec, size: tuple[int, int], spans: list[Spec], **channels: Any) -> Spec:
        legend = self.layout.legend(None, orient="bottom", columns=6)
        group = _GROUP | {"legend": legend | {"labelExpr": "slice(datum.label, 5)"}}
        own = [{"filter": self._is_own}]
        drawn = {"transform": own, "mark": mark, "encoding": channels | {"color": group}}
        return {"width": size[0], "height": size[1], "layer": [drawn, *spans]}


def _up() -> Spec:
    return {"type": "quantitative", "scale": {"domainMin": _ZERO, "nice": False}}


def _share(**axis: Any) -> Spec:
    axis |= {"format": "~%", "tickCount": 2, "labelOverlap": True, "labelSeparation": 6}
    total = {"field": "share", "aggregate": "sum", "type": "quantitative"}
    return total | {"title": "Of all stops", "axis": axis}


def _tallest(channel: str, bins: str) -> Spec:
    total = [{"op": "sum", "field": "share", "as": "share"}]
    return _span(channel, "share", {"aggregate": total, "groupby": ["target_met", bins]})


def _span(channel: str, field: str, transform: Spec) -> Spec:
    """An unseen point that gives several panels the same range."""
    return {
        "transform": [transform],
        "mark": _UNSEEN,
        "encoding": {channel: {"field": field, "aggregate": "max", "type": "quantitative"}},
    }
