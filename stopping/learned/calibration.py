"""What CALIBRATED reads from a calibration file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..parameters import Value
from ..registry import parse_setting
from ..rule import Setting
from .fitted import reviews_in
from .label_score import FEATURES, LabelScore


@dataclass(frozen=True)
class Calibration:
    """`thresholds` has, by target and confidence, a number or a whole setting of another rule.

    `cmh_confidences` has the fallback's confidence, where that had to be raised.
    """

    scores: Mapping[float, LabelScore]
    thresholds: Mapping[tuple[Value, Value], float | Setting]
    cmh_confidences: Mapping[tuple[Value, Value], float]
    reviews: frozenset[str]

    @classmethod
    def parse(cls, content: Mapping[str, Any]) -> Self:
        scores, thresholds, raised = {}, {}, {}
        for target, entry in content["targets"].items():
            if fitted := "weights" in entry:
                weights = np.array([_finite(entry["weights"][name]) for name in FEATURES])
                limits = (_limits(*entry[name]) for name in ("n_total", "n_found"))
                scores[float(target)] = LabelScore(weights, *limits)
            for confidence, value in entry["thresholds"].items():
                read = _finite if fitted else _setting
                thresholds[float(target), float(confidence)] = read(value)
            for confidence, value in entry.get("cmh_confidences", {}).items():
                raised[float(target), float(confidence)] = max(_finite(value), float(confidence))
        return cls(scores, thresholds, raised, reviews_in(content))

    def caveat(self, params: Mapping[str, Value]) -> str | None:
        target, confidence = params["recall_target"], params["confidence"]
        if (target, confidence) in self.thresholds:
            return None
        targets, confidences = (
            ", ".join(map(str, sorted({aim[part] for aim in self.thresholds}))) for part in (0, 1)
        )
        return (
            f"CALIBRATED falls back to CMH for target {target} at confidence {confidence}: its"
            f" calibration covers the targets {targets} at the confidences {confidences}."
        )


def _finite(value: Any) -> float:
    if not isinstance(value, int | float) or not abs(value) < 1e12:
        raise ValueError(f"{value!r} stands where a finite number should")
    return value


def _limits(least: Any, most: Any) -> tuple[float, float]:
    return _finite(least), _finite(most)


def _setting(text: str) -> Setting:
    setting = parse_setting(text)
    if setting.rule.needs:
        raise ValueError(f"{setting.rule.key} needs more than labels")
    return setting
