"""A table of text cells, as a file had them, and the rows in it that are bad."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from firesift.core.errors import InputError

MAX_BAD_ROWS = 250_000
COORDINATES = {
    **dict.fromkeys(("lat", "y"), "latitude"),
    **dict.fromkeys(("lon", "long", "lng", "x"), "longitude"),
}
NOT_TEXT = "[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]"
_PADDING = ' \t\r\n"#\ufeff\u00a0\u200b'


class CutShortError(InputError):
    """A file ends in the middle of a row."""


class Bounds(NamedTuple):
    """The lowest and highest value that a column may hold, both included."""

    low: float
    high: float


@dataclass(frozen=True)
class BadRow:
    file: str
    place: str
    cause: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.cause}"


@dataclass
class TextTable:
    """Cells as text, indexed by their line or record number."""

    name: str
    cells: pd.DataFrame
    unit: str = "line"
    separator: str = ","
    heading: str = ""
    lines: int = 0
    bad_rows: list[BadRow] = field(default_factory=list)

    def heading_of(self, name: str) -> str:
        """A column's heading as the file spells it, with any unit."""
        for heading in self.heading.split(self.separator):
            if column_name(heading) == name:
                return heading
        return name

    def reject(self, causes: pd.Series) -> None:
        """Record the rows that `causes` is indexed by as bad."""
        rows = self.cells.loc[causes.index].fillna("").itertuples(index=False, name=None)
        self.bad_rows += [
            BadRow(self.name, f"{self.unit} {number}", cause, self.separator.join(row))
            for (number, cause), row in zip(causes.items(), rows, strict=True)
        ]

    def require(self, good: pd.Series, cause: str) -> None:
        """Raise an `InputError` for the first row that is not `good`."""
        if not good.all():
            self.reject(pd.Series(cause, good.index[~good][:1]))
            raise InputError(f"{self.bad_rows[-1]}: {excerpt(self.bad_rows[-1].text)}")


def check_file(path: Path, most_bytes: int, name: str = "", advice: str = "") -> None:
    """Refuse what is missing, too large or from Apple Numbers, before any of it is read."""
    name = name or str(path)
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror}") from None
    if size > most_bytes:
        raise InputError(f"{name} is over {most_bytes // 2**20:,} MiB, which is the limit.{advice}")
    if path.suffix.lower() == ".numbers":
        raise InputError(f"{name} is from Apple Numbers. Export it as CSV or for Excel.")


def check_bad_rows(count: int, first: BadRow | None) -> None:
    if count > MAX_BAD_ROWS:
        raise InputError(f"Over {MAX_BAD_ROWS:,} rows are bad, such as in {first}")


def column_name(heading: str) -> str:
    """Spell `Acq Date` or `FRP (MW)` as `acq_date` or `frp`."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"[(\[].*", "", heading).strip(_PADDING).lower())


def excerpt(text: str) -> str:
    """The start of a text, quoted and on one line, for a message."""
    start = " ".join(text[:400].split())[:100]
    if re.search(NOT_TEXT, start) or any(unicodedata.category(c) == "Cs" for c in start):
        return "bytes that are not text"
    return repr("".join(filter(str.isprintable, start)))


def table_of_records(name: str, records: pd.DataFrame | list[Any], before: int = 0) -> TextTable:
    try:
        table = pd.DataFrame(records, dtype=object) if isinstance(records, list) else records
        cells = table.astype("str").rename(columns=lambda heading: column_name(str(heading)))
    except UnicodeEncodeError:  # JSON can spell half of a character
        raise InputError(f"{name} holds broken text") from None
    return TextTable(name, cells.set_axis(pd.RangeIndex(len(cells)) + before + 1), unit="record")
