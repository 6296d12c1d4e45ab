from typing import Annotated

import numpy as np

from ..history import History
from ..learned.calibration_files import SHIPPED, FittedFile
from ..learned.rlstop_policy import Policies, chance_stopped
from ..parameters import RecallTarget
from ..rule import Outcome, rule

_FILE = FittedFile("trained policies", key="RLSTOP", parse=Policies.parse)


@rule(
    citation="Bin-Hezam and Stevenson, SIGIR 2024",
    assumes="The review and its ranking are like those that the policy was trained on.",
    guarantee="None. Its reward aims at the optimal stop, not at meeting the target reliably.",
    differs="The authors draw the policy's actions at random; we take the median of that stop, so "
    "results repeat. Their stop action earns the current slice's reward again; ours earns nothing.",
)
def rlstop(
    history: History,
    recall_target: RecallTarget = 0.95,
    calibration: Annotated[str, _FILE] = SHIPPED,
) -> Outcome:
    """Stop when a policy trained by reinforcement learning on past reviews would have stopped.

    The order is cut into 100 slices. After each, a network sees the include shares so far and gives
    a probability of stopping. Stop once the probability of having stopped is above one half. There
    is one policy for each target; without one, the rule never stops.
    """
    layers = _FILE.load(calibration).layers.get(recall_target)
    chance = chance_stopped(history, layers) if layers else np.full(len(history.n_seen), np.nan)
    return Outcome(chance > 0.5, chance_stopped=chance)
