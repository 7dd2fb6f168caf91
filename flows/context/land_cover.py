"""ESA WorldCover under each detection, and the word for what is burning there."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.services.deadlines import finished_by
from firesift.core import schema
from firesift.core.cells import DegreeGrid
from firesift.core.errors import ServiceError
from firesift.core.health import PROBE_LATITUDE, PROBE_LONGITUDE, Check, network_advice
from firesift.core.sensors import sensor_values
from firesift.core.settings import Settings
from firesift.features.land_cover import (
    SHARES,
    Cover,
    coarse_cover,
    cover_words,
    footprint_covers,
    footprint_points,
)
from firesift.features.sea import is_far_offshore, is_open_sea
from firesift.flows.context.partitions import PerDetectionSource, Sampled
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

# 1,024 pixels of the overview that is read. At about 100 kB, so many fit in GDAL's cache.
_BLOCK_DEGREES, _CACHED_BLOCKS = 1024 / 1500, 1300
_DETECTIONS_PER_JOB = 10_000
_JOB_AREAS = DegreeGrid(3)


class LandCover(PerDetectionSource):
    name = "land_cover"
    columns = {
        **dict.fromkeys(SHARES, "float64"),
        "cover_main": "str",
        "cover_status": "str",  # land, sea or no_tile
    }
    inputs = ()
    status_column = "cover_status"
    costs = ("land_cover_requests",)

    def is_final(
        self, workspace: Workspace, stored: pd.DataFrame, today: date
    ) -> NDArray[np.bool_]:
        # Land with no tile may be the work of a wrong address.
        return stored["cover_status"].isin(["land", "sea"]).to_numpy()

    def sample(self, workspace: Workspace, detections: pd.DataFrame, deadline: float) -> Sampled:
        def sample_some(some: pd.DataFrame) -> pd.DataFrame | ServiceError:
            try:
                return cover_under(workspace.settings, some)
            except ServiceError as error:
                return error

        jobs = []
        for _, area in detections.groupby(_JOB_AREAS.cells(*schema.coordinates(detections))):
            for start in range(0, len(area), _DETECTIONS_PER_JOB):
                jobs.append(partial(sample_some, area.iloc[start : start + _DETECTIONS_PER_JOB]))
        results = finished_by(deadline, jobs, workspace.settings.download_threads)
        parts = [each for each in results if isinstance(each, pd.DataFrame)]
        failures = [each for each in results if isinstance(each, ServiceError)]
        return Sampled(pd.concat(parts) if parts else pd.DataFrame(), failures)

    def estimate(self, selection: Selection) -> Counter[str]:
        return self.raster_costs(selection, is_far_offshore, 3, _BLOCK_DEGREES, _CACHED_BLOCKS)

    def checks(self, settings: Settings) -> Iterator[Check]:
        yield Check("land cover", partial(_probe, settings), network_advice("worldcover_url"))


def with_land_cover(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `land_cover`: WorldCover's main cover where stored, else the coarse map's."""
    codes = coarse_cover(*schema.coordinates(rows))
    if "class" in rows:  # the coarse map gives coastal waters the cover of their shore
        codes[(rows["class"] == schema.CLASSES[schema.OFFSHORE]).to_numpy()] = Cover.WATER
    words = pd.Series(cover_words(codes), rows.index)
    source = LandCover()
    if len(rows) and source.table(workspace).exists():
        stored = rows if "cover_main" in rows else source.look_up(workspace, rows)
        words = stored["cover_main"].astype(words.dtype).fillna(words)
    return rows.assign(land_cover=words)


def cover_under(settings: Settings, detections: pd.DataFrame) -> pd.DataFrame:
    from firesift.connectors.services.worldcover import cover_codes  # GDAL is slow to load

    longitude, latitude = schema.coordinates(detections)
    satellites = detections.assign(satellite=detections["id"].str.partition("-")[0])
    width_km = sensor_values(satellites, "pixel_km")
    east, north = footprint_points(longitude, latitude, width_km)
    codes = np.zeros(east.shape, np.uint8)
    ashore = ~is_far_offshore(longitude, latitude)
    found = cover_codes(settings, east[ashore].ravel(), north[ashore].ravel())
    codes[ashore] = found.reshape(codes[ashore].shape)

    covers = footprint_covers(codes).set_axis(detections.index)
    is_sea = is_open_sea(longitude, latitude) & (covers["cover_main"] == "water")
    status = np.select([is_sea, codes.any(axis=1)], ["sea", "land"], "no_tile")
    covers.loc[status == "no_tile"] = np.nan
    return covers.assign(cover_status=status)


def _probe(settings: Settings) -> str:
    from firesift.connectors.services.probes import read_one_pixel
    from firesift.connectors.services.worldcover import tile_at

    read_one_pixel(tile_at(settings, PROBE_LONGITUDE, PROBE_LATITUDE))
    return "read WorldCover"
