import pytest


def test_identifiers_are_kept_and_made_unique(read):
    records = read("record_id,title\n007,a\n8.0,b\n007,c\n,d\n")
    assert records.frame["record_id"].to_list() == ["007", "8", "007 row 3", "row 4"]
    assert "2 records lack an identifier or repeat one" in records.warnings[0]


@pytest.mark.parametrize("footer", ["Exported on Monday", "```", "Total,,1"])
def test_a_footer_is_no_record(read, footer):
    records = read(f"id,title,label\n1,a,1\n2,b,0\n{footer}\n")
    assert (records.frame.height, records.is_whole_pool) == (2, False)
    assert "Skipped" in records.notes[0]


def test_a_bare_identifier_is_a_record_but_not_the_rest_of_the_pool(read):
    records = read("id,title,label\n1,a,1\n2,,\n")
    assert (records.frame.height, records.is_whole_pool) == (2, False)


@pytest.mark.parametrize(
    ("column", "n_unscreened", "is_whole"),
    [("label", 9, False), ("asreview_label", 9, True), ("asreview_label", 1, False)],
)
def test_only_a_tools_full_export_is_the_whole_pool(read, column, n_unscreened, is_whole):
    text = f"title,{column}\na,1\nb,0\n" + "c,\n" * n_unscreened
    assert read(text).is_whole_pool == is_whole


def test_duplicates(read):
    records = read(
        "title,doi,pmid\n"
        "Counts of otters on chalk streams,,\n"
        "COUNTS OF OTTERS ON CHALK-STREAMS.,10.5555/a,\n"
        "Otters on chalk streams,https://doi.org/10.5555/A,7\n"
        "Loutres,,7\n"
        "Editorial,,0\nEditorial,,0\n"
        "The same title on two papers,10.5555/b,\nThe same title on two papers,10.5555/c,\n"
    )
    assert records.duplicates == [["1", "2", "3", "4"]]
    assert records.summary()["n_records"] == 8


def test_identifiers_that_are_web_addresses(read):
    records = read(
        "id,title,pmid,openalex_id\n"
        "1,a,https://pubmed.ncbi.nlm.nih.gov/123/,https://openalex.org/W45\n"
        "https://openalex.org/W6,b,PMID: 7,\n"
        "3,c,PMC8,w9\n"
    )
    expected = [("123", "W45"), ("7", "W6"), (None, "W9")]
    assert records.frame.select("pmid", "openalex_id").rows() == expected


@pytest.mark.parametrize(
    ("text", "n_listed", "n_votes"),
    [
        ("id,title,label\n1,a,1\n2,b,0\n1,a,1\n2,c,0\n", 3, [None] * 4),
        ("title,reviewer,label\n{0},A,1\n{0},B,0\nb,A,0\n", 2, [2, 2, 1]),
        ("title,reviewer,label\n{0},A,1\n{0},A,1\nb,B,0\n", 3, [None] * 3),
    ],
)
def test_rows_of_one_record_count_once(read, text, n_listed, n_votes):
    records = read(text.format("Counts of otters on chalk streams"))
    assert (records.n_listed, records.frame["n_votes"].to_list()) == (n_listed, n_votes)
