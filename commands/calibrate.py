"""Fitting a rule to past reviews: `calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from .options import Datasets, Db, Format, Params, Plugins, Protocols, last_values, show

app = Typer()


@app.command()
def calibrate(
    out: Annotated[Path, Option(help="Where to write the file.")] = Path("calibration.json"),
    method: Annotated[str, Option(help="Or RLSTOP, or a rule that runs on labels.")] = "CALIBRATED",
    target: Annotated[list[float] | None, Option(help="Recall target; repeatable. [0.95]")] = None,
    confidence: Annotated[list[float] | None, Option(help="Repeatable. [0.95]")] = None,
    threshold: Annotated[str | None, Option(help="Another rule's parameter to set.")] = None,
    param: Params = None,
    steps: Annotated[int | None, Option(help="RLSTOP's training steps. [100000]")] = None,
    seed: Annotated[int, Option(help="Fixes the split of the reviews, and the training.")] = 0,
    dataset: Datasets = None,
    protocol: Protocols = None,
    plugin: Plugins = None,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Calibrate a rule on the stored traces, and report how it does on reviews held out."""
    from ..evaluate.calibration import calibrate

    params = last_values(param)
    aims = {"targets": target or [0.95], "confidences": confidence or [0.95]}
    chosen = {"datasets": dataset or [], "protocols": protocol or []}
    design = {"threshold": threshold, "params": params, "steps": steps, "seed": seed}
    show(calibrate(out, method, db=db, **aims, **chosen, **design), format)
