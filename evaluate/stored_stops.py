"""A store's first stops with their metrics, at any recall target."""

import logging
from collections.abc import Sequence

import polars as pl

from ..data.errors import InputError
from ..stopping.parameters import DECIMALS
from ..store.connection import Store
from .metrics import includes_to_find, with_metrics
from .phrases import in_series
from .stored_settings import StoredSetting

log = logging.getLogger(__name__)

YARDSTICK = "PERFECT"

_ON_TRACES = "trace_id IN (SELECT unnest($1))"
_CHOSEN = f"{_ON_TRACES} AND setting IN (SELECT unnest($2))"
_FIRST_STOPS = f"""
SELECT trace_id, setting, every, recall_target, n_stop, n_found, n_optimal, sample_includes,
    sample_excludes, n_catch_up, in_sample, fell_back
FROM first_stops WHERE {_CHOSEN}
"""
_MIXED_VERSIONS = f"""
SELECT DISTINCT method FROM replays JOIN settings USING (setting) WHERE {_CHOSEN}
GROUP BY method HAVING count(DISTINCT rule_version) > 1 ORDER BY method
"""
_INCLUDES = f"""
SELECT trace_id, list(position ORDER BY position) AS includes
FROM screened WHERE label = 1 AND {_ON_TRACES} GROUP BY trace_id
"""
_OF_TRACE = ("trace_id", "dataset", "review", "seed", "repeat", "n_total", "n_included")


def checked_target(target: float) -> float:
    if not 0 < (rounded := round(float(target), DECIMALS)) <= 1:
        raise InputError(f"--target must be above 0 and at most 1, such as 0.95, not {target:g}.")
    return rounded


def read_stops(
    store: Store,
    traces: pl.DataFrame,
    settings: Sequence[StoredSetting],
    targets: Sequence[float] = (),
) -> pl.DataFrame:
    """A row for each trace, setting and target; by default, for the targets that are stored.

    A rule without a target of its own is scored at all of `targets`, with no new replay.
    `protocol` holds the trace's variant, so that two rankers are never taken for one.
    """
    counts = _read_counts(store, traces, settings)
    if targets:
        targetless = [setting.text for setting in settings if setting.target is None]
        free = counts.filter(pl.col("setting").is_in(targetless))
        new = set(targets) - set(free["recall_target"].unique())
        counts = counts.filter(pl.col("recall_target").is_in(targets))
        if new and free.height:
            counts = pl.concat(
                [counts, _retargeted(store, traces, free, sorted(new))], how="diagonal"
            )
    return _scored(counts, traces)


def read_stops_at(
    store: Store, traces: pl.DataFrame, setting: StoredSetting, target: float
) -> pl.DataFrame:
    """One setting's stops, scored at `target` even if its rule aimed at another."""
    counts = _read_counts(store, traces, [setting])
    return _scored(_retargeted(store, traces, counts, [target]), traces)


def optimal_stops(store: Store, traces: pl.DataFrame, targets: Sequence[float]) -> pl.DataFrame:
    """For each trace and target, the stop at the very record that meets the target."""
    optimal = _optimal(store, traces, targets).with_columns(n_stop="n_optimal")
    return _scored(optimal.rename({"n_needed": "n_found"}), traces)


def with_includes(store: Store, traces: pl.DataFrame) -> pl.DataFrame:
    """The traces with `includes`, the list of positions at which each found an include."""
    includes = store.query(_INCLUDES, traces["trace_id"].to_list())
    return traces.join(includes, "trace_id", maintain_order="left")


def _read_counts(
    store: Store, traces: pl.DataFrame, settings: Sequence[StoredSetting]
) -> pl.DataFrame:
    chosen = traces["trace_id"].to_list(), [setting.text for setting in settings]
    if mixed := [method for (method,) in store.rows(_MIXED_VERSIONS, *chosen)]:
        log.warning(
            "These stops come from several versions of %s. `tar stop` brings them up to date.",
            in_series(mixed),
        )
    return store.query(_FIRST_STOPS, *chosen)


def _retargeted(
    store: Store, traces: pl.DataFrame, counts: pl.DataFrame, targets: Sequence[float]
) -> pl.DataFrame:
    """Where a rule stopped does not depend on the target that it is scored against."""
    stops = counts.drop("recall_target", "n_optimal", "n_catch_up").unique(["trace_id", "setting"])
    return stops.join(_optimal(store, traces, targets).drop("n_needed"), "trace_id")


def _optimal(store: Store, traces: pl.DataFrame, targets: Sequence[float]) -> pl.DataFrame:
    aims = pl.DataFrame({"recall_target": targets}, {"recall_target": pl.Float64})
    return (
        with_includes(store, traces.select("trace_id", "n_included"))
        .join(aims, how="cross")
        .select(
            "trace_id",
            "recall_target",
            n_needed=includes_to_find(),
            n_optimal=pl.col("includes").list.get(includes_to_find() - 1),
        )
    )


def _scored(counts: pl.DataFrame, traces: pl.DataFrame) -> pl.DataFrame:
    return with_metrics(counts.join(traces.select(*_OF_TRACE, protocol="variant"), "trace_id"))
