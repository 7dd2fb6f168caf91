"""The tables of what surrounds a detection: weather, terrain and vegetation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

_TIME = "datetime64[ms, UTC]"
SOURCES = ("weather", "terrain", "ndvi")

# °C, mm and km/h, under Open-Meteo's names.
WEATHER = (
    *("temperature_2m_max", "temperature_2m_min", "temperature_2m_mean"),
    *("precipitation_sum", "wind_speed_10m_max"),
)
# Metres, degrees from level, and degrees clockwise from north.
TERRAIN = ("elevation", "slope", "aspect")
TILE_PIXELS = 200
TILE_PIXEL_METRES = 10

# Days are numbered from 1970. `fetched_day` tells whether a row may still change.
WEATHER_TABLE = {
    "cell": "int64",
    "local_day": "int64",
    **dict.fromkeys(WEATHER, "float64"),
    "fetched_day": "int64",
}
TERRAIN_TABLE = {
    "id": "str",
    **dict.fromkeys(TERRAIN, "float64"),
    "terrain_status": "str",  # land, sea, void or no_tile
    "terrain_source": "str",
}
NDVI_TABLE = {
    "id": "str",
    "ndvi_status": "str",  # ok, cloudy, no_data, no_scene or unreadable
    "ndvi_tile": "str",
    "ndvi_scene": "str",
    "ndvi_acquired_at": _TIME,
    "ndvi_cloud_share": "float64",
    "ndvi_mean": "float64",
    "ndvi_flag": "str",
    "ndvi_source": "str",
    "fetched_day": "int64",
}


def as_table(rows: Any, dtypes: Mapping[str, Any]) -> pd.DataFrame:
    """Exactly these columns and types, with nulls for any that the rows lack."""
    table = pd.DataFrame(rows)
    absent = {name: None for name in dtypes if name not in table}
    return table.assign(**absent)[list(dtypes)].astype(dtypes)
