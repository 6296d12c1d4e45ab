"""Makes `tests/twins/`: synthetic screenings with the values that each rule should give on them.

They are twins of the oracles, whose real screenings we may not redistribute. A twin's values come
from a published program where PyPI has one (`programs.py`), and otherwise from `formulas.py`.
Either must first reproduce the oracle, which the published programs made.
"""

import inspect
import json
import subprocess
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import formulas
import numpy as np
import programs
from formulas import Order, Values
from harness import HERE, SHARED, markdown, peer, write_results

ORACLES, TWINS = SHARED / "reference/oracles", HERE.parent / "tests/twins"
PEERS = {programs.cmh: "buscarpy", programs.cmh_of_labels: "buscarpy"}
COUNTS_OF_A_FIT = ("upper", "fitted_seen")
BATCH = 100


@dataclass
class Twin:
    """A section of an oracle's file, the functions that give its values, and our own inputs."""

    file: str
    section: str
    functions: list[Callable[..., Values]]
    inputs: list[Values]
    covers: Callable[[Values], bool] = lambda case: True


def screening(total: int, n_included: int, separation: float, seed: int) -> Values:
    """A random batch, then ranked ones, from a noisy model that grows more confident."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(total) < n_included
    evidence = separation * labels + rng.normal(size=total)
    order, models = list(range(BATCH)), {}
    for n in range(BATCH, total, BATCH):
        log_odds = (1 + 1.5 * n / total) * (evidence + rng.normal(0, 0.4, total) - 2)
        models[n] = np.clip(1 / (1 + np.exp(-log_odds)), 1e-4, 1 - 1e-4).round(4)
        order += [record for record in np.argsort(-log_odds) if record not in order][:BATCH]
    return {
        "source": "Synthetic",
        "N": total,
        "n_random": BATCH,
        "batch_ends": [*models, total],
        "labels": "".join(str(int(label)) for label in labels[order]),
        "snapshots": [{"n": n, "scores": scores[order]} for n, scores in models.items()],
    }


def autostop_run(total: int = 60, n_rounds: int = 8) -> tuple[str, list[Values]]:
    rng = np.random.default_rng(3)
    labels, chances, rounds = rng.random(total) < 0.25, formulas.rank_chances(total), []
    for size in range(1, n_rounds + 1):
        ranking = np.argsort(-2 * labels + rng.normal(size=total))
        rounds.append({"ranking": ranking, "draws": rng.choice(ranking, size, p=chances)})
    return "".join(str(int(label)) for label in labels), rounds


def grid(**choices: Iterable[Any]) -> list[Values]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def has_doubletons(case: Values) -> bool:
    return all(case["f"][:2])


def twins() -> list[Twin]:
    both, ranked, targets = ["easy", "hard"], [300, 400, 500], [0.8, 0.95]

    def orders(**choices: Iterable[Any]) -> list[Values]:
        return grid(sequence=both, **choices)

    members = grid(f=[[30, 22, 14, 6, 2], [18, 7, 5, 4, 3], [6, 11, 17, 25, 19], [44, 25, 9, 4, 1]])
    scores = np.random.default_rng(0).beta(1, 4, 12).round(4).tolist()
    edges = ["0", "1", "0" * 70, "1" * 19 + "0" * 45, "1" * 30 + "0" * 48, "1011001" + "0" * 60]
    # fmt: off
    return [
        Twin("cmh", "cmh", [programs.cmh], orders(n=[30, 250, 450, 590], target=[*targets, 1])),
        Twin("cmh", "biased", [programs.cmh], orders(n=[250, 400], target=[0.95], bias=[2, 5])),
        Twin("cmh", "edge", [programs.cmh_of_labels], grid(labels=edges, N=[80], target=targets)),
        Twin("cmh", "hybrid_phase2", [formulas.hybrid], grid(
            found_at_switch=[57], unseen_at_switch=[400], drawn=[120, 300], found_in_draws=[0, 2],
            target=targets)),
        Twin("confidence_sequence", "bounds", [formulas.confidence_sequence],
             grid(N=[600], m=[80, 450], x=[0, 9, 40])),
        Twin("qbcb", "required", [formulas.qbcb],
             grid(m=[8, 30, 60], target=targets, confidence=[0.9, 0.95])),
        Twin("quant", "quant", [programs.quant, formulas.quant], orders(n=ranked)),
        Twin("sal_tau", "sld", [formulas.sld],
             grid(scores=[scores], train_prior=[0.15, 0.5], tau=[0, 0.6, 1])),
        Twin("sal_tau", "rule", [formulas.sal_tau],
             [case | {"n_previous": case["n"] - BATCH} for case in orders(n=ranked)]),
        Twin("knee_cg", "geometric", [formulas.chord_knee], orders(n=[120, *ranked, 600])),
        Twin("knee_smoothed", "knee", [formulas.smoothed_knee],
             orders(n=[250, 600], window=[50, 500], smoothing=["savgol", "gauss"])),
        Twin("curve_fitting", "curve", [formulas.curve_fitting],
             orders(n=[50, 400, 600], windows=[5, 10], target=[0.8], confidence=[0.9])),
        Twin("ipp", "poisson", [formulas.poisson_process],
             orders(n=[400, 550], rate=["exponential", "power", "hyperbolic"])),
        Twin("ipp", "cox", [formulas.cox_process], orders(n=[550], rate=["exponential", "power"])),
        Twin("heuristics", "apriori", [formulas.apriori],
             orders(n=[200, 500], threshold=[0.1, 0.5], target=[0.8])),
        Twin("heuristics", "random", [formulas.random_sample], orders(target=targets)),
        Twin("heuristics", "consecutive", [formulas.consecutive],
             orders(run=[50, 200]) + orders(fraction=[0.05, 0.2])),
        Twin("heuristics", "batch_precision_window", [formulas.window_precision],
             orders(window=[100, 200], threshold=[0.02, 0.1])),
        Twin("heuristics", "batch_precision_patience", [programs.batch_precision],
             orders(window=[BATCH], threshold=[0.015, 0.105], patience=[1, 2])),
        Twin("heuristics", "method2399", [programs.method2399],
             grid(n=[2398, 2399, 2458, 2459], found=[0, 50])),
        Twin("heuristics", "half", [programs.half], grid(n=[36, 37, 38], N=[74, 75, 76])),
        Twin("chao", "chao1987", [formulas.chao1987], members, has_doubletons),
        Twin("chao", "rivest", [formulas.rivest], members,
             lambda case: has_doubletons(case) and not case.get("interval_artefact")),
        Twin("metrics", "cost", [formulas.cost], orders(n=[150, 400], target=targets)),
        Twin("metrics", "loss_er", [formulas.loss_er], orders(n=[150, 400])),
    ]
    # fmt: on


@cache
def read(folder: Path, name: str) -> Values:
    return json.loads((folder / f"{name}.json").read_text())


def write(name: str, content: Values) -> None:
    """Write JSON with a line for each case, so that a change is easy to read."""
    text = json.dumps(content, default=lambda array: array.tolist(), allow_nan=False)
    (TWINS / f"{name}.json").write_text(text.replace("[{", "[\n{").replace("}, ", "},\n") + "\n")


def source_of(function: Callable[..., Values]) -> str:
    return "formulas" if function.__module__ == "formulas" else PEERS.get(function, "tarexp")


def compute(function: Callable[..., Values], cases: list[Values], folder: Path) -> list[Values]:
    names, source = inspect.signature(function).parameters, source_of(function)
    calls = [{name: case[name] for name in names if name in case} for case in cases]
    for call in calls:
        if "sequence" in call:
            content = read(folder, f"sequence_{call['sequence']}")
            call["sequence"] = Order(content) if source == "formulas" else content
    if source == "formulas":
        return [function(**call) for call in calls]
    command = [peer(source, source) / "python", programs.__file__, function.__name__]
    return json.loads(subprocess.check_output(command, input=json.dumps(calls), text=True))


def agrees(name: str, ours: Any, expected: Any, tolerance: Values) -> bool:
    if ours is None or expected is None or isinstance(expected, bool | dict):
        return ours == expected
    relative = tolerance.get("rel") or tolerance.get("interval_rel", 0)
    absolute = tolerance.get("counts_abs" if name in COUNTS_OF_A_FIT else "abs", 0)
    return np.allclose(ours, expected, relative, absolute or tolerance.get("abs", 0))


def verify(results: list[Values], cases: list[Values], tolerance: Values) -> None:
    for values, case in zip(results, cases, strict=True):
        for name, value in values.items():
            if not agrees(name, value, case[name], tolerance):
                raise ValueError(f"{name} is {value}, but the oracle has {case}.")


def make(twin: Twin) -> tuple[Values, int]:
    """The twin's section, and the number of the oracle's cases that were reproduced first."""
    oracle = read(ORACLES, twin.file)[twin.section]
    covered = list(filter(twin.covers, oracle["cases"]))
    cases = [dict(inputs) for inputs in twin.inputs]
    for function in twin.functions:
        verify(compute(function, covered, ORACLES), covered, oracle["tolerance"])
        for case, values in zip(cases, compute(function, twin.inputs, TWINS), strict=True):
            case.update(values)
    source = " and ".join(map(source_of, twin.functions))
    return {"source": source, "tolerance": oracle["tolerance"], "cases": cases}, len(covered)


def make_autostop() -> tuple[Values, int]:
    """Like `make`, for the one oracle whose cases are the rounds of a single run."""

    def estimates(labels: str, rounds: list[Values]) -> list[Values]:
        return [formulas.autostop(labels, rounds[: n + 1]) for n in range(len(rounds))]

    oracle = read(ORACLES, "autostop")["estimators"]
    verify(estimates(oracle["labels"], oracle["cases"]), oracle["cases"], oracle["tolerance"])
    labels, rounds = autostop_run()
    section = {
        "source": "formulas",
        "labels": labels,
        "rank_probabilities_first5": formulas.rank_chances(len(labels))[:5],
        "cases": [a | b for a, b in zip(rounds, estimates(labels, rounds), strict=True)],
    }
    return section, len(oracle["cases"])


PAGE = """
# Checking the rules against published programs

The tests compare each rule with values that other people's programs gave on four real screenings.
We may not redistribute those screenings, so `tests/twins/` holds synthetic twins, which anyone can
check with `python scripts/dev.py test tests/stopping -k synthetic`.

A twin's expected values come from buscarpy or TARexp, installed from PyPI, or else from
`benchmarks/formulas.py`, a plain transcription of the formulas that shares no code with tarstop.
Before it made a twin, each source reproduced the published program's values on the real cases
counted here, within the tolerance that the tests allow. For QUANT, TARexp gives the decisions and
the formulas give the estimate and its variance. The real cases of CHAO leave out those with no
include held by one or by two members, and those where Rcapture's interval collapses.
"""


def main() -> None:
    warnings.simplefilter("ignore")  # the fits pass through overflows
    TWINS.mkdir(exist_ok=True)
    write("sequence_easy", screening(600, 70, separation=2.8, seed=1))
    write("sequence_hard", screening(800, 56, separation=1.7, seed=2))
    made = {(twin.file, twin.section): make(twin) for twin in twins()}
    made["autostop", "estimators"] = make_autostop()
    files: dict[str, Values] = {}
    rows = []
    for (file, name), (section, n_reproduced) in made.items():
        files.setdefault(file, {})[name] = section
        rows.append(
            {
                "File and section": f"`{file}`, `{name}`",
                "Synthetic cases": len(section["cases"]),
                "Their values come from": section["source"],
                "Real cases reproduced": n_reproduced,
                "Published program": read(ORACLES, file)[name]["implementation"],
            }
        )
    for file, sections in files.items():
        write(file, sections)
    write_results("twins", f"{PAGE}\n{markdown(rows)}")


if __name__ == "__main__":
    main()
