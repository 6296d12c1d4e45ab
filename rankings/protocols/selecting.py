"""What the protocols that take `models` and `features` share."""

from dataclasses import dataclass
from typing import Annotated, Any

from ...data.pool import Pool
from ...data.review import Review
from ..features import FOR_VECTORS, features_name, get_features, part_identity
from ..screening import SimulatedScreening
from ..selection import Selection
from .protocol import Models, Names, Protocol

WORDS = ("tfidf",)
_FEATURES = Names("set of features", features_name, "tfidf, or vectors if there is no text")
_READ_TEXT = ("embeddings", "transformer")


@dataclass(kw_only=True)
class Selecting(Protocol):
    """A protocol whose ranking can come from a contest between models."""

    features: Annotated[tuple[str, ...], _FEATURES] = ()

    @property
    def config(self) -> dict[str, Any]:
        config = super().config
        if not self.features:
            del config["features"]
        return config | part_identity("selection", Selection) if self.parts() else config

    def features_used(self) -> tuple[str, ...]:
        return self.features or WORDS + FOR_VECTORS if self.parts() else ()

    def check(self, review: Review) -> None:
        models = self.parts()
        if not models or models.keys() & _READ_TEXT:
            super().check(review)
        for name in self._features_of(review):
            get_features(name)[0].check(review)

    def new_selection(
        self, models: Models, screening: SimulatedScreening, **contest: Any
    ) -> Selection:
        seed = int(screening.rng.integers(2**30))
        return Selection(models, self._features_of(screening.corpus.pool), seed, **contest)

    def _features_of(self, pool: Pool) -> tuple[str, ...]:
        if self.features:
            return self.features
        return WORDS if pool.has_text or pool.vectors is None else FOR_VECTORS
