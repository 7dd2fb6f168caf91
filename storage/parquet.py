"""Parquet files in the workspace."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from firesift.core import schema
from firesift.storage.files import damaged, replacing

_ROWS_PER_GROUP = 50_000


def read_parquet(path: Path, columns: list[str] | None = None, filters: Any = None) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            return pd.read_parquet(file, columns=columns, filters=filters)
    except pa.ArrowException as error:
        raise damaged(path, error) from None


def write_points(path: Path, rows: pd.DataFrame) -> None:
    """Write GeoParquet, with a point at each row's coordinates."""
    import geopandas as gpd  # only writers need it

    points = gpd.GeoDataFrame(
        rows, geometry=gpd.points_from_xy(*schema.coordinates(rows)), crs=4326
    )
    with replacing(path) as file:
        points.to_parquet(file, index=False, compression="zstd", row_group_size=_ROWS_PER_GROUP)
