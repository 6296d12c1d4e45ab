import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from tarstop.data.errors import InputError
from tarstop.evaluate.report import reliability
from tarstop.evaluate.report.results import read_results
from tarstop.evaluate.report.statistics import REVIEWS_TO_SHOW, choose_held_out, share_interval
from tarstop.evaluate.report.views import Views
from tarstop.store.queries import open_reading


def tables_of(db, *protocols):
    with open_reading(db) as store:
        views = Views(read_results(store, (), protocols, ()))
    return views.of_traces(views.study.traces)


@given(st.integers(1, 300), st.floats(0, 1))
def test_whole_reviews_get_the_exact_binomial_interval(n, share):
    met = round(n * share)
    expected = stats.binomtest(met, n).proportion_ci()
    assert np.ravel(share_interval([met / n], [n])) == approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize("concentration", [0.01, 1, 100])
@pytest.mark.parametrize("truth", [0.5, 0.9, 0.97])
def test_interval_covers_however_alike_a_reviews_runs_are(truth, concentration):
    rng = np.random.default_rng(0)
    chances = rng.beta(concentration * truth, concentration * (1 - truth), (4000, 20))
    low, high = share_interval((rng.binomial(3, chances) / 3).mean(1), 20)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95


def test_72_reviews_without_a_miss_are_the_fewest_that_show_reliability():
    low, _ = share_interval([1, 1], [71, 72])
    assert REVIEWS_TO_SHOW == 72
    assert low[0] < 0.95 <= low[1]


def test_each_review_counts_once(worked):
    rows = reliability(targets=[0.95], protocols=["good"], db=worked)
    half = rows.filter(method="HALF").row(0, named=True)
    assert (half["n_reviews"], half["n_runs"], half["verdict"]) == (3, 5, "doubtful")
    assert half["reliability"] == approx((1 + 2 / 3 + 1) / 3)
    assert half["reliability_low"] == approx(stats.beta.ppf(0.025, 8 / 3, 4 / 3))
    perfect = rows.filter(method="PERFECT").row(0, named=True)
    saved = [0.9, (0.9 + 0.9 + 0.2) / 3, 0.9]
    assert perfect["verdict"] == "yardstick"
    assert perfect["work_saved"] == approx(np.mean(saved))
    assert perfect["work_saved_low"] == approx(stats.ttest_1samp(saved, 0).confidence_interval()[0])
    assert rows["work_saved"].is_sorted(descending=True)


def test_one_review_leaves_the_interval_wide_open(worked):
    half = reliability(datasets=["a"], db=worked).filter(method="HALF").row(0, named=True)
    assert (half["reliability_low"], half["reliability_high"]) == approx((0.025, 1))
    assert (half["verdict"], half["work_saved_low"]) == ("unproven", None)


def test_no_stops_is_an_error(worked):
    with pytest.raises(InputError, match="No stored stops"):
        reliability(targets=[0.5], db=worked)


def test_the_review_left_out_has_no_say_in_its_setting():
    outcomes = {"bold": ([1, 1, 0], 0.8), "safe": ([1, 1, 1], 0.2)}
    reviews = pl.DataFrame(
        {"setting": name, "review": review, "reliability": float(met), "work_saved": saved}
        for name, (runs, saved) in outcomes.items()
        for review, met in enumerate(runs)
    ).with_columns(is_default=False)
    assert choose_held_out(reviews) == approx((2 / 3, (0.2 + 0.2 + 0.8) / 3))
    assert choose_held_out(reviews.filter(setting="bold")) == approx((2 / 3, 0.8 / 3))


def test_a_setting_shown_to_be_reliable_beats_one_that_saves_more(make_store):
    orders = [(f"r{i}", "p", [1, 2, 30] if i < 2 else [1, 2, 3]) for i in range(75)]
    tables = tables_of(make_store(orders, "HALF", "HEURISTIC_FIX(run=10)", "PERFECT"))
    answer = tables["answers"].filter(recall_target=0.95).row(0, named=True)
    assert answer["headline"].startswith("On 75 reviews, HALF saved the most work, 50%")
    assert answer["caveats"][1].startswith("HEURISTIC_FIX with run=10 saved 87%, but")
    assert "met the target 100% of the time (95% to 100%) and saved 50%" in answer["caveats"][2]


def test_frontier_holds_the_settings_that_none_beats(worked):
    settings = tables_of(worked, "good")["settings"].filter(recall_target=0.95)
    frontier = settings.filter("on_frontier")["setting"].to_list()
    assert frontier == ["HEURISTIC_FIX(run=10)", "HEURISTIC_FIX(run=75)"]


def test_curves_and_errors_of_one_order(worked):
    tables = tables_of(worked, "poor")
    assert tables["bands"]["mean"].gather([0, 4, 59, 60, 95]).to_list() == [0, 0.4, 0.5, 0.6, 1]
    assert tables["reached"].rows() == [(0.8, 0.8), (0.9, 0.9), (0.95, 0.95), (0.99, 0.95)]
    errors = tables["errors"].select("recall_target", "target_met", "percent", "records", "level")
    assert (0.8, False, 30, 3, "run 10") in errors.rows()
    assert (0.8, True, 100, 20, "run 75") in errors.rows()


def test_many_rounds_are_joined_without_losing_a_change_of_model(simulated):
    with open_reading(simulated) as store:
        views = Views(read_results(store, (), (), ()))
    trace = views.study.traces.row(0, named=True)
    assert views.of_trace(trace)["rounds"].height == trace["n_rounds"]
    rounds = [{"n_seen": n, "model": "sgd" if n == 205 else "svm"} for n in range(400)]
    drawn = views.of_trace(trace | {"rounds": rounds})["rounds"]
    assert drawn.height == 102
    assert drawn.filter(model="sgd").select("round", "n_seen", "n_next").rows() == [(206, 205, 206)]
