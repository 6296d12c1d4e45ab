"""The spellings of decisions."""

import re
import unicodedata

import polars as pl

from ..errors import InputError
from .options import ReadOptions
from .remarks import Remarks, listed, quote

Codes = dict[str, str | None]

# What these mean depends on the question that the column asks.
_ANSWERS = {"include": "1 true yes y", "exclude": "0 false no n"}
_WORDS = {
    "include": "include included inclusion incl inc in relevant eligible accept accepted",
    "exclude": "exclude excluded exclusion excl exc out irrelevant not_relevant "
    "ineligible not_eligible not_included reject rejected",
    "maybe": "maybe unsure uncertain unclear ?",
    "conflict": "conflict",
    None: "na n/a #n/a nan null none - unscreened not_screened unseen not_seen unlabelled "
    "unlabeled undecided pending",
}
ANSWERS: Codes = {code: decision for decision, codes in _ANSWERS.items() for code in codes.split()}
WORDS: Codes = {code: decision for decision, codes in _WORDS.items() for code in codes.split()}
USUAL = ANSWERS | WORDS
# Abstrackr's and Rayyan's, in which 0 is not an exclude.
SIGNED: Codes = {
    "1": "include", "-1": "exclude", "0": "maybe", "x": "conflict", "o": None, "deleted": None,
}  # fmt: skip

_WITH_REASON = re.compile(r"(?i)^(excluded?)\s*[-–—:,(]\s*\w[^?]*$")
_NEGATIVE = re.compile(r"exclu|irrelevan|ineligib|reject|not.?(relevan|eligib|includ)")
_POSITIVE = re.compile(r"(?<!not.)(?<!not)inclu")


def spelling(value: str) -> str:
    """`Not relevant.` is `not_relevant`, and `1.0`, `1,00`, `1E+00` and `'1` are `1`."""
    code = unicodedata.normalize("NFKC", value).casefold().replace("−", "-").strip().rstrip(".")
    if re.fullmatch(r"'?[+-]?\d{1,9}([.,]0*)?(e[+-]?0+)?", code):
        return str(int(float(code.lstrip("'").replace(",", "."))))
    return re.sub(r"\s+|(?<=\w)-", "_", code)


def codes_in(column: pl.Series) -> set[str]:
    return {_without_reason(value) for value in column.drop_nulls().unique()}


def is_usual(code: str) -> bool:
    return code in USUAL or code == "-1"


def holds_decisions(column: pl.Series) -> bool:
    """True also of a column in which nothing has been decided yet."""
    return not column.count() or any(map(is_usual, codes_in(column)))


def _without_reason(value: str) -> str:
    """`Exclude: wrong population` is `exclude`."""
    return spelling(_WITH_REASON.sub(r"\1", value))


def decode(
    column: pl.Series, options: ReadOptions, remarks: Remarks, fixed: Codes | None = None
) -> pl.Series:
    """Turn codes into decisions. `fixed` holds the codes of a tool that was recognised."""
    given: Codes = {
        spelling(code): decision
        for decision, codes in (
            ("include", options.include_codes),
            ("exclude", options.exclude_codes),
            ("maybe", options.maybe_codes),
            (None, options.unscreened_codes),
        )
        for code in codes
    }
    if given.pop("", None):
        raise InputError("a blank cannot be a decision. Fill in the blank cells.")
    values = {
        value: spelling(value) if spelling(value) in given else _without_reason(value)
        for value in column.drop_nulls().unique().sort()
    }
    unexplained, name = set(values.values()) - given.keys(), column.name.casefold()
    is_negative = _NEGATIVE.search(name) and not _POSITIVE.search(name)
    if fixed is None and is_negative and unexplained & ANSWERS.keys():
        raise InputError(
            f"a yes or 1 in the column {quote(column.name)} may mean exclude. Say which code is "
            "which, as in --exclude-code yes --include-code no."
        )
    if fixed is None and {"0", "-1"} <= unexplained:
        raise InputError(
            f"the column {quote(column.name)} holds both 0 and -1, which tools use differently. "
            "Add --unscreened-code=-1 if 0 means exclude, or --maybe-code 0 if -1 does."
        )
    usual = ANSWERS | (fixed or {"-1": "exclude"})
    codes = WORDS | {c: d for c, d in usual.items() if d is None or d not in given.values()} | given
    if unknown := [value for value, code in values.items() if code not in codes]:
        first = column.is_in(unknown).arg_true()[0] + 1
        raise InputError(
            f"the column {quote(column.name)} holds {listed(unknown, 5)}, first in record {first}. "
            "Say what each means with --include-code, --exclude-code, --maybe-code or "
            "--unscreened-code, or choose another column with --label-column."
        )
    meanings = {value: codes[code] for value, code in values.items()}
    legend = [f"{quote(value)} = {meaning or 'unscreened'}" for value, meaning in meanings.items()]
    if column.has_nulls():
        legend.append("blank = unscreened")
    remarks.notes.append(f"Decisions from {quote(column.name)}: {', '.join(legend)}.")
    return column.replace_strict(meanings, default=None, return_dtype=pl.String)


def flags(column: pl.Series) -> pl.Series:
    """A column of yes and no, in which blank is no."""
    codes = USUAL | dict.fromkeys(("x", "✓", "✔", "done", "seen", "screened"), "include")
    meanings = {value: codes.get(spelling(value), "") for value in column.drop_nulls().unique()}
    if odd := sorted(v for v, m in meanings.items() if m not in ("include", "exclude", None)):
        raise InputError(
            f"the column {quote(column.name)} holds {listed(odd, 5)}. "
            "Make it 1 or 0, or rename it so that it is ignored."
        )
    return column.is_in([v for v, m in meanings.items() if m == "include"]).fill_null(False)
