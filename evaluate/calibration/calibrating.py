"""From stored traces to a calibration file and its cross-validated results."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from tqdm import tqdm

from ...data.errors import InputError
from ...data.files import published
from ...stopping import Confidence, RecallTarget, get_rule
from ...stopping.learned.fitted import FORMAT
from ...store.files import StorePath
from .conformal import reviews_needed
from .methods import FitOptions, Part, existing_rule, learned_policy, learned_score
from .parameter_scan import threshold_parameter
from .report import AIM, scored, summarise
from .runs import FOLDS, FinishedOrder, folds_of, load_runs

log = logging.getLogger(__name__)

RLSTOP_STEPS = 100_000


@dataclass(frozen=True)
class Calibrated:
    """`content` is the file's JSON, and `stops` has each trace's cross-validated stops."""

    content: dict[str, Any]
    stops: pl.DataFrame

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each target and confidence, with the setting if an existing rule was given."""
        summary = summarise(self.stops)
        chosen = [
            self.content["targets"][str(target)].get("thresholds", {}).get(str(confidence))
            for target, confidence in summary.select(AIM).iter_rows()
        ]
        if isinstance(chosen[0], str):
            return summary.with_columns(setting=pl.Series(chosen))
        return summary

    def write(self, path: str | os.PathLike[str]) -> None:
        text = json.dumps(self.content, indent=1, ensure_ascii=False, allow_nan=False)
        # A list of numbers or fingerprints takes one line.
        text = re.sub(r'\[\n[-\w\s.,"]*\n *\]', lambda m: re.sub(r"\n *", "", m[0]), text)
        with published(Path(path)) as draft:
            draft.write_text(text + "\n", "utf-8")


def calibrate(
    out: str | os.PathLike[str],
    method: str = "CALIBRATED",
    *,
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    db: StorePath = None,
    **options: Any,
) -> pl.DataFrame:
    """Calibrate on stored traces, write `out`, and return the cross-validated summary.

    `out` may be new or an earlier calibration. See `calibrate_runs` for the options.
    """
    path = Path(out).expanduser()
    if path.exists() and not _is_calibration(path):
        raise InputError(f"{path} exists and is no calibration. Choose another with --out.")
    result = calibrate_runs(load_runs(datasets, protocols, db=db), method, **options)
    result.write(path)
    log.info(
        "Wrote %s. Use it with --method %s --param calibration=FILE. It holds for reviews and"
        " rankings like these: %s.",
        path,
        result.content["rule"],
        ", ".join(f"{n} traces of {name}" for name, n in result.content["protocols"].items()),
    )
    summary = result.summary
    if (summary["ratio"] >= 1).any():
        log.warning("Where the ratio is 1 or more, CMH does no more work. More reviews would help.")
    return summary


def calibrate_runs(
    runs: Sequence[FinishedOrder],
    method: str = "CALIBRATED",
    *,
    targets: Sequence[float] = (0.95,),
    confidences: Sequence[float] = (0.95,),
    threshold: str | None = None,
    params: Mapping[str, Any] | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> Calibrated:
    """`method` is CALIBRATED, RLSTOP, or another rule that runs on labels.

    Of another rule, the parameter `threshold` is calibrated while `params` stay fixed. RLSTOP
    trains for `steps`; it has no confidence, so `confidences` only choose its baseline. `seed`
    fixes the split of the reviews and the training.
    """
    targets = _checked("target", RecallTarget, targets)
    confidences = _checked("confidence", Confidence, confidences)
    if seed < 0:
        raise InputError(f"The seed cannot be negative, but is {seed}.")
    key, fit, needed = _plan(method, max(confidences), threshold, params or {}, steps)
    fingerprints: dict[str, set[str]] = {}
    for run in runs:
        fingerprints.setdefault(run.review, set()).update(filter(None, [run.fingerprint]))
    if len(fingerprints) < needed:
        purpose = "Training RLSTOP" if key == "RLSTOP" else f"A confidence of {max(confidences)}"
        raise InputError(
            f"{purpose} needs at least {needed} reviews, and there are traces of"
            f" {len(fingerprints)}. Repeats of a review do not count. Add reviews"
            + ("." if key == "RLSTOP" else ", or ask for a lower --confidence.")
        )
    design = FitOptions(runs, folds_of(runs, seed), confidences, seed)
    parts = {target: fit(design, target) for target in tqdm(targets, "Calibrating", disable=None)}
    content = {
        "rule": key,
        "format": FORMAT,
        "seed": seed,
        "protocols": dict(sorted(Counter(run.protocol for run in runs).items())),
        "targets": {str(target): entry for target, (entry, _) in parts.items()},
        "reviews": {review: sorted(known) for review, known in sorted(fingerprints.items())},
    }
    results = [scored(runs, target, confidences, stops) for target, (_, stops) in parts.items()]
    return Calibrated(content, pl.concat(results))


def _plan(
    method: str,
    confidence: float,
    threshold: str | None,
    params: Mapping[str, Any],
    steps: int | None,
) -> tuple[str, Callable[[FitOptions, float], Part], int]:
    """The rule that reads the file, what makes its parts, and the reviews that this needs."""
    rule, needed = get_rule(method), reviews_needed(confidence)
    if steps is not None and (rule.key != "RLSTOP" or steps < 1):
        raise InputError("--steps is for RLSTOP only, and must be at least 1.")
    if rule.key in ("CALIBRATED", "RLSTOP") and (threshold or params):
        raise InputError(f"--threshold and --param are for other rules than {rule.key}.")
    if rule.key == "RLSTOP":
        return rule.key, partial(learned_policy, steps=steps or RLSTOP_STEPS), FOLDS
    if rule.key == "CALIBRATED":
        return rule.key, learned_score, max(FOLDS, needed + (needed - 1) // (FOLDS - 1))
    if "recall_target" in params:
        raise InputError("Give the recall target with --target, not --param.")
    name = threshold_parameter(rule, threshold, params)
    return "CALIBRATED", partial(existing_rule, rule=rule, name=name, params=params), needed


def _checked(name: str, declared: Any, values: Sequence[float]) -> list[float]:
    if not values:
        raise InputError(f"Give at least one {name}.")
    return sorted({float(declared.__metadata__[0].check(name, float, value)) for value in values})


def _is_calibration(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(100)
    return not head or bool(re.match(rb'\{\s*"rule": "\w+",\s*"format"', head))
