"""A table of text cells, as a file had them, and the rows in it that are bad."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import infer_dtype

from firesift.core.errors import InputError

MAX_BAD_ROWS = 250_000
COORDINATES = {
    **dict.fromkeys(("lat", "@lat", "::lat", "y"), "latitude"),
    **dict.fromkeys(("lon", "long", "lng", "@lon", "::lon", "x"), "longitude"),
}
# The start of a number in the thousands, and the headings of a national grid.
PROJECTED = r"\s*-?(\d{4}|\d{1,3}([ ,.]\d{3}){2})"
GRID_HEADING = r"(utm_?)?(easting|northing)s?(_m)?|utm_?[xyen]|[xy]_?utm|rechtswert|hochwert"
NOT_DEGREES = (
    "the coordinates are not in degrees. If they are projected, as in UTM or a national grid, "
    "convert them to latitude and longitude in WGS 84 (EPSG:4326)"
)
NOT_TEXT = "[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]"
# A time of day in UTC, or only its format, as a heading may say.
UTC_HEADING = r"(in|utc|gmt|z|zulu|iso-?(8601)?|unix|epoch|24h|[-/ymdhst])+(\+0+)?"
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
    # What the headings have in brackets, by the name of the column.
    column_units: dict[str, str] = field(default_factory=dict)
    # The headings of columns that the file declares to be text, as JSON can and CSV can't.
    declared_text: frozenset[str] = frozenset()

    def headings(self) -> list[str]:
        """The headings as the file spells them, with any units."""
        spelt = next(csv.reader([self.heading], delimiter=self.separator), [])
        return [heading.strip() for heading in spelt]

    def require_unit(self, column: str, known: str, advice: str) -> None:
        """Refuse a column whose heading has a unit that, as `plain_unit`, doesn't match `known`."""
        unit = self.column_units.get(column, "")
        if unit and not re.fullmatch(known, plain_unit(unit)):
            raise InputError(f"{self.name} has {column} in {excerpt(unit)}. {advice}")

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


def unit_of(heading: str) -> str:
    """What a heading has in brackets, such as `MW` in `FRP (MW)`."""
    brackets = re.search(r"[(\[](.*)", heading)
    return brackets[1].strip(")] ") if brackets else ""


def units_of(headings: Iterable[str]) -> dict[str, str]:
    return {column_name(heading): unit_of(heading) for heading in headings if unit_of(heading)}


def plain_unit(unit: str) -> str:
    """A unit in lower case, without spaces, brackets or punctuation: `kg m^-2` is `kgm-2`."""
    lower = unicodedata.normalize("NFKC", unit).lower().replace("−", "-")
    return re.sub(r"[\s()\[\]_.,;:^*·]", "", lower)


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
    quoted = ['"' + str(heading).replace('"', '""') + '"' for heading in table.columns]
    text = [heading for heading, column in table.items() if infer_dtype(column) == "string"]
    return TextTable(
        name,
        cells.set_axis(pd.RangeIndex(len(cells)) + before + 1),
        unit="record",
        heading=",".join(quoted),
        column_units=units_of(map(str, table.columns)),
        declared_text=frozenset(str(heading).strip() for heading in text),
    )
