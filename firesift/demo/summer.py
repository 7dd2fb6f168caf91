"""Simulated detections over Greece: wildfires, crop burning, plants and platforms.

The places are invented, and the numbers only resemble real ones.
"""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE
from firesift.core.coverage import DayRange
from firesift.core.region import Box

REGION = "20.5,37,25,41.2"
NIGHT = datetime(2025, 8, 14, 4, tzinfo=UTC)
DAYS = DayRange(date(2024, 5, 1), NIGHT.date())


class _Overpass(NamedTuple):
    satellite: str
    utc: time
    night: bool


class Site(NamedTuple):
    """A steady heat source, and its chance of being detected on a night overpass."""

    longitude: float
    latitude: float
    chance: float


class _Source(NamedTuple):
    """One hot pixel, with its typical power and its true class."""

    longitude: float
    latitude: float
    megawatts: float
    type: int


_OVERPASSES = [
    _Overpass("NOAA20", time(0, 20), night=True),
    _Overpass("NOAA20", time(11, 40), night=False),
    _Overpass("NOAA21", time(1, 10), night=True),
    _Overpass("NOAA21", time(12, 30), night=False),
]
PLANTS = [
    Site(longitude=21.78, latitude=40.42, chance=0.6),
    Site(longitude=22.86, latitude=40.69, chance=0.4),
    Site(longitude=23.55, latitude=38.07, chance=0.7),
    Site(longitude=22.11, latitude=37.42, chance=0.3),
    Site(longitude=22.88, latitude=39.37, chance=0.5),
    Site(longitude=21.90, latitude=38.20, chance=0.35),
]
_PLATFORMS = [
    Site(longitude=24.45, latitude=40.79, chance=0.3),
    Site(longitude=20.90, latitude=37.30, chance=0.2),
]
_FARMLAND = [
    Box(west=21.8, south=39.3, east=22.6, north=39.7),
    Box(west=22.2, south=40.55, east=22.6, north=40.85),
    Box(west=23.2, south=40.95, east=23.7, north=41.15),
]
_FOREST = [
    Box(west=21.2, south=38.7, east=22.2, north=39.3),
    Box(west=21.9, south=37.3, east=22.5, north=38.0),
    Box(west=20.9, south=39.5, east=21.6, north=40.4),
]


def simulate(days: DayRange = DAYS, seed: int = 7) -> pd.DataFrame:
    """Detections with their true class in `type`."""
    random = np.random.default_rng(seed)
    starts = [day for day in days if day.month in (6, 7, 8, 9) and random.random() < 0.08]
    fires = [_Wildfire(start, random) for start in (*starts, days.last - timedelta(days=1))]
    records = []
    for day in days:
        for satellite, utc, night in _OVERPASSES:
            when = datetime.combine(day, utc, UTC)
            sources = _steady(night, random) + _crops(day, night, random)
            for fire in fires:
                sources += fire.burning(when, random)
            records += [(when, satellite, night, *source) for source in sources]
    names = ["acquired_at", "satellite", "night", *_Source._fields]
    return _as_detections(pd.DataFrame(records, columns=names), random)


def scans() -> pd.DataFrame:
    """Meteosat's view of a fire beside a town, which began after the night's last overpass."""
    times = pd.date_range(end=NIGHT - timedelta(minutes=10), periods=4, freq="10min")
    pixel = {"longitude": 22.42, "latitude": 38.93, "satellite": "Met12"}
    return pd.DataFrame({"acquired_at": times, "frp": [40.0, 90.0, 160.0, 240.0], **pixel})


def _somewhere(boxes: list[Box], random: np.random.Generator) -> tuple[float, float]:
    box = boxes[random.integers(len(boxes))]
    return random.uniform(box.west, box.east), random.uniform(box.south, box.north)


def _steady(night: bool, random: np.random.Generator) -> list[_Source]:
    megawatts = 1.3 if night else 3.5
    sources = []
    for sites, kind in ((PLANTS, schema.STATIC_LAND), (_PLATFORMS, schema.OFFSHORE)):
        for site in sites:
            chance = site.chance if night else site.chance * 0.12
            if random.random() < chance:
                sources.append(_Source(site.longitude, site.latitude, megawatts, kind))
    return sources


def _crops(day: date, night: bool, random: np.random.Generator) -> list[_Source]:
    expected = 1.5 if day.month in (7, 8, 9, 10) else 0.4
    if night:
        expected *= 0.1
    return [
        _Source(*_somewhere(_FARMLAND, random), megawatts=4, type=schema.FIRE)
        for _ in range(random.poisson(expected))
    ]


class _Wildfire:
    """A front that runs downwind for a few days."""

    def __init__(self, day: date, random: np.random.Generator) -> None:
        self._start = datetime.combine(day, time(8), UTC)
        self._longitude, self._latitude = _somewhere(_FOREST, random)
        self._days = random.uniform(1.2, 3.5)
        self._heading = random.uniform(0, 2 * np.pi)

    def burning(self, when: datetime, random: np.random.Generator) -> list[_Source]:
        age = (when - self._start) / timedelta(days=1)
        if not 0 < age < self._days:
            return []
        count = random.poisson(4 + 14 * np.sin(np.pi * age / self._days))
        reach = 3 * age * random.uniform(0.6, 1, count) / KM_PER_DEGREE
        bearing = self._heading + random.normal(0, 0.5, count)
        east = self._longitude + reach * np.sin(bearing)
        north = self._latitude + reach * np.cos(bearing)
        return [
            _Source(longitude, latitude, megawatts=14, type=schema.FIRE)
            for longitude, latitude in zip(east, north, strict=True)
        ]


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
