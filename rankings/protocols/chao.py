from collections import deque
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import expit

from ...stopping import Parameter
from ...stopping.designs import MEMBERS
from ..models.committee import Boosting, Classifier, Forest, NaiveBayes, resampled
from ..models.word_logistic import WordLogistic
from ..screening import SimulatedScreening
from .autotar import FirstBatch, GrowingBatch, Terms
from .start import KnownStart


class Member:
    """Learns only from the records that it proposed. Without a classifier it picks at random."""

    def __init__(self, classifier: Classifier | None, n_total: int, first_batch: int) -> None:
        self.classifier = classifier
        self.held = np.zeros(n_total, bool)
        self.batches = GrowingBatch(first_batch)
        self.batch: deque[tuple[int, float]] = deque()

    def propose(self, screening: SimulatedScreening) -> tuple[int, float]:
        """A record and its probability."""
        if not self.batch:
            # Ties are broken afresh: an order in common would pass for agreement between members.
            others = screening.rng.permutation(np.flatnonzero(~self.held))
            raw = self._train(screening)
            top = others[np.argsort(-raw[others], kind="stable")[: next(self.batches)]]
            self.batch.extend(zip(top.tolist(), expit(raw[top]).tolist(), strict=True))
        return self.batch.popleft()

    def _train(self, screening: SimulatedScreening) -> np.ndarray:
        own = self.held[screening.order]
        train, labels = screening.order[own], screening.labels[own]
        if self.classifier is None or len(np.unique(labels)) < 2:
            return np.full(len(self.held), np.nan)
        copies = resampled(labels, screening.rng)
        used = copies > 0
        raw = self.classifier.log_odds(screening.corpus, train[used], labels[used], copies[used])
        screening.add_round(self.classifier.name, self.classifier.params, expit(raw))
        return raw


@dataclass
class Committee(KnownStart):
    """Five members take turns at random, each with a labelled set of its own (Bron et al.)."""

    name = "chao"

    known_includes: Annotated[int, Parameter("includes to deal out", at_least=MEMBERS)] = MEMBERS
    known_excludes: Annotated[int, Parameter("excludes to deal out", at_least=MEMBERS)] = MEMBERS
    first_batch: FirstBatch = 1
    terms: Terms = 3000

    def start(self, screening: SimulatedScreening) -> None:
        super().start(screening)
        n_total, rng = len(screening.corpus), screening.rng
        classifiers = (
            NaiveBayes(self.terms),
            WordLogistic(n_total, self.terms),
            Forest(self.terms, rng),
            Boosting(self.terms),
            None,
        )
        self.members = [Member(model, n_total, self.first_batch) for model in classifiers]
        # No starting record goes to two members, which would count as a recapture.
        labels = screening.labels
        turns = (np.where(labels, labels.cumsum(), (1 - labels).cumsum()) - 1) % MEMBERS
        for n_seen, (record, turn) in enumerate(zip(screening.order, turns, strict=True), start=1):
            self.members[turn].held[record] = True
            screening.add_draw(record, member=turn, n_seen=n_seen)

    def step(self, screening: SimulatedScreening) -> None:
        turn = int(screening.rng.integers(MEMBERS))
        member = self.members[turn]
        record, probability = member.propose(screening)
        screening.screen(record, score=probability)
        member.held[record] = True
        screening.add_draw(record, member=turn)
