"""Asks buscarpy and TARexp for the values that `twins.py` wants. It runs in their environments.

The argument names a function here; standard input holds a JSON list of its arguments.
"""

import json
import math
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

Values = dict[str, Any]


def cmh_of_labels(labels: str, N: int, target: float, bias: int = 1) -> Values:
    from buscarpy import calculate_h0

    p = calculate_h0(np.array([int(label) for label in labels]), N, target, bias)
    return {"p": None if math.isnan(p) else p}


def cmh(sequence: Values, n: int, target: float, bias: int = 1) -> Values:
    return cmh_of_labels(sequence["labels"][:n], sequence["N"], target, bias)


def _ledger(labels: str, total: int, batch_ends: list[int]) -> Any:
    from tarexp.ledger import Ledger

    ledger = Ledger(total)
    for start, end in zip([0, *batch_ends], batch_ends, strict=False):
        ledger.annotate({record: labels[record] == "1" for record in range(start, end)})
    return ledger


def quant(sequence: Values, n: int) -> Values:
    from tarexp.component import QuantStoppingRule

    ends = [end for end in sequence["batch_ends"] if end <= n]
    ledger = _ledger(sequence["labels"], sequence["N"], ends)
    [scores] = [np.array(model["scores"]) for model in sequence["snapshots"] if model["n"] == n]
    workflow = SimpleNamespace(latest_scores=scores)
    stop = {
        f"{target}/{z}": bool(QuantStoppingRule(target, z).checkStopping(ledger, workflow))
        for target in (0.8, 0.9, 0.95)
        for z in (0, 1, 2)
    }
    return {"stop": stop}


def batch_precision(sequence: Values, window: int, threshold: float, patience: int) -> Values:
    from tarexp.component import BatchPrecStoppingRule

    for n in range(window, sequence["N"], window):
        ledger = _ledger(sequence["labels"], sequence["N"], list(range(window, n + 1, window)))
        ledger._n_rounds += 1  # or else the rule would not see the newest batch
        if BatchPrecStoppingRule(threshold, patience).checkStopping(ledger):
            return {"first_stop": n}
    return {"first_stop": None}


def method2399(n: int, found: int) -> Values:
    from tarexp.component import Rule2399StoppingRule

    ledger = _ledger(("1" * found).ljust(n, "0"), 10_000, [n])
    return {"stop": bool(Rule2399StoppingRule().checkStopping(ledger))}


def half(n: int, N: int) -> Values:
    from tarexp.component import ReviewHalfStoppingRule

    return {"stop": bool(ReviewHalfStoppingRule().checkStopping(_ledger("0" * n, N, [n])))}


if __name__ == "__main__":
    print(json.dumps([globals()[sys.argv[1]](**case) for case in json.load(sys.stdin)]))
