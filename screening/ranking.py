"""A project's rounds, which are those of the protocol `live`."""

import json
import math
from typing import Any

from ..rankings.protocols.live import Decisions, Live, LiveRound
from .cache import ranker_of
from .database import Database, insert, now
from .progress import Progress
from .votes import DEFINITE

Rounds = list[tuple[int, dict[str, Any]]]  # records screened before a model, and its parameters


def usual_size(progress: Progress) -> int:
    return Live().batch_size(len(progress.handed))


def next_round(db: Database, progress: Progress, size: int, hold_out: bool) -> LiveRound:
    """Learn from the decisions so far, also from votes that await a second, but not maybes."""
    scores = dict(db.execute("SELECT row, score FROM handed"))
    seen = {row: _decision(row, progress) for row in (*progress.priors, *progress.handed)}
    labels = {row: int(each == "include") for row, each in seen.items() if each in DEFINITE}
    order = [row for row in progress.handed if row in labels]
    priors = [row for row in progress.priors if row in labels]
    decisions = Decisions(
        order=order,
        labels=[labels[row] for row in order],
        picked_scores=[math.nan if scores[row] is None else scores[row] for row in order],
        priors=priors,
        prior_labels=[labels[row] for row in priors],
        withheld=[row for row in seen if row not in labels],
    )
    ranker, seed = ranker_of(db, progress.plan), progress.plan.seed
    return Live().next_round(ranker, decisions, seed, size=size, hold_out=hold_out)


def hand_out(db: Database, progress: Progress, size: int) -> list[int]:
    """Rank, and note the next batch as handed out."""
    # FORECAST reads held-out fits only from the newest model, which `rounds_of` trains.
    ranked, batch = next_round(db, progress, size, hold_out=False), progress.n_batches + 1
    insert(db, "batches", [(batch, None if ranked.at_random else json.dumps(ranked.params), now())])
    rows, scores = ranked.batch.tolist(), ranked.scores[ranked.batch].tolist()
    # SQLite stores NaN, the score of a random pick, as null.
    insert(db, "handed", [(None, batch, *picked) for picked in zip(rows, scores, strict=True)])
    return rows


def rounds_of(db: Database, progress: Progress) -> Rounds:
    """The models that ranked the records reached so far, and one that knows every decision."""
    n_reached = len(progress.reached)
    past = db.execute(
        "SELECT min(position) - 1 AS n_seen, params FROM batches JOIN handed USING (batch) "
        "WHERE params IS NOT NULL GROUP BY batch HAVING n_seen < ? ORDER BY batch",
        [n_reached],
    )
    rounds = [(n_seen, json.loads(params)) for n_seen, params in past]
    if n_reached and not (newest := next_round(db, progress, size=1, hold_out=True)).at_random:
        rounds.append((n_reached, newest.params))
    return rounds


def _decision(row: int, progress: Progress) -> str | None:
    if row in progress.outcomes:
        return progress.outcomes[row]
    return next((vote.decision for vote in progress.standing(row).values()), None)
