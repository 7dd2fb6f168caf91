"""What the wind does over a fire in the next hours, and what lies in its way."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats

HOURS_AHEAD = 18
# Downwind is within this angle of where the wind blows to, and this far from the front.
DOWNWIND_DEGREES, DOWNWIND_KM = 45, 10
# A weaker wind does not steer a fire.
STEERS_FROM_KMH = 10
_SHIFT_DEGREES = 60


@dataclass(frozen=True)
class Wind:
    at: datetime
    # Where it comes from, clockwise from north.
    from_degrees: float
    kmh: float
    gust_kmh: float
    humidity: float


def angle_between(one: Floats | float, other: Floats | float) -> Floats:
    return np.asarray(np.abs((np.asarray(one) - other + 180) % 360 - 180))


def wind_and_shift(hours: pd.DataFrame) -> tuple[Wind, Wind | None]:
    """The first of these hours, and the first of two in a row in which it steers another way."""
    winds = [Wind(*row) for row in hours[list(Wind.__annotations__)].itertuples(index=False)]
    has_turned = angle_between(hours["from_degrees"].to_numpy(), winds[0].from_degrees)
    is_new = (has_turned >= _SHIFT_DEGREES) | (winds[0].kmh < STEERS_FROM_KMH)
    is_new &= hours["kmh"].to_numpy() >= STEERS_FROM_KMH
    lasting = np.flatnonzero(is_new[:-1] & is_new[1:])
    return winds[0], winds[lasting[0]] if len(lasting) else None


def downwind_of(front: pd.DataFrame, wind: Wind | None) -> shapely.Geometry:
    """The ground that lies downwind of any of these pixels, in degrees."""
    if wind is None or wind.kmh < STEERS_FROM_KMH:
        return shapely.Polygon()
    longitude, latitude = schema.coordinates(front)
    bearings = np.radians(wind.from_degrees + 180 + np.linspace(-1, 1, 7) * DOWNWIND_DEGREES)
    reach = DOWNWIND_KM / KM_PER_DEGREE
    east = np.append(0, np.sin(bearings)) * reach / np.cos(np.radians(latitude.mean()))
    north = np.append(0, np.cos(bearings)) * reach
    return shapely.union_all(
        shapely.polygons(np.dstack([longitude[:, None] + east, latitude[:, None] + north]))
    )
