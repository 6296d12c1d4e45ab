"""Every rule against published programs' values on real screenings, and on their twins."""

import pytest

from tarstop import stopping
from tarstop.stopping.statistics.confidence_sequence import most_includes
from tarstop.stopping.statistics.prior_shift import sld


@pytest.mark.parametrize("section", ["cmh", "biased"])
def test_cmh(oracles, section):
    for case in oracles.cases("cmh", section):
        params = {"recall_target": case["target"], "bias": case.get("bias", 1)}
        decision = oracles.decide(stopping.cmh, case, **params)
        assert decision.p_value == oracles.approx("cmh", section, case["p"] or 0), case


def test_cmh_edges(oracles):
    for case in oracles.cases("cmh", "edge"):
        labels = [int(label) for label in case["labels"]]
        decision = stopping.cmh(labels, case["N"], recall_target=case["target"])
        assert decision.p_value == oracles.approx("cmh", "edge", case["p"] or 0), case


def test_confidence_sequence(oracles):
    for case in oracles.cases("confidence_sequence", "bounds"):
        assert most_includes(case["N"], case["m"], case["x"], 0.95) == case["upper"]


def test_quant(oracles):
    for case in oracles.cases("quant", "quant"):
        for key, stop in case["stop"].items():
            target, z = key.split("/")
            rule, params = (stopping.quant, {}) if z == "0" else (stopping.quant_ci, {"z": z})
            decision = oracles.decide(rule, case, recall_target=target, **params)
            assert decision.stop == stop, (case, key)
        for name in ("recall", "variance"):
            assert decision.evidence[name] == oracles.approx("quant", "quant", case[name])


def test_sld(oracles):
    for case in oracles.cases("sal_tau", "sld"):
        adjusted = sld(case["scores"], case["train_prior"], case["tau"])
        assert adjusted == oracles.approx("sal_tau", "sld", case["posteriors"])


def test_sal_tau(oracles):
    for case in oracles.cases("sal_tau", "rule"):
        for key, stop in case["stop"].items():
            variant, target = key.split("/")
            decision = oracles.decide(stopping.sal_tau, case, variant=variant, recall_target=target)
            assert decision.stop == stop, (case, key)
        ours = {
            "tau": decision.tau,
            "nae": decision.batch_error,
            "recall": decision.recall,
            "lower_z2": decision.recall - 2 * decision.variance**0.5,
            "recall_alpha_1": oracles.decide(stopping.sal_tau, case, alpha=1).recall,
            "recall_alpha_005": oracles.decide(stopping.sal_tau, case, alpha=0.05).recall,
        }
        for name, value in ours.items():
            assert value == oracles.approx("sal_tau", "rule", case[name]), (name, case)


@pytest.mark.parametrize("rule", ["knee_cg", "budget"])
def test_chord_knee(oracles, rule):
    for case in oracles.cases("knee_cg", "geometric"):
        decision = oracles.decide(stopping.get_rule(rule), case)
        assert decision.knee == case["knee"], case
        assert decision.slope_ratio == oracles.approx("knee_cg", "geometric", case["rho"])


def test_smoothed_knee(oracles):
    for case in oracles.cases("knee_smoothed", "knee"):
        smoothing = {"gauss": "gaussian", "savgol": "savgol"}[case["smoothing"]]
        decision = oracles.decide(
            stopping.knee, case, window=case["window"], smoothing=smoothing, ratio=3
        )
        assert (decision.stop, decision.knee) == (case["stop"], case["knee_index"]), case
        assert decision.lead == oracles.approx("knee_smoothed", "knee", case["peak"])
        ratio = decision.height_ratio or 0
        assert ratio == oracles.approx("knee_smoothed", "knee", case["ratio"]), case


def test_curve_fitting(oracles):
    for case in oracles.cases("curve_fitting", "curve"):
        params = {name: case[name] for name in ("windows", "confidence")}
        decision = oracles.decide(
            stopping.curve_fitting, case, recall_target=case["target"], min_found=10, **params
        )
        assert decision.stop == case["stop"], case
        assert (decision.a is None) == (case["a"] is None), case
        for ours, theirs in (("a", "a"), ("k", "k"), ("estimate", "mu")):
            if case[theirs] is not None:
                expected = oracles.approx("curve_fitting", "curve", case[theirs])
                assert decision.evidence[ours] == expected, (ours, case)
        for name in ("fitted_seen", "upper"):
            if case[name] is not None:
                assert decision.evidence[name] == pytest.approx(case[name], abs=1), (name, case)


def test_ipp_poisson(oracles):
    for case in oracles.cases("ipp", "poisson"):
        decision = oracles.decide(stopping.ipp, case, rate=case["rate"], min_found=0)
        for name in case.keys() & {"a", "k", "b", "misfit", "mu"}:
            expected = None if case[name] is None else oracles.approx("ipp", "poisson", case[name])
            assert decision.evidence[name] == expected, (name, case, decision)
        if case["mu"] is None:
            assert not decision.stop
        else:
            assert decision.upper == pytest.approx(case["upper"], abs=1), case


def test_ipp_cox(oracles):
    for case in oracles.cases("ipp", "cox"):
        decision = oracles.decide(stopping.ipp, case, rate=case["rate"], process="cox", min_found=0)
        expected = case["upper_unnormalised"] / 0.98
        assert decision.upper == oracles.approx("ipp", "cox", expected), case


def test_apriori(oracles):
    for case in oracles.cases("heuristics", "apriori"):
        params = {"threshold": case["threshold"], "recall_target": case["target"]}
        decision = oracles.decide(stopping.apriori, case, **params)
        assert decision.stop == case["stop"], case
        assert decision.sensitivity == oracles.approx("heuristics", "apriori", case["recall"])


def test_heuristic_random(oracles):
    rule = stopping.heuristic_random
    for case in oracles.cases("heuristics", "random"):
        assert oracles.first_stop(rule, case, recall_target=case["target"]) == case["first_stop"]
        assert oracles.decide(rule, case | {"n": 600}).estimate == case["estimate"]


def test_runs_of_excludes(oracles):
    for case in oracles.cases("heuristics", "consecutive"):
        rule = stopping.heuristic_fix if "run" in case else stopping.heuristic_frac
        params = {name: case[name] for name in rule.arguments}
        assert oracles.first_stop(rule, case, **params) == case["first_stop"], case


@pytest.mark.parametrize("section", ["batch_precision_window", "batch_precision_patience"])
def test_batchprecision(oracles, section):
    rule = stopping.batchprecision
    for case in oracles.cases("heuristics", section):
        params = {name: case[name] for name in rule.arguments if name in case}
        checkpoints = oracles.sequence(case)["batch_ends"][:-1] if "patience" in case else None
        assert oracles.first_stop(rule, case, checkpoints, **params) == case["first_stop"], case


def test_method2399(oracles):
    for case in oracles.cases("heuristics", "method2399"):
        labels = [1] * case["found"] + [0] * (case["n"] - case["found"])
        assert stopping.method2399(labels, 10_000).stop == case["stop"], case


def test_half(oracles):
    for case in oracles.cases("heuristics", "half"):
        assert stopping.half([0] * case["n"], case["N"]).stop == case["stop"], case


def test_tm_qbcb(oracles):
    for case in oracles.cases("qbcb", "required"):
        params = {"recall_target": case["target"], "confidence": case["confidence"]}
        decision = stopping.tm_qbcb([], 1, all_labels=[1], includes=case["m"], **params)
        assert decision.required == case["required"], case
