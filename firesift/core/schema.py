"""The table of detections, in the one spelling that all of firesift uses."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from firesift.core.cells import in_units, place_keys
from firesift.core.sensors import SATELLITES, SENSORS
from firesift.core.tables import as_table

# In the order of FIRMS `type`.
CLASSES = ("vegetation_fire", "volcano", "static_land", "offshore")
FIRE, VOLCANO, STATIC_LAND, OFFSHORE = range(4)

# From the most provisional to the final one.
PROCESSING = ("urt", "rt", "nrt", "standard")

DTYPES: dict[str, Any] = {
    "id": "str",
    "acquired_at": "datetime64[ms, UTC]",
    "latitude": "float64",
    "longitude": "float64",
    "satellite": pd.CategoricalDtype(SATELLITES),
    "instrument": pd.CategoricalDtype([sensor.name for sensor in SENSORS]),
    "bright_ti4": "float64",
    "bright_ti5": "float64",
    "scan": "float64",
    "track": "float64",
    "frp": "float64",
    "confidence": pd.CategoricalDtype(["low", "nominal", "high"]),
    "confidence_percent": "float64",
    "daynight": pd.CategoricalDtype(["D", "N"]),
    "version": "str",
    "processing": pd.CategoricalDtype(list(PROCESSING)),
    "type": "Int8",
}

# The numeric columns that models may read, by the name of the context source that adds them.
ContextInputs = Mapping[str, Sequence[str]]
# The names of the inputs that come from users' own rasters begin with this.
RASTER_PREFIX = "raster_"

MINUTES_PER_DAY = 1440
EPOCH = date(1970, 1, 1)


def no_detections() -> pd.DataFrame:
    return as_table([], DTYPES)


def minutes(rows: pd.DataFrame) -> NDArray[np.int64]:
    """Acquisition times, in minutes since 1970."""
    return np.asarray(rows["acquired_at"].to_numpy("datetime64[ms]")).view(np.int64) // 60_000


def days(rows: pd.DataFrame) -> NDArray[np.int64]:
    """Acquisition dates (UTC), in days since 1970."""
    return minutes(rows) // MINUTES_PER_DAY


def day_numbers(times: pd.Series) -> NDArray[np.int64]:
    return np.asarray(times.to_numpy("datetime64[D]")).astype(np.int64)


def day_number(day: date) -> int:
    return (day - EPOCH).days


def day_of(number: int | np.integer) -> date:
    return EPOCH + timedelta(days=int(number))


def coordinates(rows: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rows' longitudes and latitudes, in that order."""
    return rows["longitude"].to_numpy(), rows["latitude"].to_numpy()


def firms_times(rows: pd.DataFrame) -> pd.DataFrame:
    """`acq_date` and `acq_time` as FIRMS writes them. Each distinct value is written only once."""
    day, minute = np.divmod(minutes(rows), MINUTES_PER_DAY)
    has_time = rows["acquired_at"].notna().to_numpy()
    day_codes, days = pd.factorize(np.where(has_time, day, 0))
    dates = pd.array(days.astype("datetime64[D]").astype(str), "str")
    clock = pd.array([f"{each // 60:02}{each % 60:02}" for each in range(MINUTES_PER_DAY)], "str")
    columns = {
        "acq_date": dates.take(np.where(has_time, day_codes, -1), allow_fill=True),
        "acq_time": clock.take(np.where(has_time, minute, -1), allow_fill=True),
    }
    return pd.DataFrame(columns, rows.index)


def detection_ids(rows: pd.DataFrame) -> pd.Series:
    """Ids such as `NOAA20-202608010105-3812345N-2312345E`, from what every file form shares."""

    def angle(degrees: NDArray[np.float64], positive: str, negative: str) -> pa.Array:
        units = in_units(degrees)
        side = pc.if_else(pa.array(units < 0), negative, positive)
        return pc.binary_join_element_wise(pa.array(np.abs(units)).cast(pa.string()), side, "")

    longitude, latitude = coordinates(rows)
    codes, times = pd.factorize(rows["acquired_at"])
    ids = pc.binary_join_element_wise(
        pa.array(rows["satellite"]).cast(pa.string()),
        pa.array(pd.DatetimeIndex(times).strftime("%Y%m%d%H%M")).cast(pa.string()).take(codes),
        angle(latitude, "N", "S"),
        angle(longitude, "E", "W"),
        "-",
    )
    return pd.Series(ids, index=rows.index, dtype="str")


def without_copies(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep one row an id: the best processed, then one with a label, then the last given."""
    rows = rows.reset_index(drop=True)
    # Copies share their place and minute, and numbers are far quicker to compare than ids.
    may_be_copy = pd.Index(place_keys(*coordinates(rows)) + minutes(rows)).duplicated(keep=False)
    if not rows["id"][may_be_copy].duplicated().any():
        return rows
    worst_first = np.lexsort((rows["type"].notna(), rows["processing"].cat.codes))
    ranked = rows["id"].iloc[worst_first]
    return rows[~ranked.duplicated(keep="last").sort_index()].reset_index(drop=True)
