"""Find each detection's NDVI tile: the latest clear view of its place from before it."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.connectors.services.elevation import degree_tiles
from firesift.connectors.services.rasters import CorruptRasterError, MissingRasterError
from firesift.connectors.services.sentinel2 import Catalogue, Scene, stac_scenes
from firesift.core import schema
from firesift.core.errors import ServiceError
from firesift.core.region import Box
from firesift.core.settings import Settings
from firesift.flows.context.ndvi_tiles import Square, Verdict, cut_tiles
from firesift.flows.context.partitions import Filled, Source
from firesift.storage.context import ContextStore
from firesift.storage.workspace import Workspace

LOOK_BACK = timedelta(days=14)
# A scene from just before a detection can take this long to reach the catalogue.
_SETTLE_DAYS = 2
# Catalogues have also stalled for weeks.
_STALL_DAYS = 30
# Tiles within a square of this size are read together: it is that of a block in the band files.
_GROUP_METRES = 10_240
_TILE_REACH_DEGREES = 0.025
# An outage fails every request, and there is no need to wait for them all.
_FAILURES_PER_PARTITION = 20


# Of the scenes tried, the last of these is what is recorded.
_STATUSES: list[object] = ["no_scene", "no_data", "cloudy", "unreadable", "ok"]


def ndvi_source(workspace: Workspace, today: date) -> Source:
    store = ContextStore(workspace)

    def is_final(stored: pd.DataFrame) -> NDArray[np.bool_]:
        status = stored["ndvi_status"]
        wait = np.where(status == "no_scene", _STALL_DAYS, _SETTLE_DAYS)
        settled = stored["fetched_day"] >= np.minimum(
            schema.days(stored) + wait, schema.day_number(today)
        )
        # Another catalogue may have what this one lacked, and a missing file may come back.
        lacking = (stored["ndvi_source"] == _source_name(workspace.settings)) & (
            status != "unreadable"
        )
        return np.asarray(
            settled & np.where(status == "ok", store.has_tiles(stored["ndvi_tile"]), lacking)
        )

    return Source("ndvi", store.ndvi, is_final, find_tiles)


def _source_name(settings: Settings) -> str:
    stac = f"{urlsplit(settings.stac_url).hostname}/{settings.stac_collection}"
    return stac if settings.ndvi_source == "stac" else settings.ndvi_source


def catalogue(settings: Settings) -> Catalogue:
    if settings.ndvi_source == "earth-engine":
        from firesift.connectors.services import earth_engine  # slow to load

        return partial(earth_engine.scenes, settings)
    return partial(stac_scenes, settings)


@dataclass
class _Seeker:
    """A detection, the scenes still to try for it (best last), and its verdict so far."""

    label: Hashable
    longitude: float
    latitude: float
    scenes: list[Scene] = field(default_factory=list)
    verdict: Verdict = field(default_factory=lambda: {"ndvi_status": "no_scene"})

    def square(self) -> Square:
        return Square.around(self.longitude, self.latitude, self.scenes[-1].epsg)

    def hear(self, verdict: Verdict) -> None:
        self.scenes.pop()
        if verdict["ndvi_status"] == "ok":
            self.scenes.clear()
        self.verdict = max(self.verdict, verdict, key=lambda v: _STATUSES.index(v["ndvi_status"]))


def _seekers(search: Catalogue, rows: pd.DataFrame) -> list[_Seeker]:
    longitude, latitude = schema.coordinates(rows)
    when = rows["acquired_at"]
    west, south = max(longitude.min() - 0.001, -180), max(latitude.min() - 0.001, -90)
    box = Box(west, south, min(longitude.max() + 0.001, 180), min(latitude.max() + 0.001, 90))
    ranked = defaultdict(list)
    for scene in search(box, when.min() - LOOK_BACK, when.max()):
        age = when - scene.acquired_at
        shows = ((age > timedelta(0)) & (age <= LOOK_BACK)).to_numpy()
        shows = shows & shapely.intersects_xy(scene.footprint, longitude, latitude)
        inner = scene.footprint.buffer(-_TILE_REACH_DEGREES)
        whole = shapely.intersects_xy(inner, longitude, latitude)
        # Granules and reprocessed copies of one pass differ in time by seconds.
        solar_day = (scene.acquired_at + timedelta(hours=west / 15)).date()
        for at in np.flatnonzero(shows).tolist():
            ranked[at].append(
                ((solar_day, whole[at], scene.baseline, scene.acquired_at, scene.id), scene)
            )
    return [
        _Seeker(label, x, y, [scene for _, scene in sorted(ranked[at], key=lambda pair: pair[0])])
        for at, (label, x, y) in enumerate(zip(rows.index, longitude, latitude, strict=True))
    ]


def _try_next_scene(store: ContextStore, seekers: list[tuple[Square, _Seeker]]) -> list[_Seeker]:
    squares = sorted({square for square, _ in seekers})
    try:
        verdicts = cut_tiles(store, seekers[0][1].scenes[-1], squares)
    except (MissingRasterError, CorruptRasterError):  # some older items point at such files
        verdicts = {square: {"ndvi_status": "unreadable"} for square in squares}
    for square, seeker in seekers:
        seeker.hear(verdicts[square])
    return [seeker for _, seeker in seekers]


def find_tiles(workspace: Workspace, rows: pd.DataFrame, deadline: float) -> Filled:
    """A detection whose search or scene failed gets no row, and never an older scene instead."""
    store, search = ContextStore(workspace), catalogue(workspace.settings)
    failures: list[ServiceError] = []
    verdicts: dict[Hashable, Verdict] = {}

    def attempt(job: Callable[[], list[_Seeker]]) -> list[_Seeker]:
        try:
            go_on = len(failures) < _FAILURES_PER_PARTITION and time.time() < deadline
            return job() if go_on else []
        except ServiceError as error:
            failures.append(error)
            return []

    cells = degree_tiles(*schema.coordinates(rows)).values()
    jobs = [partial(_seekers, search, rows.iloc[members]) for members in cells]
    with ThreadPoolExecutor(workspace.settings.download_threads) as pool:
        while jobs:
            groups = defaultdict(list)
            for seeker in (seeker for done in pool.map(attempt, jobs) for seeker in done):
                if seeker.scenes:
                    square = seeker.square()
                    place = square.epsg, square.east // _GROUP_METRES, square.north // _GROUP_METRES
                    groups[seeker.scenes[-1].id, place].append((square, seeker))
                else:
                    verdicts[seeker.label] = seeker.verdict
            jobs = [partial(_try_next_scene, store, groups[key]) for key in sorted(groups)]
    found = pd.DataFrame(list(verdicts.values()), list(verdicts))
    return Filled(found.assign(ndvi_source=_source_name(workspace.settings)), failures)
