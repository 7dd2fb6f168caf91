"""The small files that users write themselves, read whole."""

import io
import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.delimited import IsHeader, has_header, read_blocks
from firesift.connectors.files.spreadsheets import SPREADSHEETS, sheet_texts
from firesift.connectors.files.tables import (
    GRID_HEADING,
    NOT_DEGREES,
    PROJECTED,
    BadRow,
    TextTable,
    check_bad_rows,
    check_file,
    excerpt,
)
from firesift.core.errors import InputError
from firesift.core.text import DEFAULT_ENCODING, decoded

_log = logging.getLogger(__name__)
MAX_BYTES = 256 * 2**20


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> str:
    check_file(path, MAX_BYTES)
    try:
        return decoded(str(path), path.read_bytes(), encoding)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None


def table_text(path: Path, is_header: IsHeader, encoding: str) -> str:
    """The text of a file, or of the one sheet of a spreadsheet that has the header."""
    if path.suffix.lower() not in SPREADSHEETS:
        return read_text(path, encoding)
    check_file(path, MAX_BYTES)
    sheets = sheet_texts(path, str(path), is_header)
    if len(sheets) > 1:
        raise InputError(
            f"{path} has such a table on {len(sheets)} sheets ({', '.join(list(sheets)[:10])}). "
            "Save the one that you mean as a file of its own."
        )
    return next(iter(sheets.values()))


def parse_table(name: str, text: str, is_header: IsHeader, expected: str) -> TextTable:
    # A typed file often lacks its last line end, which in a download would mean a cut.
    lines = io.StringIO(text if text.endswith(("\n", "\r")) else text + "\n", newline="")
    parts, bad_rows = [], list[BadRow]()
    for block in read_blocks(name, lines, is_header, expected):
        parts.append(block.cells)
        bad_rows += block.bad_rows
        check_bad_rows(len(bad_rows), next(iter(bad_rows), None))
    return replace(block, cells=pd.concat(parts), bad_rows=bad_rows)


def read_table_file(
    path: Path, needed: set[str], encoding: str, other_names: Mapping[str, str] = {}
) -> TextTable:
    """A user's own small table, without its empty rows."""

    def is_header(headings: list[str]) -> bool:
        return needed <= {other_names.get(heading, heading) for heading in headings}

    expected = f"a table with the columns {', '.join(sorted(needed))}"
    text = table_text(path, is_header, encoding)
    if "latitude" in needed and not has_header(text, is_header) and has_header(text, _is_grid):
        raise InputError(f"{path}: {NOT_DEGREES}.")
    table = parse_table(str(path), text, is_header, expected)
    # Of two other names, such as `lat` and `y`, the one that is listed first counts.
    renames: dict[str, str] = {}
    for other, name in other_names.items():
        if other in table.cells and name not in table.cells and name not in renames.values():
            renames[other] = name
    named = table.cells.rename(columns=renames)
    table.column_units = {
        renames.get(name, name): unit for name, unit in table.column_units.items()
    }
    has_content = named.map(str.strip).ne("").any(axis=1)
    table.cells = named.loc[has_content, ~named.columns.duplicated()]
    return table


def _is_grid(headings: list[str]) -> bool:
    return any(re.fullmatch(GRID_HEADING, heading) for heading in headings)


def positions(table: TextTable) -> pd.DataFrame:
    """Each row's `longitude` and `latitude` in degrees, null where they can't be read."""
    east = cells.degrees(table.cells["longitude"], "ew", table.column_units.get("longitude", ""))
    north = cells.degrees(table.cells["latitude"], "ns", table.column_units.get("latitude", ""))
    places = pd.DataFrame(
        {"longitude": east.where(east.abs() <= 180), "latitude": north.where(north.abs() <= 90)}
    )
    large = table.cells["longitude"].str.match(PROJECTED)
    large |= table.cells["latitude"].str.match(PROJECTED)
    # A few such rows are slips, and are skipped. Among many, a row that looks right is the slip.
    if large.sum() > places.notna().all(axis=1).sum():
        row = table.cells[large].iloc[0]
        found = excerpt(f"{row['longitude']}, {row['latitude']}")
        raise InputError(f"{table.name}, line {row.name} has {found}: {NOT_DEGREES}.")
    return places


def usable(table: TextTable, good: pd.Series, cause: str) -> pd.Series:
    """Warn of the rows that are not `good`, and return `good`."""
    # Not an error: one slip in these files must not cost a night its alerts.
    table.reject(pd.Series(cause, good.index[~good], dtype="str"))
    if table.bad_rows:
        more = ""
        if len(table.bad_rows) > 1:
            more = f", and {len(table.bad_rows) - 1} more rows"
        _log.warning("skipped %s%s", table.bad_rows[0], more)
    return good
