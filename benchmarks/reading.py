"""Time and memory for reading synthetic files, and for a whole live check.

Run: python benchmarks/reading.py [records...]
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
from harness import TARSTOP, measure

from tarstop.commands.printing import render

WORDS = [f"{stem}{end}" for stem in ("trial", "cohort", "risk", "dose") for end in range(500)]


def records(n_records: int) -> Iterator[dict]:
    """Abstracts of 1,500 characters; 70% are screened, in a ranked order."""
    rng, start = random.Random(1), datetime(2025, 1, 1)
    abstracts = [" ".join(rng.choices(WORDS, k=170)) for _ in range(1000)]
    for index in range(n_records):
        is_screened = index < 0.7 * n_records
        is_include = rng.random() < 0.5 * 0.5 ** (25 * index / n_records)
        yield {
            "record_id": index,
            "title": " ".join(rng.choices(WORDS, k=10)),
            "abstract": f"{index} {abstracts[index % 1000]}",
            "doi": f"10.5555/{index}",
            "asreview_label": int(is_include) if is_screened else None,
            "asreview_time": str(start + timedelta(seconds=20 * index)) if is_screened else None,
        }


def as_ris(record: dict) -> str:
    label = {1: "relevant", 0: "irrelevant", None: "not_seen"}[record["asreview_label"]]
    time = record["asreview_time"]
    lines = [
        ("TY", "JOUR"),
        *[("AU", "Author, A.")] * 8,
        ("TI", record["title"]),
        ("AB", record["abstract"]),
        *[("KW", "keyword")] * 25,
        ("DO", record["doi"]),
        ("N1", f"ASReview_{label}"),
        ("N1", f'asreview_time: "{time}"' if time else ""),
        ("ER", ""),
    ]
    return "".join(f"{tag}  - {value}\n" for tag, value in lines) + "\n"


def write(path: Path, n_records: int) -> None:
    if path.suffix == ".ris":
        with path.open("w") as file:
            file.writelines(map(as_ris, records(n_records)))
    else:
        frame = pl.DataFrame(records(n_records))
        {".csv": frame.write_csv, ".parquet": frame.write_parquet}[path.suffix](path)


def main(sizes: list[int]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for n_records in sizes:
            for suffix in (".ris", ".csv", ".parquet"):
                path = Path(folder, "records").with_suffix(suffix)
                # In a process of its own, since a child's peak memory starts at its parent's.
                measure(sys.executable, __file__, "write", path, n_records)
                for command in (["data", "show"], ["check"]):
                    runs = [
                        measure(TARSTOP, *command, path) for _ in range(3 - 2 * (n_records > 1e5))
                    ]
                    best = min(runs, key=lambda run: run.cpu_seconds)
                    rows.append(
                        {
                            "records": n_records,
                            "format": suffix[1:],
                            "file_mb": path.stat().st_size >> 20,
                            "command": " ".join(command),
                            "cpu_seconds": best.cpu_seconds,
                            "wall_seconds": best.wall_seconds,
                            "peak_mb": round(best.peak_mb),
                        }
                    )
    print(render(pl.DataFrame(rows)))


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
