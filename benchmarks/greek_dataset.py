"""Greece's labelled rows of 2019 to 2022, with real station weather and terrain, as an export."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import FIRESIFT, measure, real_data, use_settings
from firesift.demo.weather import WeatherStandIn

_COLDEST_HOUR, _HOTTEST_HOUR = 5, 15


class StationWeather:
    """Hours whose daily values are those recorded nearest to the place, on that day.

    There are records only where there was a detection, so some days have none.
    """

    def __init__(self, path: Path) -> None:
        records = pd.read_csv(path, parse_dates=["time"]).dropna(subset=["tmin", "tmax", "tavg"])
        day = records["time"].to_numpy("datetime64[D]").astype(int)
        columns = ["longitude", "latitude", "tmin", "tmax", "tavg", "prcp", "wspd"]
        self._by_day = {each: rows[columns].to_numpy() for each, rows in records.groupby(day)}

    def __call__(
        self, name: str, longitude: float, latitude: float, hours: np.ndarray
    ) -> np.ndarray:
        day, hour = np.divmod(hours + round(longitude / 15), 24)
        daily = np.array([self._day(d, longitude, latitude) for d in range(day[0], day[-1] + 1)])
        least, most, mean, rain, wind = daily[day - day[0]].T
        if name == "temperature_2m":
            rest = np.clip((24 * mean - least - most) / 22, least, most)
            return np.select([hour == _COLDEST_HOUR, hour == _HOTTEST_HOUR], [least, most], rest)
        return rain / 24 if name == "precipitation" else wind

    def _day(self, day: int, longitude: float, latitude: float) -> np.ndarray:
        if day not in self._by_day:
            return np.full(5, np.nan)
        records = self._by_day[day]
        east = (records[:, 0] - longitude) * np.cos(np.radians(latitude))
        return records[np.hypot(east, records[:, 1] - latitude).argmin(), 2:]


def export_greece(out: Path) -> None:
    data = real_data()
    with WeatherStandIn() as weather, tempfile.TemporaryDirectory() as workspace:
        weather.values = StationWeather(data / "greece/meteostat_at_detections_2015-2022.csv.gz")
        terrain = {"terrain_source": str(data / "terrain/srtm3"), "workspace": workspace}
        use_settings(weather.settings() | terrain)
        measure(FIRESIFT, "ingest", data / "greece/viirs-snpp_2019-2022.csv.gz")
        measure(FIRESIFT, "backfill", "--only", "weather", "--only", "terrain")
        measure(FIRESIFT, "export", "--out", out)
