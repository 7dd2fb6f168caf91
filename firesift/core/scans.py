"""The tables of the geostationary satellites, whose pixels give a time and a power, and no area."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema


@dataclass(frozen=True)
class Imager:
    name: str
    # As FIRMS spells them. It lists GOES once for each of two algorithms.
    satellites: tuple[str, ...]
    # From one scan to the next, at the quickest.
    step_minutes: int
    # How far from the fire a pixel's centre may lie.
    scatter_km: float


_GOES = tuple(f"G{number}{end}" for number in (16, 17, 18, 19) for end in ("", "FRP"))
IMAGERS = [
    Imager("GOES", _GOES, step_minutes=5, scatter_km=3),
    Imager("Meteosat", ("Met12",), step_minutes=10, scatter_km=2),
    Imager("Meteosat", ("Met8", "Met9", "Met10", "Met11"), step_minutes=15, scatter_km=4),
    Imager("Himawari", ("Him8", "Him9"), step_minutes=10, scatter_km=3),
]
IMAGER_OF = {satellite: imager for imager in IMAGERS for satellite in imager.satellites}
# Heat that comes back to a place within this time is the same spot.
SPOT_LASTS = timedelta(days=1)
# A saturated pixel gives no power. It counts as this, which is less than it takes to saturate one.
SATURATED_MEGAWATTS = 500
SCANS_KEPT_FOR = timedelta(days=14)

_TIME = schema.DTYPES["acquired_at"]
# One row for each hot pixel of a scan. A saturated pixel has no power.
PIXEL_TYPES = {
    "acquired_at": _TIME,
    "satellite": "str",
    **dict.fromkeys(("longitude", "latitude", "frp"), "float64"),
}
# `is_fresh` if nothing near it had been hot for a day.
SCAN_TYPES = PIXEL_TYPES | {"spot": "str", "is_fresh": "bool"}

# One row for each spot: the pixels that follow each other at one place.
SPOT_TYPES = {
    "id": "str",
    # The spot that it has run into, if any.
    "part_of": "str",
    **dict.fromkeys(("first_seen", "last_seen"), _TIME),
    # Of the scan that showed it to be a fire, or null.
    "raised_at": _TIME,
    # In the newest scan, and in the strongest.
    **dict.fromkeys(("frp", "peak_frp"), "float64"),
    # The strongest scan's centre and satellite.
    **dict.fromkeys(("longitude", "latitude"), "float64"),
    "satellite": "str",
    **dict.fromkeys(("origin_longitude", "origin_latitude"), "float64"),
}


def imager_values(rows: pd.DataFrame, field: str) -> NDArray[Any]:
    codes, satellites = pd.factorize(rows["satellite"])
    return np.array([getattr(IMAGER_OF[name], field) for name in satellites])[codes]
