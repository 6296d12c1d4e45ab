import csv

import polars as pl
import pytest

from tarstop.data.readers import ReadOptions, read_records, read_review, read_table

COUNTS = ("records", "with_abstract", "included", "excluded", "maybe", "conflict", "unscreened")


@pytest.mark.parametrize(("folder", "n_files"), [("exports", 40), ("cases", 16)])
def test_every_file_gives_its_expected_counts(shared, folder, n_files):
    with (shared / folder / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == n_files
    for row in rows:
        records = read_records(shared / folder / row["file"])
        summary = records.summary()
        expected = {name: int(row[name]) for name in COUNTS if row.get(name)}
        assert {name: summary[f"n_{name}"] for name in expected} == expected, row["file"]
        assert summary["n_priors"] == int(row.get("priors_marked") or 0) or folder == "cases"
        assert records.has_decisions == bool(row["included"]), row["file"]
        assert records.frame["record_id"].is_unique().all()
        if (
            row.get("carries_order", "").startswith(("yes", "no,"))
            or row.get("carries_order") == "no"
        ):
            assert bool(records.order.source) == row["carries_order"].startswith("yes"), row["file"]


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("header_before_each_record.ris", ["Salt marsh trial 1", "Salt marsh trial 2"]),
        ("bom_first_record.ris", ["Café owls of Málaga", "Barn owls of Kent"]),
        ("medline_named_txt.txt", ["Sleep in shift workers.", "A letter on naps."]),
        ("inline_markup.xml", ["Diet of Lutra lutra in winter", "River mammals"]),
        ("endnote_tagged_named_ris.ris", ["β-diversity of beetles", "Ant trails"]),
        ("stray_tag_between_records.ris", ["Reed beds and bitterns", "Dune slacks and toads"]),
    ],
)
def test_titles(shared, name, titles):
    assert read_records(shared / "cases" / name).frame["title"].to_list() == titles


def test_what_the_cases_must_say(shared):
    def read(name):
        return read_records(shared / "cases" / name)

    assert "line 6" in read("no_final_er.ris").warnings[0]
    assert read("duplicate_include.csv").duplicates == [["1", "2"]]
    assert read("inline_markup.xml").frame["abstract"][0].endswith("by month. Eels led.")


def test_rayyans_log_orders_its_export_by_first_votes(shared):
    log = shared / "exports/rayyan_two_reviewers_log.csv"
    records = read_records(shared / "exports/rayyan_two_reviewers.ris", ReadOptions(log=log))
    ordered = records.frame.drop_nulls(["position", "decision"]).sort("position")["record_id"]
    assert [int(name[-2:]) for name in ordered] == [40, 42, 38, 39, 37, 43, 31, 41, 44, 33, 32, 34]
    assert not records.warnings


def test_a_project_and_its_export_agree_on_the_order(shared):
    project, export = (
        read_records(shared / "exports" / name).frame.drop_nulls("decision").sort("position")
        for name in ("asreview2_project.asreview", "asreview3_export.xlsx")
    )
    assert project.select("record_id", "decision").equals(export.select("record_id", "decision"))


def test_reviews_use_the_screening_label(shared):
    path = shared / "data/reviews/Cohen_2006_Antihistamines.parquet"
    review, stored = read_review(path), pl.read_parquet(path)
    assert (review.name, review.n_included) == ("Cohen_2006_Antihistamines", 92)
    assert review.records["record_id"].equals(stored["record_id"])


def test_kinds_of_file_that_teams_really_keep(shared):
    with (shared / "cases/files/expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["records"]]
    assert len(rows) == 13
    for row in rows:
        words, options = row["options"].split(), {}
        for option, value in zip(words[::2], words[1::2], strict=True):
            name = option.removeprefix("--").replace("-", "_")
            if hasattr(ReadOptions, name):
                options[name] = value
            else:
                options.setdefault(f"{name}s", []).append(value)
        path = shared / "cases/files" / row["file"]
        summary = read_records(path, ReadOptions(**options)).summary()
        expected = {name: int(row[name]) for name in COUNTS if row.get(name)}
        assert {name: summary[f"n_{name}"] for name in expected} == expected, row["file"]
    assert read_records(shared / "cases/files/asreview1_blank_rows.asreview").n_listed == 603


def test_every_real_review_comes_back_whole_from_csv(shared, tmp_path):
    for path in (shared / "data/reviews").iterdir():
        review = pl.read_parquet(path, columns=["title", "abstract", "label"])
        review.write_csv(tmp_path / "review.csv")
        labels = read_table(tmp_path / "review.csv")["label"]
        assert labels.cast(pl.Int64).equals(review["label"].cast(pl.Int64)), path.name
