"""Simulated detections over Greece: wildfires, crop burning, plants and platforms.

The places are invented, and the numbers only resemble real ones.
"""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.features.grid import KM_PER_DEGREE

REGION = "20.5,37,25,41.2"
NIGHT = datetime(2025, 8, 14, 4, tzinfo=UTC)
DAYS = DayRange(date(2024, 5, 1), NIGHT.date())

# Minutes after midnight UTC of each satellite's night and day overpass.
_OVERPASSES = {"NOAA20": (20, 700), "NOAA21": (70, 750)}
# Longitude, latitude, and the chance of being seen on a night overpass.
PLANTS = [(21.78, 40.42, 0.6), (22.86, 40.69, 0.4), (23.55, 38.07, 0.7), (22.11, 37.42, 0.3),
           (22.88, 39.37, 0.5), (21.90, 38.20, 0.35)]  # fmt: skip
_PLATFORMS = [(24.45, 40.79, 0.3), (20.90, 37.30, 0.2)]
# West, south, east, north.
_FARMLAND = [(21.8, 39.3, 22.6, 39.7), (22.2, 40.55, 22.6, 40.85), (23.2, 40.95, 23.7, 41.15)]
_FOREST = [(21.2, 38.7, 22.2, 39.3), (21.9, 37.3, 22.5, 38.0), (20.9, 39.5, 21.6, 40.4)]
_Source = tuple[float, float, float, int]  # longitude, latitude, typical megawatts, class


def simulate(days: DayRange = DAYS, seed: int = 7) -> pd.DataFrame:
    """Detections with their true class in `type`."""
    random = np.random.default_rng(seed)
    starts = [day for day in days if day.month in (6, 7, 8, 9) and random.random() < 0.08]
    fires = [_Wildfire(start, random) for start in (*starts, days.last - timedelta(days=1))]
    records = []
    for day in days:
        for satellite, minutes in _OVERPASSES.items():
            for night, minute in zip((True, False), minutes, strict=True):
                when = datetime.combine(day, time(), UTC) + timedelta(minutes=minute)
                sources = _steady(night, random) + _crops(day, night, random)
                sources += [source for fire in fires for source in fire.burning(when, random)]
                records += [(when, satellite, night, *source) for source in sources]
    names = ["acquired_at", "satellite", "night", "longitude", "latitude", "megawatts", "type"]
    return _as_detections(pd.DataFrame(records, columns=names), random)


def _somewhere(
    boxes: list[tuple[float, float, float, float]], random: np.random.Generator
) -> tuple[float, float]:
    west, south, east, north = boxes[random.integers(len(boxes))]
    return random.uniform(west, east), random.uniform(south, north)


def _steady(night: bool, random: np.random.Generator) -> list[_Source]:
    return [
        (longitude, latitude, 1.3 if night else 3.5, kind)
        for places, kind in ((PLANTS, schema.STATIC_LAND), (_PLATFORMS, schema.OFFSHORE))
        for longitude, latitude, chance in places
        if random.random() < chance * (1 if night else 0.12)
    ]


def _crops(day: date, night: bool, random: np.random.Generator) -> list[_Source]:
    expected = (1.5 if day.month in (7, 8, 9, 10) else 0.4) * (0.1 if night else 1)
    return [
        (*_somewhere(_FARMLAND, random), 4, schema.FIRE) for _ in range(random.poisson(expected))
    ]


class _Wildfire:
    """A front that runs downwind for a few days."""

    def __init__(self, day: date, random: np.random.Generator) -> None:
        self._start = datetime.combine(day, time(8), UTC)
        self._origin = _somewhere(_FOREST, random)
        self._days = random.uniform(1.2, 3.5)
        self._heading = random.uniform(0, 2 * np.pi)

    def burning(self, when: datetime, random: np.random.Generator) -> list[_Source]:
        age = (when - self._start) / timedelta(days=1)
        if not 0 < age < self._days:
            return []
        count = random.poisson(4 + 14 * np.sin(np.pi * age / self._days))
        reach = 3 * age * random.uniform(0.6, 1, count) / KM_PER_DEGREE
        bearing = self._heading + random.normal(0, 0.5, count)
        east, north = (
            self._origin[0] + reach * np.sin(bearing),
            self._origin[1] + reach * np.cos(bearing),
        )
        return [(x, y, 14, schema.FIRE) for x, y in zip(east, north, strict=True)]


def _as_detections(sources: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    count, night = len(sources), sources["night"].to_numpy()
    frp = sources["megawatts"].to_numpy() * random.lognormal(0, 0.5, count)
    background = np.where(night, 286, 304) + random.normal(0, 4, count)
    hot = np.minimum(background + np.where(night, 10, 24) + 12 * np.log1p(frp), 367)
    rows = sources.assign(
        longitude=(sources["longitude"] + random.normal(0, 0.0015, count)).round(5),
        latitude=(sources["latitude"] + random.normal(0, 0.0012, count)).round(5),
        instrument="VIIRS",
        bright_ti4=hot.round(2),
        bright_ti5=background.round(2),
        scan=random.uniform(0.33, 0.6, count).round(2),
        track=random.uniform(0.36, 0.65, count).round(2),
        frp=frp.round(2),
        confidence=np.where(hot >= 367, "high", "nominal"),
        confidence_percent=np.nan,
        daynight=np.where(night, "N", "D"),
        version="2",
        processing="standard",
        id="",
    )[list(schema.DTYPES)].astype(schema.DTYPES)
    return rows.assign(id=schema.detection_ids(rows))
