"""What a backfill would cost, worked out from what is stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from firesift.connectors.services import open_meteo
from firesift.core import schema
from firesift.features.grid import Grid
from firesift.features.weather import HOURLY
from firesift.flows.backfill import raster_source
from firesift.flows.context.ndvi_tiles import SNAP_METRES
from firesift.flows.context.partitions import unfilled
from firesift.flows.context.weather import PLACES_PER_REQUEST, planned_runs
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.selection import Selection
from firesift.flows.orchestration.tasks import Outcome

# A place is revisited about this often, so its detections within such a span share a scene.
_REVISIT_DAYS = 5
# Three files, each opened in two requests and read in one or two.
_REQUESTS_PER_SCENE_READ = 10
_TILE_BYTES = 85_000
_ROW_BYTES = 60


@dataclass
class Plan:
    """Context is counted for stored detections alone. Raster figures are rough."""

    detections: int = 0
    firms_requests: int = 0
    weather_calls: int = 0
    weather_requests: int = 0
    days_on_free_quota: int = 0
    terrain_requests: int = 0
    ndvi_requests: int = 0
    ndvi_tiles: int = 0
    disk_megabytes: int = 0


def _places(rows: pd.DataFrame, km: float, days: int) -> int:
    cells = Grid(km).cells(*schema.coordinates(rows))
    return len(np.unique(cells * 100_000 + schema.days(rows) // days))


def plan_backfill(selection: Selection, parts: Sequence[str]) -> Plan:
    plan = Plan(sum(len(rows) for _, rows in selection.months("Counting")))
    workspace, today = selection.workspace, schema.day_number(selection.now.date())
    new_rows = 0
    if selection.region and "firms" in parts:
        pull = FirmsPull(workspace, selection.region, selection.days, selection.now, Outcome(1))
        plan.firms_requests = pull.estimate_requests()
    for _, runs in planned_runs(selection) if "weather" in parts else ():
        plan.weather_calls += round(
            open_meteo.cost([run.place(today) for run in runs], len(HOURLY))
        )
        plan.weather_requests += math.ceil(len(runs) / PLACES_PER_REQUEST)
        new_rows += sum(run.last - run.first + 1 for run in runs)
    for name in {"terrain", "ndvi"}.intersection(parts):
        for _, rows in unfilled(selection, raster_source(selection, name)):
            new_rows += len(rows)
            degrees = _places(rows, 100, 100_000)
            if name == "terrain":
                plan.terrain_requests += 2 * degrees + _places(rows, 15, 100_000)
            else:
                reads = _places(rows, 10, _REVISIT_DAYS)
                plan.ndvi_requests += degrees + reads * _REQUESTS_PER_SCENE_READ
                plan.ndvi_tiles += _places(rows, SNAP_METRES / 1000, _REVISIT_DAYS)
    plan.days_on_free_quota = math.ceil(plan.weather_calls / open_meteo.FREE_LIMITS["day"])
    plan.disk_megabytes = math.ceil((plan.ndvi_tiles * _TILE_BYTES + new_rows * _ROW_BYTES) / 1e6)
    return plan
