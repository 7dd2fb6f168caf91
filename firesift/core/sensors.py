"""The sensors whose detections firesift reads, and what each can be trusted with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sensor:
    name: str
    satellites: tuple[str, ...]
    # The width of a pixel straight below the satellite. Smaller pixels see weaker fires.
    pixel_km: float
    # How far from its source a pixel is still placed.
    scatter_km: float
    # One satellite's rows are of one pass while they lie at most this far apart in time.
    pass_minutes: int
    draws_perimeters: bool
    feeds_history: bool
    gives_all_clear: bool

    def sees_as_much_as(self, other: "Sensor") -> bool:
        return self.pixel_km <= other.pixel_km


# An overpass can span two six-minute granules, so its pixels have several time stamps.
OVERPASS_MINUTES = 12

VIIRS = Sensor(
    "VIIRS",
    satellites=("SNPP", "NOAA20", "NOAA21"),
    pixel_km=0.375,
    scatter_km=0.8,
    pass_minutes=OVERPASS_MINUTES,
    draws_perimeters=True,
    feeds_history=True,
    gives_all_clear=True,
)
MODIS = Sensor(
    "MODIS",
    satellites=("Terra", "Aqua"),
    pixel_km=1.0,
    scatter_km=1.5,
    pass_minutes=OVERPASS_MINUTES,
    draws_perimeters=True,
    feeds_history=True,
    gives_all_clear=True,
)
# Stored summaries number the satellites in this order, so add to its end.
SENSORS = [VIIRS, MODIS]
SATELLITES = [satellite for sensor in SENSORS for satellite in sensor.satellites]


def sensor_of(satellite: str) -> Sensor:
    return next(sensor for sensor in SENSORS if satellite in sensor.satellites)


def sensor_values(rows: pd.DataFrame, field: str) -> NDArray[Any]:
    """One field of each row's sensor, such as `pixel_km`."""
    satellites = rows["satellite"].astype("category").cat
    values = [getattr(sensor_of(satellite), field) for satellite in satellites.categories]
    kind = np.array([getattr(sensor, field) for sensor in SENSORS]).dtype  # also with no rows
    return np.array(values, kind)[satellites.codes.to_numpy()]


def pass_numbers(rows: pd.DataFrame, place: str) -> pd.Series:
    """A number for each pass of one satellite over one value of the column `place`."""
    in_order = rows.sort_values([place, "satellite", "acquired_at"])
    gap = in_order.groupby([place, "satellite"], observed=True)["acquired_at"].diff()
    is_same_pass = gap.dt.total_seconds() / 60 <= sensor_values(in_order, "pass_minutes")
    return pd.Series(~is_same_pass).cumsum().reindex(rows.index)
