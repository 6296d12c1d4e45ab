import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tarstop.stopping import History


class Oracles:
    """Expected values from other programs than ours, and the screenings they were computed on."""

    def __init__(self, folder):
        self.read = cache(lambda name: json.loads((folder / f"{name}.json").read_text()))

    def cases(self, file, section):
        cases = self.read(file)[section]["cases"]
        assert cases
        return cases

    def approx(self, file, section, expected):
        tolerance = self.read(file)[section]["tolerance"]
        allowed = tolerance.get("abs", 0) + tolerance.get("rel", 0) * np.max(np.abs(expected))
        return pytest.approx(expected, abs=allowed, rel=0)

    def sequence(self, case):
        return self.read(f"sequence_{case['sequence']}")

    def inputs(self, case, n):
        run = self.sequence(case)
        snapshots = [(s["n"], s["scores"]) for s in run["snapshots"] if s["n"] <= n]
        picked = np.full(run["N"], np.nan)
        for start, scores in snapshots:
            picked[start:] = scores[start:]
        return {
            "labels": [int(label) for label in run["labels"][:n]],
            "n_total": run["N"],
            "n_random": run["n_random"],
            "selection_scores": picked[:n],
            "snapshots": snapshots,
        }

    def decide(self, rule, case, **params):
        return rule(**self.inputs(case, case["n"]), **params)

    def first_stop(self, rule, case, checkpoints=None, **params):
        total = self.sequence(case)["N"]
        checkpoints = checkpoints or range(15, total + 1, 15)
        history = History.of(**self.inputs(case, total), checkpoints=checkpoints)
        [outcome] = rule.replay(history, [rule.setting(**params)])
        return next(iter(history.n_seen[outcome.stop]), None)


@pytest.fixture(scope="session", params=["synthetic", "real"])
def oracles(request):
    """The synthetic screenings come with the tests; `benchmarks/twins.py` makes their values."""
    if request.param == "synthetic":
        return Oracles(Path(__file__).parents[1] / "twins")
    return Oracles(request.getfixturevalue("shared") / "reference/oracles")
