from typing import Annotated

import numpy as np

from ..history import History
from ..parameters import Parameter
from ..rule import Outcome, rule


@rule(
    citation="Common practice; compared by Repke et al., PMC12825451",
    assumes="A long run of excludes means that the includes have run out.",
    differs="Repke et al.'s code fires before the window is full, so 15 first excludes stop it.",
)
def heuristic_fix(
    history: History,
    run: Annotated[
        int, Parameter("excludes in a row", grid=(50, 100, 200, 300, 400), at_least=1)
    ] = 50,
) -> Outcome:
    """Stop after a fixed number of excludes in a row, even if nothing has been found."""
    last_include = np.append(0, history.include_positions)[history.n_found]
    run_length = history.n_seen - last_include
    return Outcome(run_length >= run, run_length=run_length)
