"""ASReview's default model, ELAS u4, from our starts and with the batches of `live`.

`elas_orders` is for other benchmarks. It runs this file again in ASReview's own environment.
"""

import hashlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np


def elas_orders(review: Any, starts: Sequence[Sequence[int]]) -> list[Any]:
    """For each start, the rows of all other records in the order that ELAS u4 screens them.

    A start lists rows, among them an include and an exclude. Results are kept on disk.
    """
    from harness import WORK, measure, peer

    from tarstop.rankings.protocols.live import Live

    starts = [[int(row) for row in start] for start in starts]
    keys = [json.dumps([review.fingerprint, start, "live"]).encode() for start in starts]
    files = [WORK / "elas_u4" / f"{hashlib.sha256(key).hexdigest()[:16]}.npy" for key in keys]
    missing = {str(f): start for f, start in zip(files, starts, strict=True) if not f.exists()}
    if missing:
        job = review.records.select("title", "abstract", "label").fill_null("")
        job = job.to_dict(as_series=False) | {"starts": missing}
        job["sizes"] = list(map(Live().batch_size, range(review.n_total)))
        job_file = Path(min(missing)).with_suffix(".json")
        job_file.parent.mkdir(parents=True, exist_ok=True)
        job_file.write_text(json.dumps(job))
        measure(peer("asreview", "asreview") / "python", __file__, job_file)
        job_file.unlink()
    return [np.load(file) for file in files]


def _screen(job: dict[str, Any]) -> None:
    import pandas as pd
    from asreview import ActiveLearningCycle
    from asreview.models.models import get_ai_config

    cycle = ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
    features = cycle.transform(pd.DataFrame({name: job[name] for name in ("title", "abstract")}))
    labels = np.array(job["label"])
    shuffled = np.random.default_rng(0).permutation(len(labels))  # ties must not see row order
    for file, start in job["starts"].items():
        order = list(start)
        while labels[order].sum() < labels.sum():
            cycle.fit(features[order], labels[order])
            unseen = shuffled[~np.isin(shuffled, order)]
            ranked = unseen[cycle.rank(features[unseen])]
            order += ranked[: job["sizes"][len(order) - len(start)]].tolist()
        # Only excludes are left, so their order changes no result.
        np.save(file, np.append(order[len(start) :], shuffled[~np.isin(shuffled, order)]))


if __name__ == "__main__":
    _screen(json.loads(Path(sys.argv[1]).read_text()))
