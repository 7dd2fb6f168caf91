"""Each detection's NDVI tile, from Sentinel-2."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime
from functools import partial
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid
from firesift.core.context import TILE_SNAP_METRES
from firesift.core.errors import ServiceError
from firesift.core.health import (
    EARTH_ENGINE_ADVICE,
    PROBE_LATITUDE,
    PROBE_LONGITUDE,
    Check,
    network_advice,
)
from firesift.core.region import Box
from firesift.core.settings import Settings
from firesift.flows.context.partitions import PerDetectionSource, Sampled, count_places
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace

# A scene from just before a detection can take this long to reach the catalogue.
_SETTLE_DAYS = 2
# Catalogues have also stalled for weeks.
_STALL_DAYS = 30
# A place is revisited about this often, so its detections within such a span share a scene.
_REVISIT_DAYS = 5
_SCENE_KM, _BLOCK_KM, _BANDS = 110, 10.24, 3
# One tile in five reaches into a second row of blocks.
_READS_PER_BLOCK = 1.2
_TILE_BYTES = 85_000
_PROBE_WEEK = datetime(2025, 8, 1, tzinfo=UTC), datetime(2025, 8, 8, tzinfo=UTC)


class Ndvi(PerDetectionSource):
    name = "ndvi"
    columns = {
        "ndvi_status": "str",  # ok, cloudy, no_data, no_scene or unreadable
        "ndvi_tile": "str",
        "ndvi_scene": "str",
        "ndvi_acquired_at": schema.DTYPES["acquired_at"],
        "ndvi_cloud_share": "float64",
        "ndvi_mean": "float64",
        "ndvi_flag": "str",
        "ndvi_source": "str",
    }
    inputs = ("ndvi_mean",)
    status_column = "ndvi_status"
    costs = ("ndvi_requests", "ndvi_tiles")

    def look_up(self, workspace: Workspace, detections: pd.DataFrame) -> pd.DataFrame:
        stored = super().look_up(workspace, detections)
        # Reprocessing can move a detection to before the scene that was chosen for it.
        is_later = stored["ndvi_acquired_at"] >= detections["acquired_at"]
        return stored[~is_later].reindex(stored.index)

    def is_due_again(
        self, workspace: Workspace, stored: pd.DataFrame, today: date
    ) -> NDArray[np.bool_]:
        is_due = super().is_due_again(workspace, stored, today)
        keep_days = workspace.settings.keep_tiles_days
        if keep_days:  # an older detection's tile may be gone on purpose
            is_due &= schema.days(stored) >= schema.day_number(today) - keep_days
        return is_due

    def is_final(
        self, workspace: Workspace, stored: pd.DataFrame, today: date
    ) -> NDArray[np.bool_]:
        status = stored["ndvi_status"]
        settles_on = schema.days(stored) + np.where(status == "no_scene", _STALL_DAYS, _SETTLE_DAYS)
        settled = stored["fetched_day"].fillna(0) >= np.minimum(
            settles_on, schema.day_number(today)
        )
        has_tile = TileStore(workspace).holds(stored["ndvi_tile"])
        # Another catalogue may have what this one lacked, and a missing file may come back.
        same_catalogue = stored["ndvi_source"] == _catalogue_name(workspace.settings)
        none_exists = same_catalogue & (status != "unreadable")
        return np.asarray(settled & np.where(status == "ok", has_tile, none_exists), bool)

    def sample(self, workspace: Workspace, detections: pd.DataFrame, deadline: float) -> Sampled:
        from firesift.flows.context.ndvi_search import find_tiles  # GDAL is slow to load

        found = find_tiles(workspace, detections, deadline)
        rows = found.rows.assign(ndvi_source=_catalogue_name(workspace.settings))
        return Sampled(rows, found.failures)

    def partition_costs(self, detections: pd.DataFrame) -> Counter[str]:
        # Two each: a degree's search ends with an empty page, and a file has a size and a header.
        searches = 2 * len(np.unique(DegreeGrid(1).cells(*schema.coordinates(detections))))
        opens = 2 * count_places(detections, _SCENE_KM, _REVISIT_DAYS)
        reads = _READS_PER_BLOCK * count_places(detections, _BLOCK_KM, _REVISIT_DAYS)
        tiles = count_places(detections, TILE_SNAP_METRES / 1000, _REVISIT_DAYS)
        return Counter(
            ndvi_requests=searches + round(_BANDS * (opens + reads)),
            ndvi_tiles=tiles,
            disk_bytes=tiles * _TILE_BYTES,
        )

    def checks(self, settings: Settings) -> Iterator[Check]:
        if settings.ndvi_source == "stac":
            fix = network_advice("stac_url and stac_collection")
        else:
            fix = EARTH_ENGINE_ADVICE
        yield Check("Sentinel-2", partial(_probe, settings), fix)


def _catalogue_name(settings: Settings) -> str:
    if settings.ndvi_source == "stac":
        return f"{urlsplit(settings.stac_url).hostname}/{settings.stac_collection}"
    return settings.ndvi_source


def _probe(settings: Settings) -> str:
    from firesift.connectors.services.probes import read_one_pixel
    from firesift.flows.context.ndvi_search import catalogue

    box = Box(PROBE_LONGITUDE, PROBE_LATITUDE, PROBE_LONGITUDE + 0.01, PROBE_LATITUDE + 0.01)
    scenes = catalogue(settings)(box, *_PROBE_WEEK)
    if not scenes:
        raise ServiceError(
            "the catalogue lists no GeoTIFF scene for a place and week that have some"
        )
    read_one_pixel(scenes[0].bands["scl"])
    return f"found and read a scene by {settings.ndvi_source}"
