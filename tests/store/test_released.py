"""A store of synthetic data from each released schema version must open, whole, for ever.

Each was made by `make_store`, and its JSON file holds the `summary` taken at that time.
"""

import json
import lzma
from pathlib import Path

import pytest

from tarstop.data.synthetic import synthetic_review
from tarstop.evaluate.replay import stop
from tarstop.evaluate.summary import evaluate
from tarstop.rankings import rank
from tarstop.store import merge, sql
from tarstop.store.schema import SCHEMA_VERSION

RELEASED = Path(__file__).with_name("released")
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
    stop("HALF", db=db)
    assert evaluate("HALF", targets=[0.9], db=db)["n_runs"].sum() == 3
