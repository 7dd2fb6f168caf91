"""One row for each fire, from its pixels and overpasses."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.fires import (
    ACTIVE_HOURS,
    FIRE_TYPES,
    STORED_FIRE_TYPES,
    Status,
    growth_km2,
)
from firesift.core.tables import as_table
from firesift.features.fires.overpasses import FirePixels
from firesift.features.fires.shapes import Origins
from firesift.features.land_cover import is_open_farmland, main_covers

GROWTH_SPAN = timedelta(days=1)
# A fire moves from where it was seen in its last 36 hours to where it was seen in its last 6.
_NOW_HOURS = 6
_BEFORE_HOURS = 36
# Less than this is the scatter of pixels.
_LEAST_MOVE_KM = 0.75
# Burning a field is a day's work: small, weak and soon over.
_MOST_FIELD_KM2 = 5
_MOST_FIELD_PIXELS = 5
_MOST_FIELD_MEGAWATTS = 100
_LONGEST_FIELD_BURN = timedelta(hours=60)
_FIELDS_ARE_OUT_UNTIL_HOUR = 6


def describe_fires(pixels: FirePixels, overpasses: pd.DataFrame) -> pd.DataFrame:
    """`overpasses` are in the order of `pixels`. `merged` and `site_id` are left null."""
    rows = pixels.rows
    by_fire = rows.groupby(pixels.fire)
    fire_of_overpass = pixels.fire[pixels.first_of_overpass]
    newest = overpasses[np.diff(fire_of_overpass, append=-1) != 0].reset_index(drop=True)
    # Once a dismissed fire burns again, only its new detections say how sure we are.
    is_dismissed = by_fire["dismissed"].all()
    counts = ~rows["dismissed"] | is_dismissed.to_numpy()[pixels.fire]
    verdicts = rows.loc[counts, ["p_fire", "review"]].groupby(pixels.fire[counts]).mean()
    fires = pd.DataFrame(
        {
            "id": newest["event_id"],
            "first_seen": by_fire["acquired_at"].min(),
            "last_seen": by_fire["acquired_at"].max(),
            "detections": by_fire.size(),
            "peak_frp": overpasses["frp"].groupby(fire_of_overpass).max(),
            "p_fire": verdicts["p_fire"].round(3),
            "review": verdicts["review"] > 0.5,
            "dismissed": is_dismissed,
            "land_cover": main_covers(rows, rows["fire"]),
            **{name: newest[name] for name in ("area_km2", "frp", "geometry")},
            **pixels.centres(pixels.fire),
            **_movement(pixels),
        }
    )
    return as_table(fires.assign(agricultural=_is_agricultural(fires, pixels)), STORED_FIRE_TYPES)


def _movement(pixels: FirePixels) -> dict[str, pd.Series]:
    hour = schema.minutes(pixels.rows) / 60
    heat = {"east": pixels.east, "north": pixels.north, "hours": hour, "detections": 1}
    return _movement_of(pd.DataFrame(heat), pixels.fire)


def as_at_overpasses(overpasses: pd.DataFrame) -> pd.DataFrame:
    """Each fire's position and movement as they were at each of its overpasses, in time order."""
    by_fire = overpasses.groupby("event_id")
    origins = Origins(*schema.coordinates(by_fire[["longitude", "latitude"]].transform("first")))
    east, north = origins.to_km(*schema.coordinates(overpasses))
    heat = overpasses[["event_id", "detections"]].reset_index(drop=True)
    heat = heat.assign(east=east, north=north, hours=schema.minutes(overpasses) / 60)
    so_far = (
        heat[["east", "north"]].mul(heat["detections"], axis=0).groupby(heat["event_id"]).cumsum()
    )
    centres = so_far.div(heat.groupby("event_id")["detections"].cumsum(), axis=0)
    longitude, latitude = origins.to_degrees(*centres.to_numpy().T)
    # Pairs are made within three days, or a long fire would have too many.
    day = heat["hours"] // 24
    later = pd.concat([heat.assign(day=day - back) for back in range(3)]).reset_index(names="at")
    pairs = later[["event_id", "day", "at"]].merge(heat.assign(day=day).reset_index(names="row"))
    pairs = pairs[pairs["row"] <= pairs["at"]].reset_index(drop=True)
    figures = pd.DataFrame(_movement_of(pairs, pairs["at"].to_numpy()), heat.index)
    figures = figures.assign(longitude=(longitude + 180) % 360 - 180, latitude=latitude)
    return figures.set_axis(overpasses.index)


def _movement_of(heat: pd.DataFrame, group: Ints) -> dict[str, pd.Series]:
    def mean(chosen: pd.Series) -> pd.DataFrame:
        weights = heat["detections"][chosen]
        places = heat.loc[chosen, ["east", "north", "hours"]].mul(weights, axis=0)
        return places.groupby(group[chosen]).sum().div(weights.groupby(group[chosen]).sum(), axis=0)

    age = heat["hours"].groupby(group).transform("max") - heat["hours"]
    is_now = age < _NOW_HOURS
    now, before = mean(is_now), mean(~is_now & (age <= _BEFORE_HOURS))
    move = now - before
    km = (move["east"] ** 2 + move["north"] ** 2) ** 0.5
    bearing = pd.Series(np.degrees(np.arctan2(move["east"], move["north"]))).round() % 360
    speed = (24 * km / move["hours"].clip(lower=_NOW_HOURS)).round(1)
    return {
        "direction": bearing.where(km >= _LEAST_MOVE_KM),
        "speed_km_a_day": speed.mask(km < _LEAST_MOVE_KM, 0.0),
    }


def _is_agricultural(fires: pd.DataFrame, pixels: FirePixels) -> pd.Series:
    rows = pixels.rows
    solar_hour = (schema.minutes(rows) / 60 + rows["longitude"] / 15) % 24
    is_on_farmland = pd.Series(is_open_farmland(*schema.coordinates(rows)))
    # Most of a wide pixel is not burning.
    is_small = fires["detections"] <= _MOST_FIELD_PIXELS
    return pd.Series(
        fires["land_cover"].astype("str").str.startswith("crops", na=False)
        & (is_on_farmland.groupby(pixels.fire).mean() >= 0.5)
        & (is_small | (fires["area_km2"] < _MOST_FIELD_KM2))
        & (fires["peak_frp"] < _MOST_FIELD_MEGAWATTS)
        & (fires["last_seen"] - fires["first_seen"] < _LONGEST_FIELD_BURN)
        & (solar_hour.groupby(pixels.fire).min() >= _FIELDS_ARE_OUT_UNTIL_HOUR)
    )


def as_of(fires: pd.DataFrame, overpasses: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """Stored fires as `FIRE_TYPES`. `overpasses` holds those of the fires seen in the last day.

    Until `statuses` has weighed the evidence, a fire that is not dismissed counts as burning.
    """
    earlier = overpasses[overpasses["acquired_at"] <= now - GROWTH_SPAN]
    sizes = ["area_km2", "detections"]
    then = earlier.groupby("event_id").agg({"area_km2": "last", "detections": "sum"})
    gain = fires[sizes] - then.reindex(fires["id"]).fillna(0).to_numpy(np.float64)
    growth = pd.Series(growth_km2(gain["area_km2"], gain["detections"]).round(2), fires.index)
    is_active = (fires["last_seen"] >= now - timedelta(hours=ACTIVE_HOURS)) & ~fires["dismissed"]
    fires = fires.assign(
        active=is_active,
        status=np.where(fires["dismissed"], Status.DISMISSED, Status.BURNING),
        growth_km2=growth.where(fires["last_seen"] > now - GROWTH_SPAN, 0.0),
        geometry=shapely.from_wkb(fires["geometry"].to_numpy()),
    )
    return as_table(fires, FIRE_TYPES)
