"""Find each detection's NDVI tile: the latest clear view of its place from before it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.services.deadlines import finished_by
from firesift.connectors.services.elevation import degree_tiles
from firesift.connectors.services.rasters import CorruptRasterError, MissingRasterError
from firesift.connectors.services.sentinel2 import Catalogue, Scene, stac_scenes
from firesift.core import schema
from firesift.core.errors import ServiceError
from firesift.core.region import Box
from firesift.core.settings import Settings
from firesift.flows.context.ndvi_tiles import NdviRow, Square, cut_tiles
from firesift.flows.context.partitions import Sampled
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace

LOOK_BACK = timedelta(days=14)
# Tiles within a square of this size are read together: it is that of a block in the band files.
_GROUP_METRES = 10_240
_TILE_REACH_DEGREES = 0.025
_SEARCH_MARGIN_DEGREES = 0.001
# An outage fails every request, and there is no need to wait for them all.
_FAILURES_PER_PARTITION = 20
# Of the scenes tried for a detection, the status that is latest in this list is recorded.
_STATUSES: list[object] = ["no_scene", "no_data", "cloudy", "unreadable", "ok"]


def catalogue(settings: Settings) -> Catalogue:
    if settings.ndvi_source == "earth-engine":
        from firesift.connectors.services import earth_engine  # slow to load

        return partial(earth_engine.scenes, settings)
    return partial(stac_scenes, settings)


@dataclass
class _TileRequest:
    """A detection, the scenes still to try for it (best last), and its best result so far."""

    index_label: Hashable
    longitude: float
    latitude: float
    scenes: list[Scene] = field(default_factory=list)
    result: NdviRow = field(default_factory=lambda: {"ndvi_status": "no_scene"})

    def square(self) -> Square:
        return Square.around(self.longitude, self.latitude, self.scenes[-1].epsg)

    def record_attempt(self, result: NdviRow) -> None:
        self.scenes.pop()
        if result["ndvi_status"] == "ok":
            self.scenes.clear()
        self.result = max(self.result, result, key=lambda row: _STATUSES.index(row["ndvi_status"]))


def _search(search: Catalogue, detections: pd.DataFrame) -> list[_TileRequest]:
    longitude, latitude = schema.coordinates(detections)
    times = detections["acquired_at"]
    box = Box(
        west=max(longitude.min() - _SEARCH_MARGIN_DEGREES, -180),
        south=max(latitude.min() - _SEARCH_MARGIN_DEGREES, -90),
        east=min(longitude.max() + _SEARCH_MARGIN_DEGREES, 180),
        north=min(latitude.max() + _SEARCH_MARGIN_DEGREES, 90),
    )
    candidates = defaultdict(list)
    for scene in search(box, times.min() - LOOK_BACK, times.max()):
        age = times - scene.acquired_at
        is_recent = ((age > timedelta(0)) & (age <= LOOK_BACK)).to_numpy()
        shows_place = shapely.intersects_xy(scene.footprint, longitude, latitude)
        interior = scene.footprint.buffer(-_TILE_REACH_DEGREES)
        shows_whole_tile = shapely.intersects_xy(interior, longitude, latitude)
        # Granules and reprocessed copies of one pass differ in time by seconds.
        solar_day = (scene.acquired_at + timedelta(hours=box.west / 15)).date()
        for position in np.flatnonzero(is_recent & shows_place).tolist():
            rank = (
                solar_day,
                shows_whole_tile[position],
                scene.baseline,
                scene.acquired_at,
                scene.id,
            )
            candidates[position].append((rank, scene))
    requests = []
    for position, label in enumerate(detections.index):
        scenes = [scene for _, scene in sorted(candidates[position], key=lambda pair: pair[0])]
        requests.append(_TileRequest(label, longitude[position], latitude[position], scenes))
    return requests


def _try_next_scene(
    store: TileStore, group: list[tuple[Square, _TileRequest]]
) -> list[_TileRequest]:
    """All requests of the group have the same scene to try next."""
    squares = sorted({square for square, _ in group})
    requests = [request for _, request in group]
    try:
        results = cut_tiles(store, requests[0].scenes[-1], squares)
    except (MissingRasterError, CorruptRasterError):  # some older items point at such files
        results = {square: {"ndvi_status": "unreadable"} for square in squares}
    for square, request in group:
        request.record_attempt(results[square])
    return requests


def find_tiles(workspace: Workspace, detections: pd.DataFrame, deadline: float) -> Sampled:
    """A detection whose search or scene failed gets no row, and never an older scene instead."""
    store = TileStore(workspace)
    search = catalogue(workspace.settings)
    failures: list[ServiceError] = []
    results: dict[Hashable, NdviRow] = {}

    def attempt(job: Callable[[], list[_TileRequest]]) -> list[_TileRequest]:
        if len(failures) >= _FAILURES_PER_PARTITION:
            return []
        try:
            return job()
        except ServiceError as error:
            failures.append(error)
            return []

    cells = degree_tiles(*schema.coordinates(detections)).values()
    jobs = [partial(_search, search, detections.iloc[members]) for members in cells]
    threads = workspace.settings.download_threads
    while jobs:
        groups = defaultdict(list)
        attempts = [partial(attempt, job) for job in jobs]
        for request in chain.from_iterable(finished_by(deadline, attempts, threads)):
            if request.scenes:
                square = request.square()
                block = square.epsg, square.east // _GROUP_METRES, square.north // _GROUP_METRES
                groups[request.scenes[-1].id, block].append((square, request))
            else:
                results[request.index_label] = request.result
        jobs = [partial(_try_next_scene, store, groups[key]) for key in sorted(groups)]
    return Sampled(pd.DataFrame(list(results.values()), list(results)), list(failures))
