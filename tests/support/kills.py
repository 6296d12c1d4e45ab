"""Kills rank, merge and stop at random moments, and checks that nothing is lost or half there.

python tests/support/kills.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

from tarstop.data.synthetic import synthetic_review
from tarstop.store import sql

TARSTOP = Path(sys.executable).with_name("tarstop")
RANK = "rank review.csv --initial 60 --models svm --no-tune --checkpoint-every 0 --repeats 12"
STEPS = {
    "shard": f"{RANK} --shard 1/2 --jobs 2",
    "merge": "store merge",
    "rank": f"{RANK} --jobs 1",
    "stop": "stop --method CMH --method QUANT --method KNEE --grid",
}
BROKEN = """
SELECT count(*) FROM traces t
WHERE n_total != (SELECT count(*) FROM screened WHERE trace_id = t.trace_id)
   OR n_total != (SELECT count(*) FROM records WHERE dataset = t.dataset)
   OR n_rounds != (SELECT count(*) FROM rounds WHERE trace_id = t.trace_id)
   OR (SELECT count(*) FROM replays WHERE trace_id = t.trace_id AND len(stop) = t.n_total // 15)
      != (SELECT count(DISTINCT setting) FROM first_stops WHERE trace_id = t.trace_id)
"""


def stress(folder: Path, n_kills: int, rng: random.Random) -> Counter[str]:
    """Run the steps to their end again and again, until `n_kills` kills have hit a live process."""
    synthetic_review(500, 0.1).records.write_csv(folder / "review.csv")

    def finishes(step: str, db: str, within: float | None = None) -> bool:
        command = [TARSTOP, *STEPS[step].split(), "--db", db]
        try:
            subprocess.run(command, cwd=folder, timeout=within, capture_output=True, check=True)
        except subprocess.TimeoutExpired:  # which has sent SIGKILL
            return False
        return True

    seconds = {}
    for step in STEPS:
        start = time.perf_counter()
        finishes(step, "undisturbed.duckdb")
        seconds[step] = time.perf_counter() - start
    expected = store_contents(folder / "undisturbed.duckdb")
    kills: Counter[str] = Counter()
    for attempt in count():
        db = f"{attempt}.duckdb"
        for step in STEPS:
            # Late moments, since the first part of a run only imports libraries.
            for _ in range(3):
                if finishes(step, db, seconds[step] * rng.uniform(0.4, 1)):
                    break
                kills[step] += 1
                if (folder / db).exists() and sql(BROKEN, db=folder / db).item():
                    raise AssertionError(f"Killing {step} left part of a result in {db}.")
            else:
                finishes(step, db)
        if store_contents(folder / db) != expected:
            raise AssertionError(f"{db} differs from the undisturbed store.")
        if kills.total() >= n_kills:
            break
    return kills


def store_contents(db: Path) -> dict[str, list[str]]:
    tables = sql("SELECT table_name FROM duckdb_tables()", db=db)["table_name"]
    return {table: sorted(map(repr, sql(f"FROM {table}", db=db).rows())) for table in tables}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        hits = stress(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100, random.Random())
    print(f"{hits.total()} kills {dict(hits)}: every store was whole, and equal once finished.")
