"""CMH, as it decides where a calibration does not apply."""

import numpy as np

from ..guard import ground
from ..history import Bools, Floats, History, shared
from ..rules.cmh import cmh
from ..so_far import INCLUDE, ScreeningSoFar
from ..statistics.urns import fewest_missing, p_values
from .limits import added_after, shows_lift


@shared
def fallback_p_values(history: History, recall_target: float) -> Floats:
    """CMH's. No window reaches back past an addition, since it was drawn from another pool."""
    p, skips = cmh.function(history, recall_target).score.copy(), added_after(history)
    for skipped in np.unique(skips[skips > 0]).tolist():
        at, positions = skips == skipped, history.include_positions
        p[at] = p_values(
            positions[positions > skipped] - skipped,
            history.n_total - skipped,
            history.n_seen[at] - skipped,
            fewest_missing(history.n_found[at], recall_target),
        )
    return p


def has_ground(history: History, recall_target: float, confidence: float, stops: Bools) -> Bools:
    """Those of FORECAST's `stops` that the guard allows. CALIBRATED's are all kept.

    CALIBRATED cannot tell which labels were known beforehand, so its guard is left to the caller.
    """
    if "signals" not in history.inputs:
        return stops
    stops, skips = stops.copy(), added_after(history)
    marks = (INCLUDE * history.labels).astype(np.int8)
    for at in np.flatnonzero(stops & ((skips > 0) | ~shows_lift(history))):
        screening = ScreeningSoFar(
            marks[: history.n_seen[at]], history.n_total, int(skips[at]), priors_are_known=True
        )
        stops[at] = ground(screening, recall_target, confidence) is not None
    return stops
