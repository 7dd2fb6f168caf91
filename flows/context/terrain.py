"""Elevation, slope and aspect at detections."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.services import elevation
from firesift.core import schema
from firesift.core.errors import ServiceError
from firesift.core.settings import Settings
from firesift.features.sea import is_open_sea
from firesift.features.terrain import terrain
from firesift.flows.context.partitions import Filled, Source
from firesift.storage.context import ContextStore
from firesift.storage.workspace import Workspace


def terrain_source(workspace: Workspace) -> Source:
    def is_final(stored: pd.DataFrame) -> NDArray[np.bool_]:
        # A tile that was lacking may since have been put in the folder, or be at another source.
        return stored["terrain_status"].isin(["land", "sea", "void"]).to_numpy()

    return Source("terrain", ContextStore(workspace).terrain, is_final, sample_terrain)


def terrain_tiles(settings: Settings) -> elevation.Tiles:
    if settings.terrain_source == "earth-engine":
        from firesift.connectors.services import earth_engine  # slow to load

        return earth_engine.terrain_tiles(settings)
    if settings.terrain_source == "stac":
        return elevation.public_tiles(settings)
    return elevation.folder_tiles(Path(settings.terrain_source).expanduser())


def sample_terrain(workspace: Workspace, rows: pd.DataFrame, deadline: float) -> Filled:
    """A detection whose tile failed to load gets no row, and so is tried again."""
    at_sea = is_open_sea(*schema.coordinates(rows))
    level = {"elevation": 0.0, "slope": 0.0, "terrain_status": "sea"}
    parts, failures = [pd.DataFrame(level, rows.index[at_sea])], list[ServiceError]()
    land = rows[~at_sea]

    def sample(members: NDArray[np.intp]) -> None:
        if time.time() > deadline:
            return
        longitude, latitude = schema.coordinates(land.iloc[members])
        try:
            found = elevation.heights(tiles, longitude, latitude)
        except ServiceError as error:
            return failures.append(error)
        values = terrain(found.cross, found.spacing, latitude)
        covered = found.source != ""
        status = np.select([~covered, np.isnan(values["elevation"])], ["no_tile", "void"], "land")
        part = pd.DataFrame(values, land.index[members])
        parts.append(
            part.assign(
                terrain_status=status,
                terrain_source=pd.Series(found.source, part.index).where(covered),
            )
        )

    try:
        tiles = terrain_tiles(workspace.settings)
    except ServiceError as error:
        return Filled(parts[0], [error])
    with ThreadPoolExecutor(workspace.settings.download_threads) as pool:
        list(pool.map(sample, elevation.degree_tiles(*schema.coordinates(land)).values()))
    return Filled(pd.concat(parts), failures)
