"""The small files that users write themselves, read whole."""

import io
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.delimited import IsHeader, read_blocks
from firesift.connectors.files.tables import BadRow, TextTable, check_bad_rows, check_file
from firesift.core.errors import InputError

_log = logging.getLogger(__name__)
MAX_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    check_file(path, MAX_BYTES)
    try:
        # With a sample of one byte, the first that fits wins. Letter statistics, the default,
        # take short files for Baltic or Urdu, even those in valid UTF-8.
        text = charset_normalizer.from_bytes(
            path.read_bytes(),
            steps=1,
            chunk_size=1,
            threshold=np.inf,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            preemptive_behaviour=False,
        ).best()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None
    if text is None:
        raise InputError(
            f"{path} is not text in an encoding that firesift reads. Save it as UTF-8."
        )
    if text.encoding == "cp1252":
        _log.warning("%s was read as Western European. If names look wrong, save it as UTF-8", path)
    return str(text)


def read_delimited(path: Path, is_header: IsHeader, expected: str) -> TextTable:
    text = read_text(path)
    # A typed file often lacks its last line end, which in a download would mean a cut.
    lines = io.StringIO(text if text.endswith(("\n", "\r")) else text + "\n", newline="")
    parts, bad_rows = [], list[BadRow]()
    for block in read_blocks(str(path), lines, is_header, expected):
        parts.append(block.cells)
        bad_rows += block.bad_rows
        check_bad_rows(len(bad_rows), next(iter(bad_rows), None))
    return replace(block, cells=pd.concat(parts), bad_rows=bad_rows)


def read_table_file(path: Path, needed: set[str], other_names: Mapping[str, str] = {}) -> TextTable:
    """A user's own small table, without its empty rows."""

    def is_header(headings: list[str]) -> bool:
        return needed <= {other_names.get(heading, heading) for heading in headings}

    expected = f"a table with the columns {', '.join(sorted(needed))}"
    table = read_delimited(path, is_header, expected)
    # Of two other names, such as `lat` and `y`, the one that is listed first counts.
    renames: dict[str, str] = {}
    for other, name in other_names.items():
        if other in table.cells and name not in table.cells and name not in renames.values():
            renames[other] = name
    named = table.cells.rename(columns=renames)
    has_content = named.map(str.strip).ne("").any(axis=1)
    table.cells = named.loc[has_content, ~named.columns.duplicated()]
    return table


def positions(table: TextTable) -> pd.DataFrame:
    """Each row's `longitude` and `latitude` in degrees, null where they can't be read."""
    east = cells.degrees(table.cells["longitude"], "ew")
    north = cells.degrees(table.cells["latitude"], "ns")
    return pd.DataFrame(
        {"longitude": east.where(east.abs() <= 180), "latitude": north.where(north.abs() <= 90)}
    )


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
