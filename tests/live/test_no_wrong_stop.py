"""A screening that may not stop gives no STOP, however its sheet was kept."""

import json
from datetime import datetime, timedelta

import polars as pl
import pytest
from sheets import HAZARDS, answers, kept_as, tally

from tarstop.data.errors import InputError
from tarstop.data.readers import ReadOptions
from tarstop.evaluate.live import EXCLUDE, INCLUDE, UNRESOLVED, check, check_history
from tarstop.stopping import verdict


@pytest.mark.parametrize("seed", range(len(HAZARDS)), ids=[each.__name__ for each in HAZARDS])
def test_each_hazard_among_other_habits(tmp_path, seed):
    sheet, forms, draw = kept_as(seed, may_stop=False, hazards=[HAZARDS[seed]])
    assert "stop" not in answers(sheet, draw, tmp_path).values(), forms


@pytest.mark.parametrize("seed", [*range(1000, 1030), 100244, 100324])
def test_random_combinations(tmp_path, seed):
    sheet, forms, draw = kept_as(seed, may_stop=False)
    assert "stop" not in answers(sheet, draw, tmp_path).values(), forms


def test_right_stops_still_come_out(tmp_path):
    counts = tally(range(20), True, tmp_path)
    assert counts["also the number screened", "stop"] >= 17
    assert counts["nothing", "stop"] == 0


@pytest.fixture
def may_stop(ranked):
    return ranked + "0" * 700 + "." * 200


def test_tick_boxes_need_the_number_screened(export, may_stop):
    path = export(may_stop[:-1].replace(".", "0") + ".", order=None)
    with pytest.raises(InputError, match="--screened"):
        check(path, total=1000, order="rows")
    result = check(path, total=1000, order="rows", screened=800)
    assert (result.verdict, result.n_screened) == ("stop", 800)
    assert not check(path, total=1000, order="rows", screened=300)


def test_a_tools_full_export_needs_no_options(export, may_stop):
    frame = pl.read_csv(export(may_stop)).sort("decision")
    assert check(frame.rename({"decision": "asreview_label", "screened_at": "asreview_time"})).stop
    seen = pl.Series([int(label != ".") for label in may_stop])
    buscar = pl.DataFrame({"relevant": [int(label == "1") for label in may_stop], "seen": seen})
    assert check(buscar).stop
    with pytest.raises(InputError, match="--total"):
        check(buscar.with_row_index("id"))


@pytest.mark.parametrize(("n_bulk", "said"), [(0, "stop"), (400, "continue")])
@pytest.mark.parametrize("pattern", ["%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M"])
def test_rayyans_export_and_log(tmp_path, may_stop, pattern, n_bulk, said):
    start, votes = datetime(2025, 3, 3), [1 if label == "1" else -1 for label in may_stop[:800]]
    times = [start + timedelta(seconds=41 * min(n, 800 - n_bulk)) for n in range(800)]
    log = {"article_id": range(800), "created_at": [t.strftime(pattern) for t in times]}
    log |= {"user_id": 5, "key": "included", "value": votes}
    pl.DataFrame(log).write_csv(path := tmp_path / "log.csv")
    articles = pl.DataFrame({"key": [f"rayyan-{n}" for n in range(1000)], "title": "t"})
    assert check(articles, options=ReadOptions(log=path)).verdict == said


def test_a_later_search_makes_a_stop_be_earned_again(export, may_stop, tmp_path):
    (later := tmp_path / "later.ris").write_text("TY  - JOUR\nTI  - Owls\nER  -\n")
    path = export(may_stop)
    assert "pool that was fixed" in check(path, total=1000).methods
    result = check(path, options=ReadOptions(unscreened=[later]), total=1001)
    assert (result.verdict, result.n_total, result.run_of_excludes) == ("continue", 1001, 0)
    assert not check(path, total=1000, added_after=790)
    assert "after 150 had been" in check(path, total=1000, added_after=150).methods
    with pytest.raises(InputError, match="--added-after"):
        check(path, total=1010)
    assert check(path, total=1010, added_after=0).stop


def test_outstanding_votes_are_said_first(export):
    votes = {"a": [1] * 9 + [0] * 91, "b": [1] * 9 + [None] * 91}
    path = export("0" * 100, decision=None, **votes)
    result = check(path, options=ReadOptions(label_columns=["a", "b"]), total=100)
    assert result.text.startswith("CONTINUE: 91 records still need a decision.")
    assert result.recall_lower is None


def test_a_witnessed_history_is_judged_as_a_list_of_labels_is(ranked):
    labels = [int(label) for label in ranked + "0" * 700]
    marks = [INCLUDE if label else EXCLUDE for label in labels]
    result = check_history(marks, 1000, n_priors=3, added_after=120)
    assert result.p_value == verdict(labels, 1000, added_after=120).p_value
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n_priors"] == 3
    assert not check_history([*marks, UNRESOLVED, UNRESOLVED], 1000)
    assert check_history(marks, 800).text.startswith("FINISHED")
