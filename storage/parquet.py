"""Read and write Parquet. Each page has a checksum, which is verified when it is read."""

import io
import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import shapely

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
    import pyarrow.parquet as pq  # scoring a file may need no Parquet

    parquet = pq.ParquetFile(file, page_checksum_verification=True)
    names = parquet.schema_arrow.names
    for key in keys:
        if key not in names:
            raise ValueError(f"it has no column {key}")
    columns = [name for name in types or names if name in names]
    if filters:
        table = pq.read_table(
            file, columns=columns, filters=filters, page_checksum_verification=True
        )
    else:
        table = parquet.read(columns, use_threads=False)
    rows: pd.DataFrame = table.to_pandas(use_threads=False)
    return as_table(rows, types) if types else rows


def encode_parquet(rows: pd.DataFrame, **options: Any) -> bytes:
    return bytes(
        rows.to_parquet(index=False, compression="zstd", write_page_checksum=True, **options)
    )


def write_parquet(path: Path, rows: pd.DataFrame) -> None:
    with replacing(path) as file:
        file.write(encode_parquet(rows))


def write_points(file: BinaryIO, chunks: Iterable[pd.DataFrame]) -> int:
    """Write GeoParquet with a point at each row's coordinates, and return the number of rows."""
    import pyarrow.parquet as pq  # scoring a file may need no Parquet

    count, writer = 0, None
    with ExitStack() as stack:
        for rows in chunks:
            points = shapely.to_wkb(shapely.points(*schema.coordinates(rows)))
            table = pa.Table.from_pandas(rows, preserve_index=False)
            table = table.append_column("geometry", pa.array(points, pa.binary()))
            if writer is None:
                described = table.schema.with_metadata(
                    table.schema.metadata | {b"geo": _geo_metadata()}
                )
                writer = stack.enter_context(
                    pq.ParquetWriter(file, described, compression="zstd", write_page_checksum=True)
                )
            writer.write_table(table, _ROWS_PER_GROUP)
            count += len(rows)
    return count


@cache
def _geo_metadata() -> str:
    from pyproj import CRS  # only writers need it

    points = {"encoding": "WKB", "geometry_types": ["Point"], "crs": CRS(4326).to_json_dict()}
    return json.dumps(
        {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": points}}
    )
