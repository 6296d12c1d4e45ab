import ast
import json
import subprocess
import sys
from itertools import combinations, product
from math import comb, exp, log
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from tarstop import stopping
from tarstop.stopping import RuleError, calibrated, cmh, verdict
from tarstop.stopping.guarded import GuardedRule
from tarstop.stopping.so_far import INCLUDE, ScreeningSoFar
from tarstop.stopping.statistics.lift import log_evidence_of_lift

RANKED = [1, 0] * 30 + [1, 0, 0, 0] * 10
BETS = (0.1, 0.25, 0.5, 0.75)


def evidence(positions, n):
    return log_evidence_of_lift(np.array(sorted(positions)), np.ones(len(positions), bool), n)


@given(st.sets(st.integers(1, 60), min_size=1, max_size=4))
def test_the_evidence_is_an_average_of_products_of_bets(positions):
    t = sorted(positions)
    ends = [*(later - 1 for later in t[1:]), 70]
    gaps = np.array([comb(t[j], j + 1) / comb(ends[j], j + 1) for j in range(len(t))])
    expected = sum(
        (log(4) / log(start + 4) - log(4) / log(start + 5))
        * np.mean([np.prod(b * gaps[start:] ** (b - 1)) for b in BETS])
        for start in range(len(t))
    )
    assert exp(evidence(t, 70)) == pytest.approx(expected)


@given(st.dictionaries(st.integers(1, 40), st.booleans(), min_size=1, max_size=9))
def test_unresolved_records_give_the_least_evidence_of_any_resolution(is_sure):
    positions = sorted(is_sure)
    resolutions = product(*([[t]] if is_sure[t] else [[], [t]] for t in positions))
    least = min(evidence([t for each in kept for t in each], 45) for kept in resolutions)
    flags = np.array([is_sure[t] for t in positions])
    assert log_evidence_of_lift(np.array(positions), flags, 45) == pytest.approx(least)


@pytest.mark.parametrize("level", [0.2, 1])
def test_villes_inequality_over_all_orders(level):
    n_total, n_included, n_crossing = 18, 3, 0
    for positions in combinations(range(1, n_total + 1), n_included):
        looks = (*(later - 1 for later in positions[1:]), n_total)
        n_crossing += any(
            evidence(positions[: j + 1], n) >= log(level) for j, n in enumerate(looks)
        )
    # Only so much of the weight lies on starts that three includes can reach.
    assert 0 < n_crossing / comb(n_total, n_included) <= (1 - log(4) / log(7)) / level


@pytest.mark.parametrize(("n_includes", "n_excludes"), [(0, 0), (30, 0), (50, 0), (30, 25)])
def test_a_random_order_after_unmarked_priors_rarely_stops_early(n_includes, n_excludes):
    rng, guarded = np.random.default_rng(0), GuardedRule.of_cmh(0.8, 0.95)
    wrong_alone = wrong_guarded = 0
    for _ in range(40):
        known = rng.permutation(np.repeat([INCLUDE, 0], [n_includes, n_excludes]))
        marks = np.append(known, rng.permutation(np.repeat([INCLUDE, 0], [200, 1800])))
        marks, n_needed = marks.astype(np.int8), (200 + n_includes) * 4 // 5
        looks = np.arange(15, np.flatnonzero(marks)[n_needed - 1] + 1, 15)
        consents = looks[guarded.p_values(ScreeningSoFar(marks, len(marks)), looks) < 0.05]
        wrong_alone += len(consents) > 0
        wrong_guarded += any(
            guarded.ground(ScreeningSoFar(marks[:n], len(marks))) for n in consents
        )
    assert wrong_alone >= 4
    assert wrong_guarded <= 2


def test_a_few_known_excludes_do_not_get_unmarked_priors_past_the_guard():
    rng, guarded = np.random.default_rng(0), GuardedRule.of_cmh(0.9, 0.95)
    wrong_alone = wrong_guarded = 0
    for _ in range(300):
        known = rng.permutation(np.repeat([INCLUDE, 0], [50, 5]))
        marks = np.append(known, rng.permutation(np.repeat([INCLUDE, 0], [8, 992]))).astype(np.int8)
        looks = np.arange(15, np.flatnonzero(marks)[52] + 1, 15)
        consents = looks[guarded.p_values(ScreeningSoFar(marks, len(marks)), looks) < 0.05]
        wrong_alone += len(consents) > 0
        wrong_guarded += any(guarded.ground(ScreeningSoFar(marks[:n], 1055)) for n in consents)
    assert wrong_guarded <= 15 < wrong_alone


def test_verdict_stops_a_ranked_screening_when_it_said_it_would():
    n_more = verdict(RANKED, 1000).n_more_excludes
    answer = verdict(RANKED + [0] * n_more, n_total=1000)
    assert (answer.stop, answer.ground, answer.recall_lower >= 0.95) == (True, "lift", True)
    assert answer.p_value == cmh(RANKED + [0] * n_more, 1000).p_value
    assert not verdict(RANKED + [0] * (n_more - 1), 1000)
    assert json.loads(json.dumps(answer.to_dict(), allow_nan=False))["stop"] is True


def test_only_windows_after_the_last_addition_count():
    labels = RANKED + [0] * 700
    assert verdict(labels, 1000, added_after=800).p_value == 1
    answer = verdict(labels, 1000, added_after=750)
    assert (answer.stop, answer.p_value) == (False, pytest.approx(hypergeom.cdf(0, 250, 3, 50)))


def test_priors_count_for_nothing_and_unresolved_records_end_the_run():
    labels = RANKED + [0] * 700
    assert verdict([1] * 9 + labels, 1009, n_priors=9) == verdict(labels, 1000)
    assert not verdict(labels, 1000, unresolved=[0] * 790 + [1] * 10)


def test_a_finished_screening_claims_no_recall():
    assert (verdict(RANKED, 100).stop, verdict(RANKED, 100).recall_lower) == (True, None)
    assert not verdict(RANKED, 100, unresolved=[0] * 90 + [1] * 10)


@pytest.mark.parametrize("decide", [verdict, cmh])
def test_masked_labels_are_refused(decide):
    with pytest.raises(RuleError, match="masked"):
        decide(np.ma.array(RANKED + [0] * 700, mask=[0] * 100 + [1] * 700), 1000)


def test_alpha_in_place_of_the_confidence_is_refused():
    with pytest.raises(RuleError, match=r"the confidence is 0\.95"):
        verdict(RANKED, 1000, confidence=0.05)


def test_infinite_evidence_is_valid_json():
    assert "null" in json.dumps(calibrated([1, 0], 10).evidence, allow_nan=False)


def test_editors_are_told_of_every_built_in_rule():
    path = Path(stopping.__file__)
    imports = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)]
    declared = {n.names[0].asname for n in imports if (n.module or "").startswith("rules.")}
    built_in = {
        rule.function.__name__
        for rule in stopping.all_rules()
        if rule.function.__module__.startswith("tarstop.stopping.rules.")
    }
    assert declared == built_in <= set(dir(stopping))


def test_a_verdict_loads_nothing_heavy():
    code = (
        "import sys; from tarstop.stopping import verdict; verdict([1, 0, 0] * 40, 1000); "
        "print({'numba', 'scipy', 'polars'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_rule_needs_no_brackets_but_must_return_an_outcome():
    @stopping.rule
    def halfway(history):
        return stopping.Outcome(2 * history.n_seen >= history.n_total)

    assert (halfway([1, 0], 4).stop, halfway([1, 0], 5).stop) == (True, False)
    with pytest.raises(TypeError, match="must return Outcome"):
        stopping.rule(lambda history: history.n_seen > 0)([1], 4)
