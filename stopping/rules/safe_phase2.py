from typing import Annotated, Any

import numpy as np

from ..history import History, Ints
from ..parameters import Parameter
from ..rule import Outcome, rule
from ..statistics.counts import reaches

RunLength = Annotated[int, Parameter("excludes in a row that end a phase", at_least=1)]
Factor = Annotated[float, Parameter("records to screen for each expected include", at_least=0)]
Share = Annotated[float, Parameter("least share of the review to screen", at_least=0, at_most=1)]


@rule(
    citation="Boetje and van de Schoot 2024, doi:10.1186/s13643-024-02502-7",
    needs=["n_random"],
    assumes="Records are screened best first, and any key records named beforehand were found.",
    differs="The full procedure goes on with another model; see SAFE.",
)
def safe_phase2(
    history: History, run: RunLength = 50, factor: Factor = 2, share: Share = 0.1
) -> Outcome:
    """Stop where the SAFE procedure ends its screening with the first model.

    With `r0 > 0` includes in a finished random start of `n0` records, `E = N*r0/n0`. Stop if
    `n >= factor*E`, `n >= share*N` and the last `run` records were excludes.
    """
    n, n_random, latest = history.n_seen, history.n_random, latest_include(history)
    r0 = history.labels[:n_random].sum()
    known = (n >= n_random) & (r0 > 0)
    estimate = np.where(known, history.n_total * r0 / n_random, np.nan)
    enough = enough_screened(n, history.n_total, n_random, int(r0), factor, share)
    return Outcome(known & enough & (n - latest >= run), run=n - latest, estimate=estimate)


def enough_screened(n: Any, n_total: int, n0: int, r0: int, factor: float, share: float) -> Any:
    return reaches(n * float(n0), factor, float(n_total * r0)) & reaches(n, share, n_total)


def latest_include(history: History) -> Ints:
    """Its position at each checkpoint, or 0."""
    return np.append(0, history.include_positions)[history.n_found]
