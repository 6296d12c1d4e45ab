"""Packs a study's views, the figures and Vega into one HTML file."""

import base64
import gzip
import html
import json
import logging
from pathlib import Path
from string import Template
from typing import Any

import polars as pl
import polars.selectors as cs
import vl_convert
from tqdm import tqdm

from .figures import specifications
from .provenance import provenance
from .results import ENUMS
from .statistics import RELIABLE, REVIEWS_TO_SHOW
from .views import Tables, Views, trace_name

log = logging.getLogger(__name__)

MOST_BYTES = 9_500_000

_DECIMALS = 3


def render_page(views: Views) -> str:
    """Each review's own views are added for as long as the page stays within `MOST_BYTES`."""
    study = views.study
    overview = _selection(views, study.traces, None)
    index = {
        "targets": study.targets,
        "opening": views.opening,
        "names": {name: study.settings[name].unique().sort().to_list() for name in ENUMS},
        "protocols": study.traces["protocol"].unique().sort().to_list(),
        "figures": specifications(),
        "provenance": provenance(study),
        "overview": overview,
    }
    opening = views.of_traces(study.traces.filter(protocol=views.opening["protocol"]))
    first = opening["answers"].filter(recall_target=views.opening["target"]).row(0, named=True)
    folder = Path(__file__).parent
    parts = {
        "style": folder.joinpath("page.css").read_text("utf-8"),
        "script": folder.joinpath("page.js").read_text("utf-8"),
        "vega": vl_convert.javascript_bundle(),  # pyright: ignore[reportCallIssue]
        "answer": html.escape(" ".join([first["headline"], *first["caveats"], *first["doubts"]])),
        "reliable": f"{RELIABLE:.0%}",
        "reviews_to_show": str(REVIEWS_TO_SHOW),
    }
    template = Template(folder.joinpath("page.html").read_text("utf-8"))
    room = MOST_BYTES - len(template.substitute(parts, data=_embedded(index)).encode())
    reviews = study.traces.sort("review", maintain_order=True).partition_by("review")
    packed = []
    for traces in tqdm(reviews, desc="Reporting", disable=None):
        review = _selection(views, traces, traces["review"][0])
        review["traces"] = [
            {
                "name": trace_name(row),
                "protocol": row["protocol"],
                "view": _pack(views.of_trace(row)),
            }
            for row in traces.to_dicts()
        ]
        room -= len(_embedded(review)) + 1
        if room < 0:
            break
        packed.append(review)
    index |= {"reviews": packed, "omitted": None}
    if len(packed) < len(reviews):
        index["omitted"] = (
            f"To keep this report small, {len(reviews) - len(packed):,} of {len(reviews):,} reviews"
            " cannot be picked in it. They count in every result for all reviews. To see one by"
            " itself, run `tar report --dataset NAME`."
        )
        log.warning(index["omitted"])
    return template.substitute(parts, data=_embedded(index))


def _selection(views: Views, traces: pl.DataFrame, review: str | None) -> dict[str, Any]:
    """A view for each protocol and, last, for all of them together if there are several."""
    by_protocol = traces.sort("protocol", maintain_order=True).partition_by("protocol")
    groups = [(own["protocol"][0], own) for own in by_protocol]
    groups += [(None, traces)] if len(groups) > 1 else []
    return {
        "name": review,
        "quality": _pack(views.of_protocols(review)),
        "views": [{"protocol": name, "view": _pack(views.of_traces(own))} for name, own in groups],
    }


def _pack(tables: Tables) -> str:
    """Compressed JSON by column, with enums as numbers. The page unpacks it when it is picked."""
    columns = (
        table.with_columns(
            cs.float().exclude("recall_target").round(_DECIMALS),
            cs.enum().to_physical(),
        )
        .select(pl.all().implode())
        .write_ndjson()
        for table in tables.values()
    )
    members = (f'"{name}":{text}' for name, text in zip(tables, columns, strict=True))
    return base64.b64encode(gzip.compress(f"{{{','.join(members)}}}".encode(), 6, mtime=0)).decode()


def _embedded(value: Any) -> str:
    """JSON that no name can break out of, inside a script element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
