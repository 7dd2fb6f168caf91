"""Follow the fires of a region and some days beyond both."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.fires import LINK_DAYS
from firesift.core.region import Region
from firesift.features.fires.links import linked
from firesift.features.fires.tracking import is_burning

_STEP = timedelta(days=7)


# A fire that touches a region is followed this far beyond it.
_BEYOND_DEGREES = 1.0


def around(region: Region | None) -> Region | None:
    if region is None:
        return None
    boxes = [shapely.box(box.west, box.south, box.east, box.north) for box in region.boxes()]
    wider = shapely.union_all(shapely.buffer(boxes, _BEYOND_DEGREES, join_style="mitre"))
    return Region(region.name, wider)


def with_whole_fires(
    rows: pd.DataFrame, days: DayRange, answered: Callable[[DayRange], pd.DataFrame]
) -> pd.DataFrame:
    """The scored rows of those days, then the rows of other days that are of their fires."""
    own = rows[is_burning(rows)]
    fires, read = own, days
    while len(fires):
        day = schema.days(fires)
        first, last = schema.day_of(day.min() - LINK_DAYS), schema.day_of(day.max() + LINK_DAYS)
        spans = []
        if first < read.first:
            spans.append(DayRange(read.first - _STEP, read.first - timedelta(days=1)))
        if last > read.last:
            spans.append(DayRange(read.last + timedelta(days=1), read.last + _STEP))
        more = [each for each in map(answered, spans) if len(each)]
        if not more:
            break
        read = DayRange(min(read.first, spans[0].first), max(read.last, spans[-1].last))
        fires = pd.concat([fires, *(each[is_burning(each)] for each in more)], ignore_index=True)
        group = linked(fires)
        fires = fires[np.isin(group, group[: len(own)])]
    return pd.concat([rows, fires[len(own) :]], ignore_index=True)
