"""The report's tables: their columns, and how they are written as CSV and LaTeX.

The page gets these same declarations, and `page_tables.js` writes the same text from them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, Literal

import polars as pl

from ...data.writers.tables import for_spreadsheets
from ..metrics import WEIGHTING
from ..phrases import level
from .standing import MARKS

Kind = Literal["text", "name", "count", "share", "level", "decimal", "p_value"]

LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[*"},  # else they would follow a \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    "\n": " ",
}


@dataclass(frozen=True)
class Column:
    """`beside` names a standard deviation, or the two ends of a range, to show after the value.

    A `name` is text followed by the row's `marks`.
    """

    heading: str
    field: str
    kind: Kind = "share"
    beside: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """`in_csv` names fields that only the CSV file holds."""

    title: str
    columns: tuple[Column, ...]
    note: str = ""
    in_csv: tuple[str, ...] = ()


def _with_interval(heading: str, field: str) -> Column:
    return Column(f"{heading} (95% interval)", field, beside=(f"{field}_low", f"{field}_high"))


def _with_deviation(heading: str, field: str, kind: Kind = "share") -> Column:
    return Column(heading, field, kind, beside=(f"{field}_sd",))


_SETTING = Column("Setting", "name", "name")
_RELIABILITY = _with_interval("Reliability", "reliability")
_VERDICT = Column("Verdict", "verdict", "text")
_REVIEWS, _RUNS = Column("Reviews", "n_reviews", "count"), Column("Runs", "n_runs", "count")
_CAVEATS = ("n_in_sample", "n_fell_back", "partial")
_DEVIATIONS = "After ± stands the standard deviation of single runs."

TABLES = {
    "leading_rules": Table(
        "The leading rules",
        (
            _SETTING,
            _with_interval("Work saved", "work_saved"),
            _RELIABILITY,
            _VERDICT,
            _REVIEWS,
            _RUNS,
        ),
        f"{WEIGHTING} A rule's own sample counts as work.",
        ("setting", "recall_target", *_CAVEATS),
    ),
    "comparison": Table(
        "A paired comparison",
        (
            Column("Metric", "metric", "text"),
            Column("A", "a"),
            Column("B", "b"),
            Column("A minus B (95% interval)", "difference", beside=("low", "high")),
            Column("p", "p_value", "p_value"),
            _REVIEWS,
            Column("A higher in", "n_a_higher", "count"),
            Column("B higher in", "n_b_higher", "count"),
        ),
        f"{WEIGHTING} Effort includes a rule's own sample. The intervals of recall and target"
        " met allow for a rare large miss, and so err on the wide side. The p-values are not"
        " corrected for making several comparisons.",
        ("side_a", "side_b", "recall_target"),
    ),
    "pooled_rules": Table(
        "Each rule, with its settings pooled",
        (
            Column("Rule", "rule", "name"),
            Column("Target", "recall_target", "level"),
            Column("Target missed", "missed"),
            Column(
                "Recall (10th to 90th percentile)", "recall", beside=("recall_p10", "recall_p90")
            ),
            Column("Additional work", "additional_work"),
            Column("Settings", "n_settings", "count"),
            Column("Stops", "n_stops", "count"),
        ),
        f"{WEIGHTING} Percentiles are of single stops. Additional work leaves out a rule's own"
        " sample, and is negative for an early stop.",
        ("n_reviews", *_CAVEATS),
    ),
    "settings": Table(
        "Each setting",
        (
            _SETTING,
            _with_deviation("Effort", "effort"),
            _with_deviation("Recall", "recall"),
            _with_deviation("WSS", "wss"),
            _with_deviation("loss_er", "loss_er", "decimal"),
            _with_deviation("Recall error", "recall_error"),
            Column("Extra work", "extra_work"),
            _RELIABILITY,
            Column("Triggered", "triggered"),
        ),
        f"{WEIGHTING} {_DEVIATIONS} Effort, WSS, loss_er and extra work include a rule's own"
        " sample. loss_er follows CLEF's script: it divides by all includes, where Bron et al.'s"
        " printed formula has those found.",
        ("setting", "recall_target", "verdict", "n_reviews", "n_runs", *_CAVEATS),
    ),
    "protocols": Table(
        "Ranking quality by protocol",
        (
            Column("Protocol", "protocol", "text"),
            _with_interval("Effort at the optimal stop", "effort"),
            _with_deviation("WSS at the target", "wss_at_target"),
            Column("Last include at", "last_include"),
            Column("Average precision", "average_precision"),
            _REVIEWS,
            _RUNS,
        ),
        f"{WEIGHTING} {_DEVIATIONS}",
        ("recall_target", "effort_sd"),
    ),
    "simulations": Table(
        "Protocols, seeds and library versions",
        (
            Column("Protocol", "protocol", "text"),
            Column("Options", "options", "text"),
            Column("Seed", "seed", "text"),
            _RUNS,
            Column("Versions", "versions", "text"),
        ),
    ),
    "datasets": Table(
        "Datasets and their sources",
        (
            Column("Dataset", "dataset", "text"),
            Column("Records", "n_total", "count"),
            Column("Includes", "n_included", "count"),
            Column("Fingerprint", "fingerprint", "text"),
            Column("Source", "source", "text"),
        ),
    ),
    "rule_definitions": Table(
        "Rules and their sources",
        (
            Column("Rule", "method", "text"),
            Column("Definition", "summary", "text"),
            Column("Guarantee", "guarantee", "text"),
            Column("Source", "citation", "text"),
            Column("Version", "version", "text"),
            Column("Asked every", "every", "text"),
        ),
    ),
}


def csv_fields(table: Table) -> list[str]:
    shown = (field for column in table.columns for field in (column.field, *column.beside))
    return [*shown, *table.in_csv]


def fields_of(*names: str) -> list[str]:
    """What the rows of these tables of rules or settings must hold."""
    fields = (field for name in names for field in csv_fields(TABLES[name]))
    return ["marks", *dict.fromkeys(fields)]


def as_csv(table: Table, rows: pl.DataFrame, selection: str) -> str:
    """Numbers as they are, with shares from 0 to 1, and a column that says what was selected."""
    fields = rows.select(csv_fields(table)).with_columns(selection=pl.lit(selection))
    return for_spreadsheets(fields).write_csv()


def as_latex(table: Table, rows: pl.DataFrame, selection: str) -> str:
    """The cells as the page shows them, in a table that needs no package."""
    cells = [[_cell(column, row) for column in table.columns] for row in rows.iter_rows(named=True)]
    marks = "".join(rows["marks"]) if "marks" in rows.columns else ""
    explained = [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in marks]
    caption = " ".join([f"{table.title}: {selection}.", table.note, *explained]).strip()
    alignment = "".join("l" if column.kind in ("text", "name") else "r" for column in table.columns)
    heading, *body = (
        " & ".join(map(_escaped, row)) + r" \\"
        for row in [[column.heading for column in table.columns], *cells]
    )
    lines = [
        r"\begin{table}",
        rf"\caption{{{_escaped(caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        heading,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _cell(column: Column, row: Mapping[str, Any]) -> str:
    value, beside = row[column.field], [row[field] for field in column.beside]
    if value is None:
        return ""
    text = _formatted(value, column.kind)
    if column.kind == "name":
        return text + row["marks"]
    if not beside or None in beside:
        return text
    numbers = [_formatted(number, column.kind).removesuffix("%") for number in beside]
    return f"{text} ± {numbers[0]}" if len(numbers) == 1 else f"{text} ({' to '.join(numbers)})"


def _formatted(value: Any, kind: Kind) -> str:
    match kind:
        case "share":
            return f"{_fixed(100 * value, 1)}%"
        case "p_value" if value < 0.001:
            return "<0.001"
        case "decimal" | "p_value":
            return _fixed(value, 3)
        case "level":
            return level(value)
        case "count":
            return f"{value:,}"
    return str(value)


def _fixed(number: float, decimals: int) -> str:
    """Halves are rounded up, as the page's JavaScript does."""
    return str(Decimal(number + 0.0).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP))


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(LATEX_ESCAPES))
