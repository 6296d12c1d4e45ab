"""Reviews into and out of the store."""

import logging
from collections.abc import Sequence

import polars as pl

from ..data.errors import InputError
from ..data.review import RECORD_SCHEMA, Review
from ..data.vectors import from_npz, to_npz
from .connection import Store

log = logging.getLogger(__name__)


def insert_review(store: Store, review: Review) -> str:
    """The name of the dataset, which is new unless the store has this content already."""
    query = "SELECT dataset, review FROM datasets WHERE fingerprint = ?"
    for dataset, known_as in store.rows(query, review.fingerprint):
        if known_as != review.name:
            log.info("%s is already in the store, as %s.", review.name, dataset)
        return dataset
    name = review.name
    if store.rows("SELECT 1 FROM datasets WHERE dataset = ?", name):
        name = f"{name}@{review.fingerprint[:8]}"
        log.info("The store has another version of %s; this one is %s.", review.name, name)
    store.rows(
        "INSERT INTO datasets VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        name,
        review.name,
        review.n_total,
        review.n_included,
        review.records["abstract"].count(),
        review.has_text,
        review.source,
        review.fingerprint,
    )
    records = review.records.with_row_index("record_index", 1)
    store.append("records", records.with_columns(dataset=pl.lit(name)))
    if review.vectors is not None:
        store.rows("INSERT INTO vectors VALUES (?, ?)", name, to_npz(review.vectors))
    return name


def load_review(store: Store, dataset: str) -> Review:
    check_datasets(store, [dataset])
    [(name, source)] = store.rows("SELECT review, source FROM datasets WHERE dataset = ?", dataset)
    records = store.query(
        f"SELECT {', '.join(RECORD_SCHEMA)} FROM records WHERE dataset = ? ORDER BY record_index",
        dataset,
    )
    stored = store.rows("SELECT npz FROM vectors WHERE dataset = ?", dataset)
    return Review(name, records, source, from_npz(stored[0][0]) if stored else None)


def check_datasets(store: Store, names: Sequence[str]) -> None:
    known = {name for (name,) in store.rows("SELECT dataset FROM datasets")}
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"The store has no dataset {unknown[0]!r}. See `tar data list`.")
