"""The evidence for a verdict, as a picture."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...data.errors import InputError
from ...stopping.so_far import INCLUDE, ScreeningSoFar
from .criterion import Criterion
from .verdict import Verdict
from .wording import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf")
_CONFIDENCES = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99)
_MOST_POINTS = 500
_GUIDE = {"color": "0.4", "linestyle": "--", "linewidth": 1}


def write_plot(
    path: Path,
    verdict: Verdict,
    recall_at: Callable[[float], float],
    screening: ScreeningSoFar | None,
    criterion: Criterion,
) -> None:
    """Without a screening, there is only the panel of recall against confidence."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"The plot's name must end in {' or '.join(_FORMATS)}.")
    from matplotlib.figure import Figure

    n_panels = 3 if screening else 1
    figure = Figure(figsize=(4.4 * n_panels, 4), layout="constrained")
    panels = figure.subplots(1, n_panels, squeeze=False)[0]
    if screening:
        _history(panels[0], panels[1], screening, criterion)
    confidences = sorted({*_CONFIDENCES, verdict.confidence})
    panels[-1].plot(confidences, [recall_at(level) for level in confidences], marker=".")
    panels[-1].axhline(verdict.target, label=f"target, {percent(verdict.target)}", **_GUIDE)
    panels[-1].set(title="Recall that can be claimed", xlabel="Confidence", ylabel="Recall")
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False)
    figure.suptitle(
        f"{verdict.verdict.capitalize()}: {verdict.n_screened:,} of {verdict.n_total:,} screened"
    )
    figure.savefig(path, dpi=150)


def _history(curve: "Axes", test: "Axes", screening: ScreeningSoFar, criterion: Criterion) -> None:
    n_seen = np.unique(np.linspace(0, screening.n_screened, _MOST_POINTS).astype(np.int64))
    found = np.flatnonzero(screening.marks == INCLUDE).searchsorted(n_seen)
    curve.plot(n_seen, found, label="worst-case order" if screening.is_assumed else "screening")
    curve.plot(n_seen[[0, -1]], found[[0, -1]], label="no lift", **_GUIDE)
    curve.set(title="Inclusion curve", ylabel="Includes found")
    test.plot(n_seen, criterion.guarded.p_values(screening, n_seen))
    test.axhline(1 - criterion.confidence, label="limit for stopping", **_GUIDE)
    test.set(title="CMH's p-value", ylabel="p-value", ylim=(0, 1.02))
    for panel in (curve, test):
        panel.set(xlabel="Records screened", xlim=(0, screening.n_total))
