"""Text as numbered words, without English stop words."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]|[\w--[{_UNSPACED}]]{{2,}}"


class Tokens(NamedTuple):
    """Every word in reading order: the text that it is in, and its place in the vocabulary."""

    rows: NDArray[np.uint32]
    words: NDArray[np.int64]
    n_words: int


def tokenised(texts: pl.Series, letters: int | None = None) -> Tokens:
    """Words are cut to their first `letters`, if given."""
    word = pl.col("word")
    cells = (
        pl.LazyFrame({"word": texts})
        .with_row_index("row")
        .with_columns(word.str.to_lowercase().str.extract_all(_WORD))
        .explode("word")
        .filter(~word.is_in(stop_words()))
        .with_columns(word.str.slice(0, letters))
        .collect()
    )
    vocabulary = cells["word"].unique().sort()
    words = cells["word"].cast(pl.Enum(vocabulary)).to_physical().to_numpy().astype(np.int64)
    return Tokens(cells["row"].to_numpy(), words, len(vocabulary))


def stop_words() -> list[str]:
    # Imported late, since a live project that has its features cached never needs it.
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return list(ENGLISH_STOP_WORDS)
