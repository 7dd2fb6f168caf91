"""Tables for other programs, written chunk by chunk."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from firesift.core.errors import InputError
from firesift.storage.files import replacing
from firesift.storage.parquet import write_points


def write_dataset(path: Path, chunks: Iterable[pd.DataFrame]) -> int:
    """Write GeoParquet or CSV, by the path's extension, and return the number of rows."""
    writers = {".csv": write_csv, ".parquet": write_points, ".geoparquet": write_points}
    if path.suffix.lower() not in writers:
        raise InputError(f"--out {path}: give a file name that ends in .parquet or .csv")
    with replacing(path) as file:
        return writers[path.suffix.lower()](file, chunks)


def write_csv(file: BinaryIO, chunks: Iterable[pd.DataFrame]) -> int:
    """Write CSV, and return the number of rows.

    Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """
    count = 0
    for position, rows in enumerate(chunks):
        safe = rows.apply(_without_formulas)
        safe.columns = pd.Index(_without_formulas(rows.columns.to_series()))
        safe.to_csv(file, index=False, header=position == 0, date_format="%Y-%m-%dT%H:%M:%SZ")
        count += len(rows)
    return count


def _without_formulas(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind != "O":  # text, categories and mixed columns are all of this kind
        return cells
    text = cells.astype("str")
    number = text.str.fullmatch(r"[+-]?([\d.,]+([eE][+-]?\d+)?)?")
    return text.mask(text.str.match(r"\s*[=+\-@\t\r]") & ~number, "'" + text)


def write_table(path: Path | None, rows: pd.DataFrame, source: Path | None = None) -> None:
    """Write CSV to `path`, or to standard output without one. It never overwrites `source`."""
    if path is None:
        write_csv(sys.stdout.buffer, [rows])
    elif source and path.exists() and path.samefile(source):
        raise InputError(f"--out {path} would overwrite the table that is being read.")
    else:
        with replacing(path) as file:
            write_csv(file, [rows])
