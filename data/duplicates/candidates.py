"""The few pairs of records that are worth comparing, found in time linear in their number."""

from collections.abc import Iterator

import polars as pl
from rapidfuzz.distance import Indel

from .evidence import LEAST_SIMILARITY

# Records that share a key are sorted, and each is compared with this many after it.
_NEIGHBOURS = 6
_KEY_LETTERS = 20


def candidate_pairs(records: pl.DataFrame) -> set[tuple[int, int]]:
    """Pairs of rows of a `comparable` frame, the lower first."""
    records = records.with_row_index("row").with_columns(
        letters=pl.col("title").str.replace_all(" ", "", literal=True)
    )
    letters, year = pl.col("letters"), pl.col("year")
    author = pl.col("authors").str.extract(r"(\p{L}{2,})")
    volume, page = (pl.col(name).str.extract(r"([1-9]\d*)") for name in ("volume", "pages"))
    pairs = set()
    identifiers = map(pl.col, ("doi", "pmid", "openalex_id"))
    for key in (*identifiers, letters, pl.col("abstract").str.head(150), author + " " + page):
        pairs.update(_neighbours(records, key).select("a", "b").iter_rows())
    # Unrelated records share these keys too often, so their titles have to be alike as well.
    for key in (
        letters.str.head(_KEY_LETTERS),
        letters.str.tail(_KEY_LETTERS),
        volume + " " + page,
        author + " " + year,
    ):
        pairs.update(_with_alike_titles(_neighbours(records, key)))
    return pairs


def _neighbours(records: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
    order = ["key", "letters", "year", "volume", "pages", "authors"]
    keyed = records.select("row", *order[1:], key=key).filter(pl.col("key") != "")
    keyed = keyed.filter(pl.col("key").is_duplicated()).sort(*order, "row")
    rows, letters, keys = keyed["row"], keyed["letters"], keyed["key"]
    shifted = [
        pl.DataFrame(
            {"a": rows, "b": rows.shift(-step), "one": letters, "other": letters.shift(-step)}
        ).filter(keys == keys.shift(-step))
        for step in range(1, _NEIGHBOURS + 1 if keyed.height else 2)
    ]
    return pl.concat(shifted).with_columns(
        a=pl.min_horizontal("a", "b"), b=pl.max_horizontal("a", "b")
    )


def _with_alike_titles(pairs: pl.DataFrame) -> Iterator[tuple[int, int]]:
    similarity = Indel.normalized_similarity
    for a, b, one, other in pairs.iter_rows():
        if one in other or other in one or similarity(one, other, score_cutoff=LEAST_SIMILARITY):
            yield a, b
