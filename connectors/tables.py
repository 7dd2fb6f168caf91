"""Read delimited text, as people and spreadsheets save it, into a table of text cells."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firesift.core.errors import InputError

MAX_TABLE_BYTES = 256 * 2**20
COORDINATES = {
    **dict.fromkeys(("lat", "y"), "latitude"),
    **dict.fromkeys(("lon", "long", "lng", "x"), "longitude"),
}
_LINES_ABOVE_HEADER = 50
_ROWS_PER_BATCH = 20_000


class CutShortError(InputError):
    pass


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
        """As the file has it, with any unit."""
        return next((h for h in self.heading.split(self.separator) if column_name(h) == name), name)

    def reject(self, causes: pd.Series) -> None:
        """Record the rows that `causes` is indexed by as bad."""
        rows = self.cells.loc[causes.index].fillna("").itertuples(index=False, name=None)
        self.bad_rows += [
            BadRow(self.name, f"{self.unit} {number}", cause, self.separator.join(row))
            for (number, cause), row in zip(causes.items(), rows, strict=True)
        ]

    def require(self, good: pd.Series, cause: str) -> None:
        """Stop at the first row that is not `good`."""
        if not good.all():
            self.reject(pd.Series(cause, good.index[~good][:1]))
            raise InputError(f"{self.bad_rows[-1]}: {excerpt(self.bad_rows[-1].text)}")


def column_name(heading: str) -> str:
    """Spell `Acq Date` or `FRP (MW)` as `acq_date` or `frp`."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"[(\[].*", "", heading).strip(' \t\r\n"#\ufeff').lower())


def excerpt(text: str) -> str:
    return repr(" ".join(text[:400].split())[:100])


def table_of_records(name: str, records: pd.DataFrame) -> TextTable:
    cells = records.astype("str").rename(columns=lambda heading: column_name(str(heading)))
    return TextTable(name, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), unit="record")


def read_delimited(
    name: str, content: bytes, is_header: Callable[[list[str]], bool], expected: str
) -> TextTable:
    """Find the header and its separator, then read the rows below it.

    `expected` says what the file should have been, for the message where no header is found.
    """
    text = io.TextIOWrapper(
        io.BytesIO(content), json.detect_encoding(content), errors="replace", newline=""
    )
    above: list[str] = []
    for line in islice(text, _LINES_ABOVE_HEADER):
        above.append(line)
        for separator in ",;\t|":
            header = [column_name(cell) for cell in line[:10_000].split(separator)]
            if is_header(header):
                header = [
                    column_name(cell) for cell in next(csv.reader([line], delimiter=separator))
                ]
                return _Body(name, header, separator, above).read(text)
    start = "".join(above).strip()
    found = f"it begins with {excerpt(start)}" if start else "it is empty"
    raise InputError(f"{name} is not {expected}: {found}")


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(
                f"{path} is over {MAX_TABLE_BYTES // 2**20} MiB, the limit for such a table."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None


def read_table_file(path: Path, needed: set[str], other_names: Mapping[str, str] = {}) -> TextTable:
    """A user's own small table, without its empty rows."""

    def is_header(headings: list[str]) -> bool:
        return needed <= {other_names.get(heading, heading) for heading in headings}

    table = read_delimited(
        str(path),
        read_file(path),
        is_header,
        f"a table with the columns {', '.join(sorted(needed))}",
    )
    # Of two other names, such as `lat` and `y`, the one that is listed first counts.
    loose = {
        name: other for other, name in reversed([*other_names.items()]) if other in table.cells
    }
    cells = table.cells.rename(columns={o: n for n, o in loose.items() if n not in table.cells})
    table.cells = cells.loc[cells.map(str.strip).ne("").any(axis=1), ~cells.columns.duplicated()]
    return table


class _Body:
    """The rows below a header."""

    def __init__(self, name: str, header: list[str], separator: str, above: list[str]) -> None:
        self.table = TextTable(name, pd.DataFrame(), separator=separator, heading=above[-1])
        while not header[-1]:
            header.pop()
        self.header = header
        self.lines_above = len(above)
        self.last_line = above[-1]

    def read(self, text: Iterator[str]) -> TextTable:
        width = len(self.header)
        batches, numbers, rows = [], [], []
        final: tuple[int, list[str]] = (self.lines_above, self.header)
        for final in self._rows(text):
            number, row = final
            if len(row) == width or self._fit(number, row):
                numbers.append(number)
                rows.append(row)
                if len(rows) == _ROWS_PER_BATCH:
                    batches.append(_columns(rows, width))
                    rows = []
        cells = pa.concat_tables([*batches, _columns(rows, width)]).to_pandas()
        self.table.cells = cells.set_axis(self.header, axis=1).set_axis(np.array(numbers, np.int64))
        self._refuse_if_cut(*final)
        return self.table

    def _rows(self, text: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Rows with their line numbers. A stray quote spoils its own line, and no others."""
        taken: list[str] = []
        again: deque[str] = deque()

        def lines() -> Iterator[str]:
            while line := again.popleft() if again else next(text, ""):
                self.last_line = line
                taken.append(line)
                yield line

        number = self.lines_above + 1
        while True:
            try:
                for row in csv.reader(
                    lines(), delimiter=self.table.separator, skipinitialspace=True, strict=True
                ):
                    yield number, row
                    number += len(taken)
                    taken.clear()
                self.table.lines = number - 1
                return
            except csv.Error:
                yield number, [taken[0].rstrip("\r\n")]
                number += 1
                again.extendleft(reversed(taken[1:]))
                taken.clear()

    def _fit(self, number: int, row: list[str]) -> bool:
        """Drop a row's trailing empty cells, or else report it as bad unless it is blank."""
        width = len(self.header)
        if len(row) > width and not "".join(row[width:]).strip():
            del row[width:]
            return True
        if "".join(row).strip() and not row[0].startswith("#"):
            cause = f"it has {len(row)} cells where the header has {width}"
            text = self.table.separator.join(row)
            cause = "a quote is out of place" if len(row) == 1 and '"' in text else cause
            self.table.bad_rows.append(BadRow(self.table.name, f"line {number}", cause, text))
        return False

    def _refuse_if_cut(self, number: int, row: list[str]) -> None:
        if self.last_line.endswith(("\n", "\r")) or not "".join(row).strip():
            return
        earlier = self.table.cells.iloc[:-1, -1]
        lost_last_cell = not row[-1] and all(row[:-1]) and len(earlier) and earlier.ne("").all()
        if len(row) < len(self.header) or lost_last_cell:
            raise CutShortError(
                f"{self.table.name} is cut short: line {number} ends in the middle of a row. "
                "Download it again."
            )


def _columns(rows: list[list[str]], width: int) -> Any:
    lists = pa.array(rows, pa.list_(pa.large_string()))
    return pa.table({str(n): pc.list_element(lists, n) for n in range(width)})
