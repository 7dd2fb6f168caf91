"""Which detections get raster context in the night, when there are too many for all to get it."""

from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Grid
from firesift.core.ids import among
from firesift.storage.scored import scored_table
from firesift.storage.workspace import Workspace

# The detections of one day in one cell of this grid count as one fire.
_FIRE_GRID = Grid(5)
# Today's budget is released as the day goes by, or its first overpass would use it all.
_SHARE_AT_MIDNIGHT = 0.25


def within_budget(
    workspace: Workspace, detections: pd.DataFrame, has_row: NDArray[np.bool_], now: datetime
) -> NDArray[np.bool_]:
    """Which of the detections without a stored row fit in what is left of their day's budget."""
    chosen = np.zeros(len(detections), bool)
    day = schema.days(detections)
    for each in np.unique(day[~has_row]):
        of_day = day == each
        room = _budget(workspace, each, now) - int(has_row[of_day].sum())
        if room >= (of_day & ~has_row).sum():
            chosen |= of_day & ~has_row
        elif room > 0:
            ranked = np.flatnonzero(of_day)[_strongest_first(workspace, detections[of_day])]
            chosen[ranked[~has_row[ranked]][:room]] = True
    return chosen


def _budget(workspace: Workspace, day: int, now: datetime) -> int:
    share_gone_by = now.timestamp() / (60 * schema.MINUTES_PER_DAY) - day
    share = min(max(share_gone_by, _SHARE_AT_MIDNIGHT), 1)
    return round(workspace.settings.context_detections_per_day * share)


def _strongest_first(workspace: Workspace, detections: pd.DataFrame) -> NDArray[np.intp]:
    """Positions of one day's detections: fires by their summed power, then other heat sources."""
    scored = scored_table(workspace).read(detections["acquired_at"].iloc[0].date())
    # One that has not been scored yet may be a fire.
    is_other = among(detections["id"], scored["id"][scored["class"] != schema.CLASSES[schema.FIRE]])
    cell = _FIRE_GRID.cells(*schema.coordinates(detections))
    pixel_power = detections["frp"].fillna(0)
    fire_power = pixel_power.groupby(cell).transform("sum")
    return np.lexsort((-pixel_power, cell, -fire_power, is_other))
