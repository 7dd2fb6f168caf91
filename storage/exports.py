"""Tables for other programs, written chunk by chunk."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from firesift.core.errors import InputError
from firesift.storage.files import replacing, write_json
from firesift.storage.parquet import DECODING_ERRORS, write_points


def check_dataset_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet", ".geoparquet") or path.is_dir():
        raise InputError(f"--out {path}: give a file name that ends in .parquet or .csv")


def write_dataset(path: Path, chunks: Iterator[pd.DataFrame], columns: Sequence[str]) -> int:
    """Write GeoParquet or CSV, by the path's extension, and return the number of rows.

    Rows without a `geometry` are points. The first chunk's `attrs` say what they were made from.
    """
    first = next(chunks)
    everything = chain([first], chunks)
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            count = write_csv(file, (rows[list(columns)] for rows in everything))
            write_json(path.with_suffix(".lineage.json"), first.attrs["lineage"])
            return count
        if "geometry" not in first:
            return write_points(file, everything, columns)
        import geopandas as gpd  # points don't need it

        shapes = gpd.GeoDataFrame(first[[*columns, "geometry"]], crs=4326)
        shapes.attrs = first.attrs
        shapes.to_parquet(file, index=False, compression="zstd")
        return len(shapes)


def read_dataset(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path, page_checksum_verification=True)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except DECODING_ERRORS:
        raise InputError(
            f"{path} is no Parquet file, or is damaged. `firesift export --out NAME.parquet` "
            "writes a dataset."
        ) from None


def tiles_folder(dataset: Path) -> Path:
    """Where an export keeps its copy of the tiles."""
    return dataset.with_suffix(".tiles")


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
