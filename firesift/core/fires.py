"""The tables of the record of fires. Users know a fire as an event, and its id as `event_id`."""

from datetime import timedelta
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from firesift.core import schema
from firesift.core.cells import Floats

# A fire that was seen within this time is active.
ACTIVE_HOURS = 36
# A smouldering fire often skips a day's overpasses, so none is over sooner than this.
UNSEEN_HOURS = 48
LINK_KM = 2.0
# Cloud and smoke can hide a fire for days.
LINK_DAYS = 3
# A drone can be there well before the next overpass.
BEFORE_AN_EVENT = timedelta(hours=12)

# What happens at a fire's place for this long after its last sight decides its status.
WATCHED_FOR = timedelta(days=10)
# At the edge of a scan a pixel covers up to 10 km², however little of it burns.
_MOST_KM2_A_PIXEL = 1


def growth_km2(gain_km2: ArrayLike, new_pixels: ArrayLike) -> Floats:
    """As much of a gain in area as the pixels vouch for. A pixel's own footprint is no growth."""
    most = _MOST_KM2_A_PIXEL * (np.asarray(new_pixels) - 1)
    return np.asarray(np.maximum(np.minimum(gain_km2, most), 0), np.float64)


class Status(StrEnum):
    BURNING = "burning"
    NO_LONGER_SEEN = "no_longer_seen"
    # The next three lack some of the evidence for that: overpasses, a place with no heat at all,
    # or a view of the whole fire.
    NOT_WATCHED = "not_watched"
    STILL_HOT = "still_hot"
    BEYOND_REGION = "beyond_region"
    # Only geostationary satellites saw it, and they no longer do. They can give no all-clear.
    NOT_CONFIRMED = "not_confirmed"
    DISMISSED = "dismissed"


MAY_STILL_BURN = Status.NOT_WATCHED, Status.STILL_HOT, Status.BEYOND_REGION, Status.NOT_CONFIRMED

_TIME = schema.DTYPES["acquired_at"]

# One row a fire.
FIRE_TYPES = {
    "id": "str",
    "first_seen": _TIME,
    "last_seen": _TIME,
    "active": "bool",
    "status": "str",
    "detections": "int64",
    "area_km2": "float64",
    # In the last 24 hours.
    "growth_km2": "float64",
    "peak_frp": "float64",
    # In the newest overpass.
    "frp": "float64",
    # The bearing that it moves towards, or null if it stays in place.
    "direction": "float64",
    "speed_km_a_day": "float64",
    "p_fire": "float64",
    "review": "bool",
    "agricultural": "bool",
    "land_cover": "str",
    "site_id": "str",
    "longitude": "float64",
    "latitude": "float64",
    # The ids of the fires that have become part of it, with commas between.
    "merged": "str",
    "geometry": "object",
}

# One row for a fire and an overpass.
OVERPASS_TYPES = {
    "id": "str",
    "event_id": "str",
    "acquired_at": _TIME,
    "satellite": "str",
    "detections": "int64",
    "frp": "float64",
    # Of the perimeter.
    "area_km2": "float64",
    # The centre of this overpass's pixels.
    "longitude": "float64",
    "latitude": "float64",
    # The perimeter so far.
    "geometry": "object",
    # The footprints of this overpass's pixels.
    "front": "object",
}

# One row for each detection of a fire.
MEMBER_TYPES = {
    **{
        name: schema.DTYPES[name]
        for name in ("id", "acquired_at", "longitude", "latitude", "satellite", "instrument")
    },
    **dict.fromkeys(("scan", "track", "frp", "p_fire"), "float64"),
    "review": "bool",
    "land_cover": "str",
    # Whether a person has said of its fire that it is none.
    "dismissed": "bool",
    "event_id": "str",
}

# What is kept of a fire: all that does not depend on when it is asked for. Shapes are WKB.
STORED_FIRE_TYPES = {
    name: kind
    for name, kind in FIRE_TYPES.items()
    if name not in ("active", "status", "growth_km2")
} | {"dismissed": "bool"}
STORED_OVERPASS_TYPES = {name: kind for name, kind in OVERPASS_TYPES.items() if name != "front"} | {
    # A hash of the pixels that the perimeter was drawn from.
    "pixels": "uint64"
}
