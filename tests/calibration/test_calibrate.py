import json
from dataclasses import replace

import numpy as np
import pytest

from tarstop.data.errors import InputError
from tarstop.data.orders import read_orders
from tarstop.evaluate.calibration import (
    FinishedOrder,
    calibrate,
    calibrate_runs,
    first_stops,
    scored,
    summarise,
)
from tarstop.evaluate.calibration.runs import folds_of
from tarstop.stopping import RuleError, calibrated, cmh, parse_setting
from tarstop.store import add_traces


def missed(runs, setting, target):
    return first_stops(runs, [setting])[:, 0] < [run.n_optimal(target) for run in runs]


def test_new_reviews_meet_the_target_with_less_work_than_cmh(make_runs, file):
    new = make_runs(400, seed=2)
    setting = calibrated.setting(calibration=file, recall_target=0.9, confidence=0.9)
    [row] = summarise(scored(new, 0.9, [0.9], first_stops(new, [setting]))).to_dicts()
    # One draw of 30 calibration reviews leaves a standard deviation of about 0.04.
    assert 0.83 < row["reliability"] < 0.995
    assert row["ratio"] < 0.6


@pytest.mark.parametrize(("confidence", "n_allowed"), [(0.8, 10), (0.9, 4)])
def test_the_saved_rule_misses_as_many_runs_as_the_quantile_allows(
    runs, file, confidence, n_allowed
):
    # 30 reviews of two runs: 2 * (31 * (1 - confidence) - 1) runs, rounded down.
    setters = [run for run, fold in zip(runs, folds_of(runs, 0), strict=True) if fold]
    setting = calibrated.setting(calibration=file, recall_target=0.9, confidence=confidence)
    assert missed(setters, setting, 0.9).sum() == n_allowed


def test_reviews_that_set_the_threshold_have_no_say_in_the_score(make_runs):
    runs = make_runs(12, seed=3)
    others = make_runs(12, seed=4)
    swapped = [
        replace(other, review=run.review) if fold else run
        for run, other, fold in zip(runs, others, folds_of(runs, 0), strict=True)
    ]
    one, two = (
        calibrate_runs(each, confidences=[0.8]).content["targets"]["0.95"]
        for each in (runs, swapped)
    )
    assert one["thresholds"] != two["thresholds"]
    assert all(one[name] == two[name] for name in ("weights", "n_total", "n_found"))


def test_a_review_is_tested_without_its_own_result():
    runs = [FinishedOrder(f"r{gap}", 500, np.array([1, 2 + gap])) for gap in (10, 20, 30, 40, 50)]
    result = calibrate_runs(runs, "heuristic-fix", confidences=[0.8])
    [row] = result.summary.to_dicts()
    # The longest gap is the threshold, so only the review that has it can be missed.
    assert (row["setting"], row["reliability"]) == ("HEURISTIC_FIX(run=51)", 0.8)
    assert row["worst_recall"] == 0.5


@pytest.mark.parametrize("method", ["HEURISTIC_FIX", "HEURISTIC_FRAC", "CMH"])
def test_an_existing_rule_gets_a_threshold_that_works_from_the_file(runs, method, tmp_path):
    result = calibrate_runs(runs, method, targets=[0.9], confidences=[0.8])
    setting = parse_setting(result.summary["setting"].item())
    assert setting.rule.key == method
    assert 13 <= missed(runs, setting, 0.9).sum() <= 14
    result.write(path := tmp_path / "rule.json")
    from_file = calibrated.setting(calibration=path, recall_target=0.9, confidence=0.8)
    assert (first_stops(runs, [from_file]) == first_stops(runs, [setting])).all()


def test_a_threshold_may_be_cautious_when_low(runs):
    options = {"threshold": "threshold", "params": {"window": 50}, "confidences": [0.5]}
    result = calibrate_runs(runs, "BATCHPRECISION", targets=[0.8], **options)
    assert missed(runs, parse_setting(result.summary["setting"].item()), 0.8).mean() <= 0.5
    assert result.summary["extra_work"].item() < 0.2


@pytest.mark.parametrize(
    ("method", "confidence", "needed"),
    [
        ("CALIBRATED", 0.95, 25),
        ("CALIBRATED", 0.99, 131),
        ("CALIBRATED", 0.8, 5),
        ("HEURISTIC_FIX", 0.95, 19),
        ("RLSTOP", 0.95, 4),
    ],
)
def test_too_few_reviews_are_refused_however_many_repeats(make_runs, method, confidence, needed):
    with pytest.raises(InputError, match=f"at least {needed} reviews.* of {needed - 1}"):
        calibrate_runs(make_runs(needed - 1, 0, repeats=3), method, confidences=[confidence])


def test_the_number_asked_for_is_enough(make_runs):
    entry = calibrate_runs(make_runs(25, seed=5)).content["targets"]["0.95"]
    assert np.isfinite(entry["thresholds"]["0.95"])


def test_a_fallback_that_misses_too_often_is_made_stricter(tmp_path):
    rng = np.random.default_rng(0)
    orders = (np.sort(rng.choice(2000, 300, replace=False)) + 1 for _ in range(240))
    runs = [FinishedOrder(f"r{k % 40}", 2000, positions) for k, positions in enumerate(orders)]
    aim = {"recall_target": 0.8, "confidence": 0.9}
    assert missed(runs, cmh.setting(**aim), 0.8).mean() > 0.3
    calibrate_runs(runs, targets=[0.8], confidences=[0.9]).write(path := tmp_path / "random.json")
    setting = calibrated.setting(calibration=path, **aim)
    # 30 reviews of six runs: 6 * (31 * 0.1 - 1) runs, rounded down.
    assert missed(runs, setting, 0.8)[folds_of(runs, 0) > 0].sum() == 12
    assert calibrated([0, 1], 2000, **setting.params).cmh_confidence > 0.98


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("QUANT", {}, "labels alone"),
        ("HALF", {}, "no free parameter"),
        ("BATCHPRECISION", {}, "--threshold: .*window"),
        ("CMH", {"threshold": "run"}, "--threshold: confidence, bias"),
        ("CMH", {"params": {"recall_target": 0.9}}, "--target"),
        ("CMH", {"params": {"colour": 1}}, "no parameter colour"),
        ("CALIBRATED", {"threshold": "run"}, "other rules"),
        ("CALIBRATED", {"steps": 10}, "RLSTOP only"),
        ("CALIBRATED", {"targets": [95]}, "at most 1"),
        ("CALIBRATED", {"confidences": []}, "at least one"),
        ("CALIBRATED", {"seed": -1}, "negative"),
    ],
)
def test_bad_options_are_named(runs, method, options, message):
    with pytest.raises((InputError, RuleError), match=message):
        calibrate_runs(runs, method, **options)


def test_from_a_store_to_a_file(make_runs, write_orders, db, tmp_path):
    runs, out = make_runs(5, seed=6), tmp_path / "out.json"
    add_traces(read_orders(orders := write_orders(runs)), db=db)
    for method in ("HEURISTIC_FIX", "CALIBRATED"):
        summary = calibrate(out, method, confidences=[0.8], db=db)
    expected = calibrate_runs(runs, confidences=[0.8])
    assert summary.equals(expected.summary)
    assert json.loads(out.read_text())["reviews"].keys() == {run.review for run in runs}
    assert out.stat().st_size < 2000
    with pytest.raises(InputError, match="exists and is no calibration"):
        calibrate(orders, confidences=[0.8], db=db)
