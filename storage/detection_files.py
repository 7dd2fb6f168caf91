"""Read and write one file of detections, or of the rows that were superseded in it."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from firesift.core import schema
from firesift.core.errors import WorkspaceError
from firesift.storage import superseding
from firesift.storage.damage import set_aside
from firesift.storage.files import damaged, replacing
from firesift.storage.parquet import read_parquet, write_points
from firesift.storage.workspace import Workspace

# A file takes no further day once it holds this many. Most regions' months fit in one.
FULL_ROWS = 50_000
COLUMNS = tuple(schema.DTYPES)
_KEYS = ("id", "acquired_at", "latitude", "longitude", "satellite", "processing")


class DamagedDetectionsError(WorkspaceError):
    """A stored file of detections can't be read."""


def read_rows(path: Path, columns: Sequence[str] = COLUMNS, filters: object = None) -> pd.DataFrame:
    if not path.exists():
        return schema.no_detections()[list(columns)]
    try:
        return read_parquet(path, {name: schema.DTYPES[name] for name in columns}, _KEYS, filters)
    except (WorkspaceError, ValueError, KeyError, TypeError, OSError) as error:
        # Arrow reports a broken page as a bare OSError. Any other is the disk's or the network's.
        if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
            raise WorkspaceError(f"{path} can't be read: {error.strerror or error}") from None
        raise DamagedDetectionsError(
            f"{path} is damaged. Restore it from a backup, or run `firesift nightly` or "
            "`firesift backfill`, which set it aside and fetch its days again."
        ) from None


def row_count(path: Path) -> int:
    """It reads only the file's footer."""
    import pyarrow.parquet as pq  # scoring a file may need no Parquet

    try:
        with path.open("rb") as file:
            return int(pq.read_metadata(file).num_rows)
    except pa.ArrowException as error:
        raise damaged(path, error) from None


def write_rows(path: Path, rows: pd.DataFrame) -> None:
    with replacing(path) as file:
        write_points(file, [rows])


def superseded_path(workspace: Workspace, path: Path) -> Path:
    return workspace.root.joinpath("superseded", *path.parts[-2:])


def read_superseded(workspace: Workspace, path: Path) -> pd.DataFrame:
    """The rows that were superseded in a file. If they are damaged they are set aside."""
    try:
        return read_rows(superseded_path(workspace, path))
    except DamagedDetectionsError:
        set_aside(workspace, superseded_path(workspace, path), "it is no table of detections")
        return schema.no_detections()


def days_of(rows: pd.DataFrame) -> set[date]:
    return {schema.day_of(number) for number in np.unique(schema.days(rows))}


def distinct(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """One row for each id and processing, in order of latitude so that a box reads few groups."""
    rows = pd.concat([stored, fresh], ignore_index=True)
    rows = rows.assign(rank=superseding.ranks(rows), labelled=rows["type"].notna())
    rows = rows.sort_values("labelled", kind="stable").drop_duplicates(["id", "rank"], keep="last")
    rows = rows.sort_values(["latitude", "longitude", "acquired_at", "satellite", "rank"])
    return rows[list(COLUMNS)].reset_index(drop=True)
