"""The options that say how to read a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from .options import CommandWithGroups, OptionGroup

if TYPE_CHECKING:
    from ..data.readers import ReadOptions

Text = str | None
Texts = list[str] | None
Files = list[Path] | None


@dataclass
class ColumnOptions(OptionGroup):
    """The options that any file of records may need."""

    id_column: Annotated[Text, Option(help="Column of record identifiers.")] = None
    title_column: Annotated[Text, Option(help="Column of titles.")] = None
    abstract_column: Annotated[Text, Option(help="Column of abstracts.")] = None
    label_columns: Annotated[
        Texts, Option("--label-column", help="Column of decisions; repeat for each reviewer.")
    ] = None
    include_codes: Annotated[Texts, Option("--include-code", help="A value for include.")] = None
    exclude_codes: Annotated[Texts, Option("--exclude-code", help="A value for exclude.")] = None
    maybe_codes: Annotated[Texts, Option("--maybe-code", help="A value for maybe.")] = None
    unscreened_codes: Annotated[
        Texts, Option("--unscreened-code", help="A value for not screened.")
    ] = None
    encoding: Annotated[Text, Option(help="Encoding of a file that is not UTF-8.")] = None
    sheet: Annotated[Text, Option(help="Sheet of a workbook.")] = None
    holds: Annotated[
        Text, Option(help="FILE is a list of: includes, excludes, maybes or unscreened.")
    ] = None


@dataclass
class ReadingOptions(ColumnOptions):
    """With those for the order and the pool of a screening."""

    order: Annotated[
        Text, Option(help="Column of times or positions, or 'rows' if rows are in order.")
    ] = None
    ignored_columns: Annotated[Texts, Option("--ignore-column", help="A column to leave out.")] = (
        None
    )
    time_format: Annotated[Text, Option(help="Pattern of times, such as '%d/%m/%Y %H:%M'.")] = None
    log: Annotated[Path | None, Option(help="Rayyan's log, or Colandr's screenings.")] = None
    includes: Annotated[Files, Option(help="Another list: the includes.")] = None
    excludes: Annotated[Files, Option(help="Another list: the excludes.")] = None
    maybes: Annotated[Files, Option(help="Another list: the maybes.")] = None
    unscreened: Annotated[Files, Option(help="Unscreened records: a list, or a later search.")] = (
        None
    )


class ReadsFiles(CommandWithGroups):
    groups = (ReadingOptions,)


def reading(context: Context, group: type[ColumnOptions] = ReadingOptions) -> "ReadOptions":
    """How the running command, which takes the options of `group`, is to read its files."""
    from ..data.readers import ReadOptions

    return ReadOptions(**group.given(context).stated())
