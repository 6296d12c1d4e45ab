"""Fitting a rule to past reviews: `calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from .. import defaults
from .options import Datasets, Db, Format, Params, Plugins, Protocols, last_values, show

app = Typer()

Method = Annotated[str, Option(help="CALIBRATED, FORECAST, RLSTOP, or a rule that runs on labels.")]
Targets = Annotated[
    list[float] | None,
    Option(help="Recall target; repeatable.", show_default=str(defaults.TARGET)),
]
Confidences = Annotated[
    list[float] | None,
    Option(
        help="Share of reviews that must meet it; repeatable.",
        show_default=str(defaults.CONFIDENCE),
    ),
]
Steps = Annotated[
    int | None, Option(help="RLSTOP's training steps.", show_default=str(defaults.RLSTOP_STEPS))
]
Seed = Annotated[int, Option(help="Fixes the split of the reviews, and the training.")]


@app.command()
def calibrate(
    out: Annotated[Path, Option(help="Where to write the file.")] = Path("calibration.json"),
    method: Method = defaults.CALIBRATE_METHOD,
    target: Targets = None,
    confidence: Confidences = None,
    threshold: Annotated[str | None, Option(help="Another rule's parameter to set.")] = None,
    param: Params = None,
    steps: Steps = None,
    seed: Seed = defaults.SEED,
    dataset: Datasets = None,
    protocol: Protocols = None,
    plugin: Plugins = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Calibrate a rule on the stored traces, and report how it does on reviews held out."""
    from ..evaluate.calibration import calibrate

    summary = calibrate(
        out,
        method,
        datasets=dataset or [],
        protocols=protocol or [],
        targets=target or [defaults.TARGET],
        confidences=confidence or [defaults.CONFIDENCE],
        threshold=threshold,
        params=last_values(param),
        steps=steps,
        seed=seed,
        db=db,
    )
    show(summary, format)
