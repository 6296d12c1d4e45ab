import json

import numpy as np
import pytest

from tarstop.data.errors import InputError
from tarstop.data.readers import ReadOptions, read_records
from tarstop.data.readers.remarks import Remarks
from tarstop.evaluate.live import Criterion, check
from tarstop.evaluate.live.rebuild import rebuild
from tarstop.stopping.so_far import INCLUDE, ScreeningSoFar


@pytest.mark.parametrize(
    ("name", "total", "verdict", "p_value", "said"),
    [
        ("sorted_with_time", None, "continue", 0.875637, "Excludes in a row: 4."),
        ("labelled_only", 320, "continue", 0.875637, "200 of 320"),
        ("alphabetical_order", None, "continue", 0.97561, "neither ranked nor random"),
        ("nearly_finished", None, "stop", 0, "even if every unscreened record"),
        ("many_maybes", None, "continue", 0.335052, "Unresolved records: 70"),
        ("duplicate_include", None, "continue", 1 / 3, "Distinct includes: 1 of 2"),
    ],
)
def test_verdicts(shared, name, total, verdict, p_value, said):
    result = check(shared / f"cases/{name}.csv", total=total)
    assert (result.verdict, result.p_value) == (verdict, pytest.approx(p_value, abs=1e-6))
    assert said in " ".join(result.text.split())


@pytest.mark.parametrize(
    ("name", "order", "cause"),
    [
        ("cases/sorted_no_time.csv", None, "sorted"),
        ("cases/sorted_no_time.csv", "rows", "sorted"),
        ("cases/labelled_only.csv", None, "--total"),
        ("exports/asreview1_export.csv", "rows", "sorted"),
        ("exports/asreview1_export.csv", "asreview_ranking", "only numbers"),
        ("exports/asreview1_export.ris", None, "sorted"),
        ("exports/asreview3_export.ris", None, "share one time"),
        ("exports/asreview3_export_labelled_only.csv", None, "--total"),
        ("exports/rayyan_articles.csv", None, "--log"),
        ("exports/rayyan_two_reviewers_log.csv", None, "--total"),
        ("exports/covidence.csv", None, "--holds"),
    ],
)
def test_refusals(shared, name, order, cause):
    with pytest.raises(InputError, match=cause):
        check(shared / name, options=ReadOptions(order=order))


def test_priors_are_left_out(shared):
    rebuilt = rebuild(read_records(shared / "cases/priors.csv"), Remarks(), total=12)
    assert (rebuilt.readings[0].n_total, rebuilt.readings[0].suspects.tolist()) == (10, [3, 6])


def test_the_guard_does_not_delay_ranked_screenings_with_random_starts(shared):
    paths, criterion = list((shared / "reference/oracles").glob("sequence_*.json")), Criterion()
    assert paths
    for path in paths:
        marks = INCLUDE * np.array(list(json.loads(path.read_text())["labels"]), np.int8)
        looks = np.arange(15, len(marks), 15)
        first = looks[criterion.guarded.p_values(ScreeningSoFar(marks, len(marks)), looks) < 0.05][
            0
        ]
        assert criterion.guarded.ground(ScreeningSoFar(marks[:first], len(marks)))
