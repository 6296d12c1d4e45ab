"""A store of synthetic data from each released schema version must open, whole, for ever.

Each was made by the `make_store` of its time, and its JSON file holds the `summary` taken then.
"""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

from tarstop import Study
from tarstop.data.synthetic import synthetic_review
from tarstop.evaluate.replay import stop
from tarstop.evaluate.summary import evaluate
from tarstop.rankings import rank
from tarstop.store import get_orders, get_review, merge, sql
from tarstop.store.schema import SCHEMA_VERSION

RELEASED = Path(__file__).with_name("released")
VECTORS = np.arange(240).reshape(80, 3) % 7
SUMS = {
    "datasets": "n_included",
    "records": "length(abstract)",
    "traces": "repeat",
    "screened": "position * label",
    "rounds": "list_sum(scores)",
    "draws": "position * member",
    "decisions": "n_seen * stop::INT",
    "stops": "n_stop * recall",
}


def summary(db):
    query = "SELECT count(*), sum({})::DOUBLE FROM {}"
    return {name: list(sql(query.format(SUMS[name], name), db=db).row(0)) for name in SUMS}


def make_store(db):
    review = synthetic_review(120, 0.15)
    rank(review, repeats=2, options={"initial": 30}, jobs=1, db=db)
    rank(review, repeats=1, protocol="chao", jobs=1, db=db)
    Study(db).add(synthetic_review(80, 0.2, seed=1, name="with vectors"), vectors=VECTORS)
    rank("with vectors", repeats=1, protocol="live", options={"known_excludes": 2}, jobs=1, db=db)
    stop("CMH", "QUANT_CI", "HEURISTIC_FIX", "IPP", "CHAO", "TM_QBCB", db=db)
    (RELEASED / f"v{SCHEMA_VERSION}.duckdb.xz").write_bytes(lzma.compress(db.read_bytes()))
    (RELEASED / f"v{SCHEMA_VERSION}.json").write_text(json.dumps(summary(db)) + "\n")


@pytest.mark.parametrize("version", [int(file.stem[1:]) for file in RELEASED.glob("v*.json")])
def test_a_released_store_opens_whole_and_takes_new_work(version, db, tmp_path):
    db.write_bytes(lzma.decompress((RELEASED / f"v{version}.duckdb.xz").read_bytes()))
    expected = json.loads((RELEASED / f"v{version}.json").read_text())
    merge([db], db=tmp_path / "new.duckdb")
    for store in (db, tmp_path / "new.duckdb"):
        assert summary(store) == {name: pytest.approx(row) for name, row in expected.items()}
        if version >= 2:
            [(review, trace)] = get_orders(protocols=["live"], db=store)
            assert review.labels[trace.priors].sum() == 3
            assert sorted([*trace.priors, *trace.order]) == list(range(80))
            assert (get_review(review.name, db=store).vectors.toarray() == VECTORS).all()
    stop("HALF", db=db)
    assert evaluate("HALF", targets=[0.9], db=db)["n_runs"].sum() == expected["traces"][0]


def test_todays_schema_has_its_store():
    assert (RELEASED / f"v{SCHEMA_VERSION}.json").exists()
