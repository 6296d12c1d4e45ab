"""Traces into and out of the store."""

import json
import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from ..data.errors import InputError
from ..data.synthetic import DEMO_SOURCE
from ..data.trace import Trace
from .connection import Store
from .datasets import check_datasets
from .parts import draws_of, rounds_frame, rounds_of
from .variants import name_variants

log = logging.getLogger(__name__)


def insert_trace(store: Store, trace: Trace) -> None:
    """Its review must be in the store. A trace that is there already is left as it is."""
    if store.rows("SELECT 1 FROM traces WHERE trace_id = ?", trace.id):
        return
    datasets = store.rows(
        "INSERT INTO traces SELECT ?, dataset, review, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?"
        " FROM datasets WHERE fingerprint = ? RETURNING dataset",
        trace.id,
        trace.protocol,
        trace.repeat,
        len(trace.order),
        int(trace.labels.sum()),
        trace.n_random,
        len(trace.rounds),
        trace.seed,
        json.dumps(trace.config, sort_keys=True),
        json.dumps(trace.versions, sort_keys=True),
        (trace.priors + 1).tolist(),
        trace.fingerprint,
    )
    if not datasets:
        raise InputError(
            f"The waiting trace {trace.id} belongs to a review that the store lacks."
            " Run the same `tar rank` again, or add that review with `tar data add`."
        )
    name_variants(store.connection)
    record_ids = store.query(
        "SELECT record_id FROM records WHERE dataset = ? ORDER BY record_index", datasets[0][0]
    )
    trained_at = [round.n_seen for round in trace.rounds]
    screened = record_ids[trace.order].with_columns(
        record_index=trace.order + 1,
        label=trace.labels,
        round=np.searchsorted(trained_at, np.arange(len(trace.order)), side="right"),
        is_random=trace.is_random,
        score=pl.Series(trace.score, nan_to_null=True),
    )
    for table, counter, rows in (
        ("screened", "position", screened),
        ("rounds", "round", rounds_frame(trace)),
        ("draws", "draw", pl.DataFrame(trace.draws)),
    ):
        if rows.height:
            numbered = rows.with_row_index(counter, 1)
            store.append(table, numbered.with_columns(trace_id=pl.lit(trace.id)))


def load_trace(store: Store, trace_id: str, *, with_rounds: bool = True) -> Trace:
    def rows(table: str, order: str, wanted: bool = True) -> pl.DataFrame:
        query = f"FROM {table} WHERE trace_id = ?{'' if wanted else ' LIMIT 0'}"
        return store.query(query, trace_id).sort(order)

    [(fingerprint, protocol, config, seed, repeat, versions, priors)] = store.rows(
        "SELECT fingerprint, protocol, config, seed, repeat, versions, priors"
        " FROM traces JOIN datasets USING (dataset) WHERE trace_id = ?",
        trace_id,
    )
    screened = rows("screened", "position")
    return Trace(
        fingerprint,
        protocol,
        json.loads(config),
        seed,
        repeat,
        order=screened["record_index"].to_numpy() - 1,
        labels=screened["label"].to_numpy(),
        is_random=screened["is_random"].to_numpy(),
        score=screened["score"].to_numpy(),
        rounds=rounds_of(rows("rounds", "round", with_rounds)),
        draws=draws_of(rows("draws", "draw")),
        versions=json.loads(versions),
        priors=np.array(priors, np.int32) - 1,
    )


def select_traces(
    store: Store,
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    ids: Sequence[str] = (),
) -> pl.DataFrame:
    """Rows of `traces`. An empty selection means all."""
    check_datasets(store, datasets)
    traces = store.query("FROM traces ORDER BY dataset, protocol, config, seed, repeat")
    if unknown := set(protocols) - {*traces["protocol"], *traces["variant"]}:
        raise InputError(f"The store has no traces of {min(unknown)!r}. See `tar trace list`.")
    for columns, wanted in (
        (["dataset"], datasets),
        (["protocol", "variant"], protocols),
        (["trace_id"], ids),
    ):
        if wanted:
            traces = traces.filter(pl.any_horizontal(pl.col(columns).is_in(list(wanted))))
    return traces


def select_evidence(
    store: Store,
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    ids: Sequence[str] = (),
) -> pl.DataFrame:
    """Like `select_traces`, but the demo's traces do not dilute real ones unless asked for."""
    traces = select_traces(store, datasets, protocols, ids)
    demo = store.query("SELECT dataset FROM datasets WHERE source = ?", DEMO_SOURCE)
    real = traces.join(demo, "dataset", how="anti", maintain_order="left")
    if not (datasets or ids) and 0 < real.height < traces.height:
        log.info("Leaving out the demo's synthetic reviews. Name them with --dataset to see them.")
        traces = real
    versions = traces.filter(pl.col("dataset").n_unique().over("review", "variant") > 1)
    if versions.height:
        log.warning(
            "Several versions of a review count here: %s. Choose with --dataset, or drop an"
            " outdated one with `tar store remove`.",
            ", ".join(versions["dataset"].unique().sort()),
        )
    return traces


def stored_ids(store: Store) -> set[str]:
    return {trace_id for (trace_id,) in store.rows("SELECT trace_id FROM traces")}
