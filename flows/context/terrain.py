"""Elevation, slope and aspect at detections."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.services.deadlines import finished_by
from firesift.core import context, schema
from firesift.core.errors import ServiceError
from firesift.core.health import (
    EARTH_ENGINE_ADVICE,
    PROBE_LATITUDE,
    PROBE_LONGITUDE,
    Check,
    network_advice,
)
from firesift.core.settings import Settings
from firesift.features.sea import is_open_sea
from firesift.features.terrain import terrain
from firesift.flows.context.partitions import PerDetectionSource, Sampled
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.connectors.services.elevation import Tiles

# 512 pixels of an arc second. At about 250 kB, so many fit in GDAL's cache.
_BLOCK_DEGREES, _CACHED_BLOCKS = 512 / 3600, 500


class Terrain(PerDetectionSource):
    name = "terrain"
    columns = {
        **dict.fromkeys(context.TERRAIN, "float64"),
        "terrain_status": "str",  # land, sea, void or no_tile
        "terrain_source": "str",
    }
    inputs = context.TERRAIN
    status_column = "terrain_status"
    costs = ("terrain_requests",)

    def is_final(
        self, workspace: Workspace, stored: pd.DataFrame, today: date
    ) -> NDArray[np.bool_]:
        # A tile that was lacking may since have been put in the folder, or be at another source.
        return stored["terrain_status"].isin(["land", "sea", "void"]).to_numpy()

    def sample(self, workspace: Workspace, detections: pd.DataFrame, deadline: float) -> Sampled:
        from firesift.connectors.services.elevation import degree_tiles  # GDAL is slow to load

        at_sea = is_open_sea(*schema.coordinates(detections))
        sea_level = {"elevation": 0.0, "slope": 0.0, "terrain_status": "sea"}
        sea_rows = pd.DataFrame(sea_level, detections.index[at_sea])
        on_land = detections[~at_sea]
        try:
            # Earth Engine signs in here.
            connected = finished_by(deadline, [partial(terrain_tiles, workspace.settings)])
        except ServiceError as error:
            return Sampled(sea_rows, [error])
        if not connected:
            return Sampled(sea_rows, [])

        def sample_tile(members: NDArray[np.intp]) -> pd.DataFrame | ServiceError:
            try:
                return _terrain_at(connected[0], on_land.iloc[members])
            except ServiceError as error:
                return error

        by_tile = degree_tiles(*schema.coordinates(on_land)).values()
        jobs = [partial(sample_tile, members) for members in by_tile]
        results = finished_by(deadline, jobs, workspace.settings.download_threads)
        parts = [each for each in results if isinstance(each, pd.DataFrame)]
        failures = [each for each in results if isinstance(each, ServiceError)]
        return Sampled(pd.concat([sea_rows, *parts]), failures)

    def estimate(self, selection: Selection) -> Counter[str]:
        if selection.workspace.settings.terrain_source not in ("stac", "earth-engine"):
            return super().estimate(selection)  # a folder takes no requests
        return self.raster_costs(selection, is_open_sea, 1, _BLOCK_DEGREES, _CACHED_BLOCKS)

    def checks(self, settings: Settings) -> Iterator[Check]:
        if settings.terrain_source == "stac":
            fix = network_advice("nasadem_url, planetary_token_url and glo30_url")
        elif settings.terrain_source == "earth-engine":
            fix = EARTH_ENGINE_ADVICE
        else:
            fix = "Check terrain_source, and the tiles in that folder."
        yield Check("terrain", partial(_probe, settings), fix)


def terrain_tiles(settings: Settings) -> "Tiles":
    from firesift.connectors.services import elevation

    if settings.terrain_source == "earth-engine":
        from firesift.connectors.services import earth_engine  # slow to load

        return earth_engine.terrain_tiles(settings)
    if settings.terrain_source == "stac":
        return elevation.public_tiles(settings)
    return elevation.folder_tiles(Path(settings.terrain_source).expanduser())


def _terrain_at(tiles: "Tiles", detections: pd.DataFrame) -> pd.DataFrame:
    from firesift.connectors.services.elevation import heights

    longitude, latitude = schema.coordinates(detections)
    found = heights(tiles, longitude, latitude)
    rows = pd.DataFrame(terrain(found.cross, found.spacing, latitude), detections.index)
    covered = found.source != ""
    return rows.assign(
        terrain_status=np.select([~covered, rows["elevation"].isna()], ["no_tile", "void"], "land"),
        terrain_source=pd.Series(found.source, rows.index).where(covered),
    )


def _probe(settings: Settings) -> str:
    from firesift.connectors.services.probes import read_one_pixel

    tiles = list(terrain_tiles(settings)(int(PROBE_LONGITUDE), int(PROBE_LATITUDE)))
    for _, source in tiles:
        read_one_pixel(source)
    if settings.terrain_source in ("stac", "earth-engine"):
        return f"read {' and '.join(name for name, _ in tiles)} by {settings.terrain_source}"
    return f"{settings.terrain_source} holds tiles"
