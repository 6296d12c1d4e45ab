import re
from collections import Counter
from html import unescape
from pathlib import Path

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from screeners import saved, saying, screen_until_stop

from tarstop.data.duplicates import read_searches
from tarstop.screening.project import Project

DECISIONS = st.lists(st.sampled_from(["include", "exclude", "maybe", None]), max_size=6)


def boxes(page):
    lines = " ".join(re.findall("<text[^>]*>(.*?)</text>", page.partition("PRISMA 2020 flow")[2]))
    found = re.findall(r"\s*(.*?) \(n\xa0=\xa0([\d,]+)\)", unescape(lines))
    return {label: int(count.replace(",", "")) for label, count in found}


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["Ana", "Ben"]), DECISIONS), max_size=5), st.booleans())
def test_the_numbers_add_up_in_every_state(start, inputs, steps, adds):
    project = start(screeners=2)
    for screener, decisions in steps:
        batch = project.next(size=6, screener=screener)
        project.record(saying(batch, *decisions[: batch.height]), screener=screener)
    if adds:
        project.add(inputs / "later.csv")
    flow, status, table = project.flow(), project.status(), project.export()
    n_unique = 500 if adds else 400
    assert flow.n_identified - flow.n_duplicates == table.height == n_unique
    assert flow.n_screened + flow.n_waiting + flow.n_not_screened == n_unique
    kinds = flow.n_included, flow.n_excluded, flow.n_maybe, flow.n_conflicts
    counts = Counter(table["decision"])
    assert kinds == tuple(counts[each] for each in ("include", "exclude", "maybe", "conflict"))
    assert sum(kinds) == flow.n_screened == status.n_screened + status.n_priors
    assert status.n_waiting == flow.n_waiting == Counter(table["status"])["waiting"]
    assert status.n_unresolved == flow.n_maybe + flow.n_conflicts
    parts = ("includes", "excludes", "maybes", "conflicts", "unscreened")
    assert sum(project.export(only=part).height for part in parts) == n_unique


def test_the_report_of_a_finished_screening(project, truth):
    status = screen_until_stop(project, truth)
    page = project.report().read_text("utf-8")
    assert boxes(page) == {
        "Records identified from searches": 400,
        "search.csv": 400,
        "Records removed before screening Duplicate records removed": 0,
        "Not screened by automation": 397 - status.n_screened,
        "Records screened": status.n_screened + 3,
        "Of these, decided beforehand": 3,
        "Records excluded": status.n_screened - status.n_included,
        "Reports sought for retrieval": status.n_included + 3,
    }
    assert "STOP" in page
    assert status.methods in unescape(page)
    assert "[State" not in status.methods
    assert not re.search(r'<script|(src|href)="(?!data:)|url\((?!#)', page)


def test_nothing_is_put_down_to_automation_before_a_stop(project):
    assert boxes(project.report().read_text("utf-8"))["Not screened so far"] == 397


def test_users_text_stays_text_in_the_report(records, tmp_path):
    search = saved(records[:30].drop("label"), tmp_path / "a&b $x.csv")
    project = Project.init(tmp_path / "r&d", search, question="<script>alert(1)</script> $name")
    page = project.report(tmp_path / "report.html").read_text("utf-8")
    assert "<script>" not in page
    assert all(text in page for text in ("&lt;script&gt;", "$name", "a&amp;b $x.csv", "r&amp;d"))


def test_includes_go_to_full_text_with_their_original_fields(records, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layout = (
        "TY  - CONF\nID  - {0}\nTI  - {1}\nAU  - Ruiz, A\nAU  - Oh, B\nSN  - 1234-{0}\n"
        'N1  - RAYYAN-INCLUSION: {{"Old"=>"Excluded"}}\nER  - \n'
    )
    rows = records[:10].select("record_id", "title").rows()
    Path("search.ris").write_text("".join(layout.format(*row) for row in rows), "utf-8")
    project = Project.init("p", "search.ris", ignore_decisions=True)
    batch = project.next("batch.ris")
    assert "RAYYAN" not in Path("batch.ris").read_text("utf-8")
    project.record(saying(batch, "include", "exclude", "include"))
    project.export("includes.ris", only="includes")
    text, included = Path("includes.ris").read_text("utf-8"), batch["record_id"][[0, 2]].to_list()
    assert re.findall(r"SN  - 1234-(\d+)", text) == included
    assert text.count("TY  - CONF") == text.count("AU  - Oh, B") == 2
    assert read_searches(["includes.ris"])["record_id"].to_list() == included


def test_what_was_merged_is_listed(project, inputs):
    project.add(inputs / "later.csv")
    merged = project.export(only="duplicates").filter(kind="merged")
    assert merged["record_id"].to_list() == [str(number) for number in range(381, 401)]
    assert merged["title"].equals(merged["other_title"])
    sources = project.export().filter(pl.col("record_id") == "400")["sources"]
    assert sources.item() == "search.csv; later.csv"
