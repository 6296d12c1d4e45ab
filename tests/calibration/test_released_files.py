"""The first release wrote the files in `released/` from synthetic orders, and made their stops."""

import json
from pathlib import Path

import numpy as np
import pytest

from tarstop.evaluate.calibration import FinishedOrder, first_stops
from tarstop.stopping import calibrated, rlstop

RELEASED = Path(__file__).with_name("released")
EXPECTED = json.loads((RELEASED / "stops.json").read_text("utf-8"))


@pytest.mark.parametrize(
    ("name", "rule", "params"),
    [
        ("score", calibrated, {"confidence": 0.8}),
        ("setting", calibrated, {"confidence": 0.8}),
        ("policy", rlstop, {}),
    ],
)
def test_a_released_file_stops_where_it_did(name, rule, params):
    orders = [FinishedOrder("", n, np.array(positions)) for n, positions in EXPECTED["orders"]]
    setting = rule.setting(calibration=RELEASED / f"{name}.json", recall_target=0.9, **params)
    assert first_stops(orders, [setting])[:, 0].tolist() == EXPECTED["stops"][name]
    assert setting.was_calibrated_on("synthetic_1_0")
