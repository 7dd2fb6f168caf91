"""The wind at each burning fire that is followed, what lies downwind, and what is burning."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.ids import among
from firesift.features.distances import shapes_within
from firesift.features.fires.threat import most_threatened_first, towns_within
from firesift.features.fires.wind import HOURS_AHEAD, Wind, downwind_of, wind_and_shift
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.facts.places import settlements
from firesift.fires.record import FireRecord
from firesift.fires.user_places import user_assets
from firesift.fires.wording import with_distance
from firesift.storage.conditions import Conditions
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

_TIME = "datetime64[ms, UTC]"
_COLUMNS = {
    "fuel": FactColumn("Burning", "The ground under its last pixels, by WorldCover"),
    "wind_from": FactColumn("Wind from", "Clockwise from north, by Open-Meteo", "°", "float64"),
    "wind_kmh": FactColumn("Wind", "At 10 m, in the hour of the run", "km/h", "float64"),
    "gust_kmh": FactColumn("Gusts", "In that hour", "km/h", "float64"),
    "humidity": FactColumn("Humidity", "In that hour", "%", "float64"),
    "downwind": FactColumn("Downwind", "Towns and your assets within 10 km and 45° of the wind"),
    "shift_at": FactColumn("Wind shifts at", "Within the next 18 hours", dtype=_TIME),
    "shift_from": FactColumn("Wind then from", "Clockwise from north", "°", "float64"),
    "downwind_then": FactColumn("Downwind then", "What comes to lie downwind with that shift"),
}
# Older forecasts are not shown.
_TRUSTED_FOR = timedelta(hours=12)
_FRONT_SPAN = timedelta(hours=6)
_TOWNS_NAMED, _ASSETS_NAMED = 3, 2
_ANYWHERE_KM = 100
_HALF_PIXEL_DEGREES = 0.0025


class Downwind(NamedTuple):
    name: str
    km: float
    # An asset's. A town has none.
    kind: str | None = None


@dataclass(frozen=True)
class Outlook:
    wind: Wind
    downwind: list[Downwind]
    shift: Wind | None
    # What is downwind after the shift, and is not now.
    downwind_then: list[Downwind]


def last_fronts(record: FireRecord, ids: pd.Series) -> pd.DataFrame:
    """The pixels of each fire's last round of overpasses."""
    members = record.members(list(ids))
    last = members.groupby("event_id")["acquired_at"].transform("max")
    return members[members["acquired_at"] > last - _FRONT_SPAN]


def outlooks(record: FireRecord, fires: pd.DataFrame, now: datetime) -> dict[str, Outlook]:
    """Of the active fires that have a recent forecast."""
    hours = Conditions(record.workspace, "wind").read()
    start = pd.Timestamp(now).round("h")
    hours = hours[hours["fetched_at"].between(now - _TRUSTED_FOR, now)]
    hours = hours[hours["at"].between(start, start + timedelta(hours=HOURS_AHEAD))]
    hours = hours[among(hours["event_id"], fires["id"][fires["active"]])]
    if hours.empty:
        return {}
    fronts, found = last_fronts(record, hours["event_id"].drop_duplicates()), {}
    winds = {name: wind_and_shift(own) for name, own in hours.groupby("event_id")}
    names = [
        name for name in fronts["event_id"].unique() if name in winds and winds[name][0].at == start
    ]
    ways = [(fronts[fronts["event_id"] == name], each) for name in names for each in winds[name]]
    places = iter(_downwind(record.workspace, ways))
    for name in names:
        (wind, shift), now_downwind, then = winds[name], next(places), next(places)
        known = {each.name for each in now_downwind}
        then = [each for each in then if each.name not in known]
        found[name] = Outlook(wind, _first_few(now_downwind), shift, _first_few(then))
    return found


def _downwind(
    workspace: Workspace, ways: list[tuple[pd.DataFrame, Wind | None]]
) -> Iterator[list[Downwind]]:
    """For each front and wind: the most threatened towns first, and then the nearest assets."""
    zones = np.array([downwind_of(front, wind) for front, wind in ways], object)
    towns, assets = settlements(workspace), user_assets(workspace)
    shapes = assets["geometry"].to_numpy(object)
    towns_in, assets_in = towns_within(0, zones, towns), shapes_within(0, zones, shapes)
    for number, (front, _) in enumerate(ways):
        centres = shapely.multipoints(np.column_stack(schema.coordinates(front)))
        pixels = np.array([shapely.buffer(centres, _HALF_PIXEL_DEGREES, quad_segs=1)])
        own = towns.iloc[towns_in["town"][towns_in["shape"] == number]]
        near = towns_within(_ANYWHERE_KM, pixels, own)
        own = most_threatened_first(own.iloc[near["town"]].assign(km=near["km"].to_numpy()))
        found = list(map(Downwind, own["name"], own["km"]))
        chosen = assets_in["target"][assets_in["shape"] == number].to_numpy()
        parts = shapely.intersection(shapely.make_valid(shapes[chosen]), zones[number])
        near = shapes_within(_ANYWHERE_KM, pixels, parts)
        own = assets.take(chosen[near["target"]])
        yield found + list(map(Downwind, own["name"], near["km"], own["kind"].fillna("")))


def _first_few(places: list[Downwind]) -> list[Downwind]:
    towns = [each for each in places if each.kind is None]
    return towns[:_TOWNS_NAMED] + [each for each in places if each.kind is not None][:_ASSETS_NAMED]


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    def text(places: list[Downwind]) -> str | None:
        return "; ".join(with_distance(each.name, each.km) for each in places) or None

    rows = {
        name: {
            "wind_from": each.wind.from_degrees,
            "wind_kmh": each.wind.kmh,
            "gust_kmh": each.wind.gust_kmh,
            "humidity": each.wind.humidity,
            "downwind": text(each.downwind),
            "shift_at": each.shift and each.shift.at,
            "shift_from": each.shift and each.shift.from_degrees,
            "downwind_then": text(each.downwind_then),
        }
        for name, each in outlooks(record, fires, now).items()
    }
    found = pd.DataFrame.from_dict(rows, "index").reindex(fires["id"]).set_axis(fires.index)
    fuels = Conditions(record.workspace, "fuel").read()
    fuel = fuels[fuels["fetched_at"] <= now].set_index("event_id")["fuel"]
    return found.assign(fuel=fuel.reindex(fires["id"]).array)


def _stamp(workspace: Workspace, now: datetime) -> str:
    return stamp_of(*(Conditions(workspace, kind).stamp() for kind in ("wind", "fuel")))


CONDITIONS = Fact(_COLUMNS, _look_up, _stamp, is_lasting=False)
