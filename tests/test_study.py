"""The Python front door, with definitions made as a notebook makes them."""

import subprocess
import sys

import polars as pl
import pytest

import tarstop
from tarstop import InputError, Study, plugins
from tarstop.data.orders import order_table, read_orders
from tarstop.data.synthetic import synthetic_review
from tarstop.evaluate import replay
from tarstop.store import get_orders, merge

MODEL = """
from tarstop.rankings.corpus import tfidf
from tarstop.rankings.models import Model

REPEL = {}

class Centroid(Model):
    def score(self, task, params):
        features = task.corpus.features(tfidf)
        includes, excludes = (features[task.train[task.labels == y]].mean(axis=0) for y in (1, 0))
        return features[task.test] @ (includes - REPEL * excludes)
"""
RULE = """
from tarstop.stopping import Outcome, rule

@rule()
def after(history):
    return Outcome(history.n_seen >= {}, n=history.n_seen)
"""
QUICK = {"tune": False, "initial": 60, "repeats": 2, "jobs": 1}


@pytest.fixture(autouse=True)
def no_plugins_left(monkeypatch):
    for kind in plugins.registered:
        monkeypatch.setitem(plugins.registered, kind, {})


@pytest.fixture
def study(db):
    return Study(db)


def cell(source, name):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return scope[name]


def test_the_front_door_is_lazy_and_complete():
    script = "import sys, tarstop; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-Pc", script], text=True) == "False\n"
    assert all(callable(getattr(tarstop, name)) for name in dir(tarstop))


def test_frames_lists_and_names_are_all_reviews(study, small_review, small_csv):
    other = synthetic_review(200, 0.1, seed=2).records.select(
        Title="title", Abstract="abstract", included=pl.col("label") == 1
    )
    assert set(study.rank([small_csv, other], models="svm", **QUICK)["new"]) == {True}
    again = study.rank(small_review.records, name="small", models=["svm"], **QUICK)
    assert again.select("dataset", "new").rows() == [("small", False)] * 2
    assert study.add({"a": other.head(150), "b": other.tail(150)})["dataset"].to_list() == [
        "a",
        "b",
    ]
    assert study.rank("a", models="svm", **QUICK).height == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study, frame: study.rank([]), "empty"),
        (lambda study, frame: study.rank(3), "not int"),
        (lambda study, frame: study.rank([frame, frame], name="x"), "one frame"),
        (lambda study, frame: study.rank(frame, jobs=0), "`jobs` must"),
        (lambda study, frame: study.rank(frame, models=[len]), "subclass of Model"),
        (lambda study, frame: study.rank(frame.drop("label")), "`ReadOptions.label_columns`"),
        (lambda study, frame: study.stop(every=0), "`every` must"),
        (lambda study, frame: study.stop(len), "@rule"),
        (lambda study, frame: study.stop(), "`Study.rank`"),
    ],
)
def test_errors_speak_python(study, small_review, call, message):
    with pytest.raises(InputError, match=message) as error:
        call(study, small_review.records)
    assert "--" not in str(error.value)


def test_own_definitions_reach_several_workers(study, small_review, monkeypatch):
    monkeypatch.setattr(replay, "DECISIONS_PER_WORKER", 1)
    centroid, after = cell(MODEL.format(0.5), "Centroid"), cell(RULE.format(90), "after")
    study.rank(small_review, models=[centroid], **QUICK | {"jobs": 2})
    study.stop("HALF", after, jobs=2)
    assert study.sql("SELECT DISTINCT model FROM rounds").item() == "centroid"
    assert study.sql("SELECT DISTINCT n_stop FROM stops WHERE method = 'AFTER'").item() == 90
    assert not study.rank(small_review, models=[centroid], **QUICK)["new"].any()


def test_an_edited_model_is_ranked_again_and_kept_apart(study, small_review, tmp_path):
    for repel, is_new in ((0.5, True), (0.5, False), (2, True)):
        ranked = study.rank(small_review, models=cell(MODEL.format(repel), "Centroid"), **QUICK)
        assert ranked["new"].to_list() == [is_new] * 2
    study.stop("PERFECT")
    variants = study.sql("SELECT DISTINCT variant FROM stops")["variant"]
    assert len(variants) == study.evaluate(targets=[0.95]).height == 2
    order_table(get_orders(db=study.db)).write_csv(tmp_path / "orders.csv")
    assert {trace.protocol for _, trace in read_orders(tmp_path / "orders.csv")} == set(variants)
    study.remove(variants[0])
    assert study.traces()["variant"].to_list() == ["repke"] * 2


def test_an_edited_rule_leaves_no_old_result_on_any_trace(study, small_review, tmp_path):
    second, old = synthetic_review(200, 0.1, name="second"), Study(tmp_path / "old.duckdb")
    for each in (study, old):
        each.rank(small_review, second, protocol="random", repeats=1, jobs=1)
        each.stop(cell(RULE.format(90), "after"))
    assert study.stop(cell(RULE.format(90), "after"))["n_replayed"].item() == 0
    study.stop(cell(RULE.format(120), "after"), datasets="small")
    merge([old.db], db=study.db)
    assert study.sql("SELECT DISTINCT dataset, n_stop FROM stops").rows() == [("small", 120)]


def test_a_rule_cannot_pass_for_a_built_in_one(study):
    with pytest.raises(ValueError, match="built-in"):
        study.stop(cell(RULE.format(90).replace("after", "cmh"), "cmh"))


def test_a_failing_rule_costs_no_other_result(study, small_review):
    study.rank(small_review, protocol="random", repeats=1, jobs=1)
    with pytest.raises(RuntimeError, match=r"AFTER on trace .* ZeroDivisionError"):
        study.stop("HALF", cell(RULE.format("1 / 0"), "after"))
    assert study.sql("SELECT DISTINCT method FROM stops").item() == "HALF"


def test_commands_take_a_plugin_file_and_evaluate_without_it(tar, small_csv, tmp_path):
    (tmp_path / "mine.py").write_text(MODEL.format(0.5) + RULE.format(90))
    tar("rank", small_csv, "--plugin=mine.py", "--models=centroid", "--initial=60", "--repeats=1")
    tar("stop", "--plugin=mine.py", "--method=after")
    [row] = tar.json("evaluate", "--method=after", "--target=0.95")
    assert row["effort"] == pytest.approx(90 / 300)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("x = 1", "defines no"), ("\n1 / 0", "line 2: ZeroDivisionError"), ("def", "SyntaxError")],
)
def test_a_bad_plugin_file_names_the_cause(tmp_path, source, cause):
    (tmp_path / "bad.py").write_text(source)
    with pytest.raises(InputError, match=cause):
        plugins.load_plugin(tmp_path / "bad.py")
