import numpy as np

from ..history import History
from ..rule import Outcome, rule
from .safe_phase2 import RunLength, latest_include, safe_phase2


@rule(
    citation=safe_phase2.citation,
    needs=["model_switch"],
    assumes="A second model took over once the first phases were complete, as under the protocol "
    "`safe`. Labels are free of error, so the last phase, a check of exclusions, changes nothing.",
)
def safe(history: History, run: RunLength = 50) -> Outcome:
    """Stop when a second, different model has also met a run of excludes.

    Stop if the last `run` records all came after the switch of models, and all were excludes. What
    leads to the switch is in SAFE_PHASE2, and is set by the protocol's options.
    """
    since = np.maximum(latest_include(history), history.model_switch.n_first)
    excludes = np.maximum(history.n_seen - since, 0)
    return Outcome(excludes >= run, run=excludes)
