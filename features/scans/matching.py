"""Which spots and which fires of the polar satellites are one and the same."""

from datetime import timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.fires import LINK_DAYS
from firesift.core.ids import among
from firesift.features.distances import shapes_within
from firesift.features.points import pairs_within

_SAME_FIRE_KM = 5
# A speck, or heat that was dismissed, must not hide a new fire beside it.
_SPECK_KM2, _ON_IT_KM = 1, 2.5
_FIERCE_MEGAWATTS = 300
# An overpass of this long before a spot began may still be on its way.
_ON_ITS_WAY = timedelta(hours=4)
_LINK = timedelta(days=LINK_DAYS)


def _places(spots: pd.DataFrame) -> pd.DataFrame:
    """Each spot where it began, and where it was strongest."""
    origins = spots.assign(longitude=spots["origin_longitude"], latitude=spots["origin_latitude"])
    return pd.concat([spots, origins], ignore_index=True)


def fires_of_spots(spots: pd.DataFrame, fires: pd.DataFrame) -> pd.Series:
    """For each spot, the fire of its own id, or else the largest that it is near, or null."""
    places = _places(spots)
    points = np.asarray(shapely.points(*schema.coordinates(places)))
    pairs = shapes_within(_SAME_FIRE_KM, points, fires["geometry"].to_numpy(object))
    spot, fire = (
        table.iloc[pairs[side]].reset_index(drop=True)
        for table, side in ((places, "shape"), (fires, "target"))
    )
    is_on_it = pairs["km"] <= _ON_IT_KM
    is_seen_since = fire["last_seen"] >= spot["first_seen"] - _ON_ITS_WAY
    is_same = is_on_it | is_seen_since | (fire["area_km2"] >= _SPECK_KM2)
    is_same &= (fire["status"] != "dismissed") | (is_on_it & (spot["peak_frp"] < _FIERCE_MEGAWATTS))
    is_same &= spot["first_seen"] - fire["last_seen"] <= _LINK
    is_same &= fire["first_seen"] - spot["last_seen"] <= _LINK
    found = fire.assign(spot=spot["id"])[is_same].sort_values("area_km2", ascending=False)
    nearby = found.drop_duplicates("spot").set_index("spot")["id"].reindex(spots["id"])
    return spots["id"].where(among(spots["id"], fires["id"]), nearby.set_axis(spots.index))


def on_fires(pixels: pd.DataFrame, fires: pd.DataFrame) -> pd.DataFrame:
    """Each pixel once for each fire that it lies on, as `event_id`, and whether that `is_nearest`.

    The pixels have the `first_seen` of their spots.
    """
    fires = fires[fires["status"] != "dismissed"]
    places = pixels[["longitude", "latitude"]].drop_duplicates()
    points = np.asarray(shapely.points(*schema.coordinates(places)))
    pairs = shapes_within(_SAME_FIRE_KM, points, fires["geometry"].to_numpy(object))
    fire = fires.iloc[pairs["target"]]
    near = places.iloc[pairs["shape"]].assign(
        event_id=fire["id"].array, ended=fire["last_seen"].array, km=pairs["km"].array
    )
    near = near[(near["km"] <= _ON_IT_KM) | (fire["area_km2"] >= _SPECK_KM2).to_numpy()]
    found = pixels.reset_index(drop=True).reset_index(names="pixel").merge(near)
    found = found[found["first_seen"] - found["ended"] <= _LINK].sort_values("km", kind="stable")
    return found.assign(is_nearest=~found["pixel"].duplicated())


def confirming(spots: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    """For each spot that any confirm, the strongest detection, with the spot's id as `event_id`."""
    places = _places(spots)
    pairs = pairs_within(_SAME_FIRE_KM, schema.coordinates(places), schema.coordinates(detections))
    spot, rows = places.iloc[pairs.row], detections.iloc[pairs.point]
    rows = rows.assign(event_id=spot["id"].array, raised_at=spot["raised_at"].array)
    is_in_time = rows["acquired_at"].array >= (spot["first_seen"] - _ON_ITS_WAY).array
    is_in_time &= rows["acquired_at"].array <= (spot["last_seen"] + _LINK).array
    rows = rows[is_in_time].sort_values("frp", ascending=False, kind="stable")
    return pd.DataFrame(rows.drop_duplicates("event_id").sort_values("raised_at", kind="stable"))
