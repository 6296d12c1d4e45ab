"""What the report reads from a store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from ...data import synthetic
from ...data.errors import InputError
from ...data.writers.text import printable
from ...stopping import Rule, RuleError, get_rule
from ...stopping.parameters import LEVELS
from ...store.connection import Store
from ...store.traces import select_evidence

ENUMS = ("method", "setting", "level")
ESTIMATES_PER_CURVE = 60

_CHOSEN = "trace_id IN (SELECT unnest($1))"
_STOPS = f"""
SELECT trace_id, review, method, setting, recall_target, in_sample, n_stop, n_found,
    triggered, target_met, recall, missed_recall, overshoot, additional_work, effort, wss, loss_er,
    recall_error, (n_labelled - n_optimal) / n_total AS extra_work,
    if(target_met, n_stop - n_optimal, round(missed_recall * n_included))::INT AS records_off
FROM stops WHERE {_CHOSEN}
"""
_DETAILS = f"""
SELECT trace_id, includes, coalesce(rounds, []) AS rounds, starts_with(source, $2) AS is_synthetic
FROM traces JOIN datasets USING (dataset) JOIN (
    SELECT trace_id, list(position ORDER BY position) AS includes
    FROM screened WHERE label = 1 AND {_CHOSEN} GROUP BY ALL
) USING (trace_id) LEFT JOIN (
    SELECT trace_id, list({{n_seen: n_seen, model: model}} ORDER BY round) AS rounds
    FROM rounds GROUP BY ALL
) USING (trace_id)
"""
_REPLAYED = f"""
SELECT trace_id, setting, every, rule_version,
    estimate IS NOT NULL OR upper IS NOT NULL OR lower IS NOT NULL AS has_estimates
FROM replays WHERE {_CHOSEN}
"""
_ESTIMATES = f"""
WITH wanted AS (
    SELECT *, ceil(len(n_seen) / {ESTIMATES_PER_CURVE})::INT AS step FROM replays
    WHERE {_CHOSEN} AND setting IN (SELECT unnest($2)) AND len(n_seen) > 0
)
SELECT trace_id, setting, unnest(n_seen[:-:step]) AS n_seen, unnest(estimate[:-:step]) AS estimate,
    unnest(lower[:-:step]) AS lower, unnest(upper[:-:step]) AS upper
FROM wanted
"""


@dataclass(frozen=True)
class Results:
    """`traces` has each trace's include positions and rounds. The rules' names are enums."""

    traces: pl.DataFrame
    datasets: pl.DataFrame
    settings: pl.DataFrame
    stops: pl.DataFrame
    estimates: pl.DataFrame
    replays: pl.DataFrame

    @property
    def targets(self) -> list[float]:
        return self.stops["recall_target"].unique().sort().to_list() or list(LEVELS)


def read_results(
    store: Store, datasets: Sequence[str], protocols: Sequence[str], ids: Sequence[str]
) -> Results:
    traces = select_evidence(store, datasets, protocols, ids)
    if traces.is_empty():
        raise InputError("There are no traces to report on. Run `tar rank` or `tar trace import`.")
    traces = traces.with_columns(protocol="variant", family="protocol")
    chosen = traces["trace_id"].to_list()
    replays = store.query(_REPLAYED, chosen)
    settings = _read_settings(store, replays["setting"].unique().to_list())
    names: dict[Any, Any] = {name: settings.schema[name] for name in ("method", "setting")}
    replays = replays.cast({"setting": names["setting"]}).join(settings, "setting")
    shown = (
        replays.filter("has_estimates")
        .sort("n_changed", "setting")
        .unique(["trace_id", "method"], keep="first")
        .select("trace_id", "method", "setting")
    )
    estimates = store.query(_ESTIMATES, chosen, shown["setting"].unique().to_list())
    # SVG cannot hold control characters, even escaped.
    named = ("review", "dataset", "protocol")
    spelled = {text: printable(text) for name in named for text in traces[name]}
    return Results(
        traces.join(
            store.query(_DETAILS, chosen, synthetic.SOURCE), "trace_id", maintain_order="left"
        ).with_columns(pl.col(named).replace(spelled)),
        store.query("FROM datasets ORDER BY dataset").join(traces, "dataset", how="semi"),
        settings,
        read_stops(store, traces)
        .cast(names)
        .with_columns(pl.col("protocol").replace(spelled))
        .join(settings.select("setting", "is_default", "level", "rank"), "setting"),
        estimates.cast({"setting": names["setting"]}).join(shown, ["trace_id", "setting"]),
        replays.select("method", "setting", "every", "rule_version").unique(),
    )


def read_stops(store: Store, traces: pl.DataFrame) -> pl.DataFrame:
    """A protocol that was run with several sets of options counts as several."""
    stops = store.query(_STOPS, traces["trace_id"].to_list())
    return stops.join(traces.select("trace_id", protocol="variant"), "trace_id")


def installed_rule(method: str) -> Rule | None:
    """A store can hold the results of a plug-in that is not installed here."""
    try:
        return get_rule(method)
    except RuleError:
        return None


def _read_settings(store: Store, texts: list[str]) -> pl.DataFrame:
    """`level` is the value of the rule's main parameter: the first of its own that varies."""
    by_rule: dict[str, dict[str, dict[str, Any]]] = {}
    query = (
        "SELECT method, setting, params, choices FROM settings WHERE setting IN (SELECT unnest(?))"
    )
    for method, setting, params, choices in store.rows(query, texts):
        by_rule.setdefault(method, {})[setting] = params | choices
    rows = []
    for method, settings in sorted(by_rule.items()):
        rule = installed_rule(method)
        defaults = {name: a.default for name, a in rule.arguments.items()} if rule else {}
        names = dict.fromkeys([*defaults, *(name for own in settings.values() for name in own)])
        values = {
            name: sorted({own[name] for own in settings.values() if name in own}) for name in names
        }
        others = [name for name in names if name != "recall_target"]
        varied = [name for name in others if len(values[name]) > 1]
        main = min(varied, key=lambda name: name == "confidence", default=None)
        for setting, own in settings.items():
            changed = [name for name in others if own.get(name) != defaults.get(name)]
            rows.append(
                {
                    "method": method,
                    "setting": setting,
                    "is_default": not changed,
                    "n_changed": sum(own.get(name) != defaults.get(name) for name in names),
                    "has_target": "recall_target" in own,
                    "level": f"{main} {plain(own[main])}" if main in own else "all settings",
                    "rank": values[main].index(own[main]) if main and main in own else 0,
                }
            )
    enums = {name: pl.Enum(sorted({row[name] for row in rows})) for name in ENUMS}
    flags = {"is_default": pl.Boolean, "has_target": pl.Boolean}
    return pl.DataFrame(rows, enums | flags | {"n_changed": pl.Int32, "rank": pl.Int32})


def plain(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
