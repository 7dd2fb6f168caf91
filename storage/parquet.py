"""Read and write Parquet. Each page has a checksum, which is verified when it is read."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from firesift.core import schema
from firesift.core.tables import as_table
from firesift.storage.files import damaged, replacing

# Small, since a read of one region decodes whole groups.
_ROWS_PER_GROUP = 10_000
DECODING_ERRORS = (pa.ArrowException, OSError, ValueError, KeyError, TypeError)


def read_parquet(
    path: Path,
    types: Mapping[str, Any] | None = None,
    keys: Iterable[str] = (),
    filters: Any = None,
) -> pd.DataFrame:
    """With `types`, exactly those columns. One that the file lacks is null, unless it is a key."""
    try:
        with path.open("rb") as file:
            return decode_parquet(file, types, keys, filters)
    except (FileNotFoundError, MemoryError):
        raise
    except DECODING_ERRORS:
        # Arrow raises `OSError` for bad bytes and for bad disks. From memory, it can only be bytes.
        content = io.BytesIO(path.read_bytes())
        try:
            decode_parquet(content, types, keys)
        except MemoryError:
            raise
        except DECODING_ERRORS as error:
            raise damaged(path, str(error).rpartition("'<Buffer>': ")[2]) from None
        raise


def decode_parquet(
    file: BinaryIO, types: Mapping[str, Any] | None, keys: Iterable[str], filters: Any = None
) -> pd.DataFrame:
    return as_rows(decode_arrow(file, types, keys, filters), types)


def decode_arrow(
    file: BinaryIO, types: Mapping[str, Any] | None, keys: Iterable[str], filters: Any = None
) -> pa.Table:
    import pyarrow.parquet as pq  # scoring a file may need no Parquet

    parquet = pq.ParquetFile(file, page_checksum_verification=True)
    names = parquet.schema_arrow.names
    for key in keys:
        if key not in names:
            raise ValueError(f"it has no column {key}")
    columns = [name for name in types or names if name in names]
    if filters:
        return pq.read_table(
            file, columns=columns, filters=filters, page_checksum_verification=True
        )
    return parquet.read(columns, use_threads=False)


def as_rows(table: pa.Table, types: Mapping[str, Any] | None) -> pd.DataFrame:
    rows: pd.DataFrame = table.to_pandas(use_threads=False)
    return as_table(rows, types) if types else rows


def encode_parquet(rows: pd.DataFrame, **options: Any) -> bytes:
    return bytes(
        rows.to_parquet(index=False, compression="zstd", write_page_checksum=True, **options)
    )


def write_parquet(path: Path, rows: pd.DataFrame) -> None:
    with replacing(path) as file:
        file.write(encode_parquet(rows))


def write_points(
    file: BinaryIO, chunks: Iterable[pd.DataFrame], columns: Sequence[str] | None = None
) -> int:
    """Write GeoParquet with a point at each row's coordinates, and return the number of rows.

    It keeps the `attrs` of the first chunk, and all columns unless some are named.
    """
    import pyarrow.parquet as pq  # scoring a file may need no Parquet

    count, writer = 0, None
    with ExitStack() as stack:
        for rows in chunks:
            chosen = rows if columns is None else rows[list(columns)]
            table = pa.Table.from_pandas(chosen, preserve_index=False)
            table = table.append_column("geometry", _points(rows))
            if writer is None:
                metadata = {b"geo": _geo_metadata()}
                if rows.attrs:
                    metadata[b"PANDAS_ATTRS"] = json.dumps(rows.attrs)
                writer = stack.enter_context(
                    pq.ParquetWriter(
                        file,
                        table.schema.with_metadata(table.schema.metadata | metadata),
                        compression="zstd",
                        write_page_checksum=True,
                    )
                )
            writer.write_table(table, _ROWS_PER_GROUP)
            count += len(rows)
    return count


def _points(rows: pd.DataFrame) -> pa.Array:
    """As well-known binary. Shapely takes longer to make it than Arrow does to write the table."""
    points = np.empty(len(rows), [("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8")])
    points["order"], points["kind"] = 1, 1
    points["x"], points["y"] = schema.coordinates(rows)
    kind, buffers = pa.binary(points.itemsize), [None, pa.py_buffer(points.view(np.uint8))]
    return pa.Array.from_buffers(kind, len(rows), buffers).cast(pa.binary())


@cache
def _geo_metadata() -> str:
    from pyproj import CRS  # only writers need it

    points = {"encoding": "WKB", "geometry_types": ["Point"], "crs": CRS(4326).to_json_dict()}
    return json.dumps(
        {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": points}}
    )
