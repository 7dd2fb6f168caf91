"""Clear errors for callers' rows, and for the tiles that they name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rasterio.errors import RasterioIOError

from firesift.core.errors import InputError, WorkspaceError
from firesift.storage.tile_store import TileStore


def require_columns(rows: pd.DataFrame, names: Iterable[str]) -> None:
    if lacking := [str(name) for name in names if name not in rows]:
        raise InputError(
            f"The rows have no column {', '.join(lacking)}. `load_dataset` gives those that its "
            "`columns` name."
        )


@contextmanager
def naming_damage(reference: object) -> Iterator[None]:
    """GDAL's own message names only a file in memory."""
    try:
        yield
    except (RasterioIOError, TypeError) as error:  # rasterio takes an empty file for a new one
        raise WorkspaceError(
            f"{reference} can't be read. Delete it, and `firesift backfill` fetches it again."
        ) from error


def pixels_of(store: TileStore, reference: object) -> NDArray[np.float32]:
    with naming_damage(reference):
        return store.pixels(reference)
