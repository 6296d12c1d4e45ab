from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path

LISTS = {"includes": "include", "excludes": "exclude", "maybes": "maybe", "unscreened": None}
ROW_ORDER = ("rows", "row", "file")


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say for itself. In a tagged file such as RIS, a tag is a column.

    - `label_columns`: the column of decisions, or one for each reviewer
    - `include_codes` and its kin: values of that column; they replace 1, 0, yes and no
    - `order`: a column of times or positions, or "rows" if the rows are in screening order
    - `ignored_columns`: columns to leave out, as if the file did not have them
    - `time_format`: a `strftime` pattern, for dates that can be read in two ways
    - `log`: Rayyan's `customizations_log.csv`, or Colandr's export of screenings
    - `holds`: the file is one list of a tool that exports its decisions as lists, and
      `includes`, `excludes`, `maybes` and `unscreened` are the files of the others
    - `unscreened` without `holds`: later searches, which the ranking has not seen
    """

    id_column: str | None = None
    title_column: str | None = None
    abstract_column: str | None = None
    label_columns: Sequence[str] = ()
    include_codes: Sequence[str] = ()
    exclude_codes: Sequence[str] = ()
    maybe_codes: Sequence[str] = ()
    unscreened_codes: Sequence[str] = ()
    order: str | None = None
    time_format: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    log: Path | None = None
    holds: str | None = None
    includes: Sequence[Path] = ()
    excludes: Sequence[Path] = ()
    maybes: Sequence[Path] = ()
    unscreened: Sequence[Path] = ()
    ignored_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        # A lone text is a sequence too, and would be taken letter by letter.
        for each in fields(self):
            if each.default == () and isinstance(value := getattr(self, each.name), str | PathLike):
                object.__setattr__(self, each.name, (value,))

    @property
    def named_columns(self) -> list[str]:
        named = (self.id_column, self.title_column, self.abstract_column, self.order)
        return [name for name in (*named, *self.label_columns) if name]
