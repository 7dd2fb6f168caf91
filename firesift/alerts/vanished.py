"""Close a followed fire that has left the record, so that nobody waits to hear of its end."""

from dataclasses import replace
from datetime import datetime

import shapely

from firesift.alerts.news import Change, FireState, News
from firesift.alerts.wording import Item
from firesift.core.fires import DISMISSED, FIRE_TYPES
from firesift.storage.alert_history import LastAlert

_REMARK = (
    "Its detections are no longer judged to be a fire, or FIRMS has withdrawn them. "
    "You will be told if that changes."
)


def withdrawal(fire_id: str, told: LastAlert, now: datetime) -> Item:
    """All that is left of the fire is what was last told of it."""
    fire = FireState(fire_id, told.last_seen, told.area_km2, 0, told.peak_frp, told.frp)
    row = dict.fromkeys(FIRE_TYPES) | {
        "id": fire_id,
        "last_seen": told.last_seen,
        "active": False,
        "status": DISMISSED,
        "area_km2": told.area_km2,
        "peak_frp": told.peak_frp,
        "frp": told.frp,
        "longitude": told.longitude,
        "latitude": told.latitude,
        "geometry": shapely.Point(told.longitude, told.latitude),
    }
    after = replace(told, at=now, state="withdrawn")
    return Item(News(fire, [Change.WITHDRAWN], told, after), row, remark=_REMARK)
