"""Tables for other programs, written chunk by chunk."""

import json
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from firesift.core import schema
from firesift.core.errors import InputError
from firesift.storage.files import replacing

_GEOMETRY = {"encoding": "WKB", "geometry_types": ["Point"]}
_GEO = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": _GEOMETRY}}


def write_dataset(path: Path, chunks: Iterable[pd.DataFrame]) -> int:
    """GeoParquet or CSV, by the extension. Returns the number of rows."""
    writers = {".csv": write_csv, ".parquet": _write_geoparquet, ".geoparquet": _write_geoparquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"--out {path}: give a file name that ends in .parquet or .csv")
    with replacing(path) as file:
        return writers[path.suffix.lower()](file, chunks)


def write_csv(file: BinaryIO, chunks: Iterable[pd.DataFrame]) -> int:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def as_text(cells: pd.Series) -> pd.Series:
        number = cells.str.fullmatch(r"[+-]?[\d.,]*(e[+-]?\d+)?")
        return cells.mask(cells.str.match(r"\s*[=+\-@\t\r]") & ~number, "'" + cells)

    count = 0
    for position, rows in enumerate(chunks):
        safe = rows.apply(lambda cells: as_text(cells) if cells.dtype == "str" else cells)
        safe.columns = pd.Index(as_text(rows.columns.to_series()))
        safe.to_csv(file, index=False, header=position == 0, date_format="%Y-%m-%dT%H:%M:%SZ")
        count += len(rows)
    return count


def _write_geoparquet(file: BinaryIO, chunks: Iterable[pd.DataFrame]) -> int:
    count, writer = 0, None
    with ExitStack() as stack:
        for rows in chunks:
            points = shapely.to_wkb(shapely.points(*schema.coordinates(rows)))
            table = pa.Table.from_pandas(rows, preserve_index=False)
            table = table.append_column("geometry", pa.array(points, pa.binary()))
            if writer is None:
                described = table.schema.with_metadata(
                    table.schema.metadata | {b"geo": json.dumps(_GEO)}
                )
                writer = stack.enter_context(pq.ParquetWriter(file, described, compression="zstd"))
            writer.write_table(table)
            count += len(rows)
    return count


def write_table(path: Path | None, rows: pd.DataFrame, source: Path | None = None) -> None:
    """CSV, to standard output where there is no path, and never over its own `source`."""
    if path is None:
        write_csv(sys.stdout.buffer, [rows])
    elif source and path.exists() and path.samefile(source):
        raise InputError(f"--out {path} would overwrite the table that is being read.")
    else:
        with replacing(path) as file:
            write_csv(file, [rows])
