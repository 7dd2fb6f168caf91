"""Find a detection's stored row, also after FIRMS has reprocessed it and so changed its id."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.ids import positions
from firesift.core.twins import SAME_DETECTION_MINUTES, twins
from firesift.storage.detections import DetectionStore
from firesift.storage.monthly import MonthlyTable, month_names
from firesift.storage.workspace import Workspace

_ID = (
    r"^(?P<satellite>\w+)-(?P<minute>\d{12})"
    r"-(?P<latitude>\d+)(?P<north_south>[NS])-(?P<longitude>\d+)(?P<east_west>[EW])$"
)
_UNITS_PER_DEGREE = 1e5


def places_of(ids: pd.Series) -> pd.DataFrame:
    """The satellite, time and position that `schema.detection_ids` put in each id."""
    parts = pc.extract_regex(pa.array(ids), _ID)

    def degrees(name: str, side: str, negative: str) -> NDArray[np.float64]:
        size = pc.struct_field(parts, name).cast(pa.int64()).to_numpy() / _UNITS_PER_DEGREE
        is_negative = np.asarray(pc.equal(pc.struct_field(parts, side), negative))
        return np.asarray(np.where(is_negative, -size, size), np.float64)

    times = pc.strptime(pc.struct_field(parts, "minute"), "%Y%m%d%H%M", "ms").to_pandas()
    places = {
        "satellite": pc.struct_field(parts, "satellite").to_pandas(),
        "acquired_at": times.dt.tz_localize("UTC"),
        "longitude": degrees("longitude", "east_west", "W"),
        "latitude": degrees("latitude", "north_south", "S"),
    }
    return pd.DataFrame(places).astype({name: schema.DTYPES[name] for name in places})


def stored_rows(workspace: Workspace, table: MonthlyTable, rows: pd.DataFrame) -> pd.DataFrame:
    """Each detection's row in a table keyed by id, on its index, with nulls where it has none."""
    if rows.empty:
        return table.read(schema.days(rows))
    parts = []
    for _, month in rows.groupby(month_names(schema.days(rows))):
        days = _days_within_reach(month)
        stored = table.read(days)
        found = positions(month["id"], stored["id"])
        lacking = found < 0
        if lacking.any():
            unclaimed = np.ones(len(stored), bool)
            unclaimed[found[~lacking]] = False
            found[lacking] = _earlier_processing(workspace, month[lacking], stored["id"][unclaimed])
        parts.append(stored.reindex(found).set_axis(month.index))
    return pd.concat(parts).reindex(rows.index)


def _days_within_reach(rows: pd.DataFrame) -> NDArray[np.int64]:
    """Reprocessing can move a detection across midnight."""
    minutes = np.unique(schema.minutes(rows))
    reach = np.concatenate([minutes - SAME_DETECTION_MINUTES, minutes + SAME_DETECTION_MINUTES])
    return np.unique(reach // schema.MINUTES_PER_DAY)


def _earlier_processing(
    workspace: Workspace, rows: pd.DataFrame, stored_ids: pd.Series
) -> NDArray[np.int64]:
    """For each detection, the index label of the id that it had before reprocessing, or -1."""
    found = np.full(len(rows), -1, np.int64)
    if stored_ids.empty:
        return found
    days = _days_within_reach(rows)
    dates = pd.Series(days.astype("datetime64[D]")).dt.strftime("%Y%m%d")
    stored_ids = stored_ids[stored_ids.str.contains(f"-(?:{'|'.join(dates)})\\d{{4}}-")]
    if stored_ids.empty:
        return found
    # The next pixel is as near as a reprocessed one, so an id that is still in use is not lent.
    span = DayRange(schema.day_of(days.min()), schema.day_of(days.max()))
    in_use = DetectionStore(workspace).read(span, columns=["id"])["id"]
    replaced = stored_ids[positions(stored_ids, in_use) < 0]
    if replaced.empty:
        return found

    nearest = twins(rows, places_of(replaced))
    return np.where(nearest >= 0, replaced.index.to_numpy()[nearest], found)
