"""How severe a fire is: how fierce, and how near to people."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.alerts import Severity
from firesift.core.cells import Floats
from firesift.core.fires import growth_km2
from firesift.core.sensors import pass_numbers
from firesift.features.distances import Shapes, may_be_within, shapes_within
from firesift.features.fires.figures import GROWTH_SPAN
from firesift.features.fires.links import pixel_sizes

# A town is taken for a disc.
_PEOPLE_PER_KM2 = 4000
# GeoNames gives no number for some seats of municipalities.
_FEWEST_PEOPLE = 200
_VILLAGE_BELOW = 1000
_WIDEST_TOWN_DEGREES = 2
# From so many, it pays to sift them before each is made a shape.
_MANY_TOWNS = 5000
_FIERCE_SCAN, _BESIDE_KM = 3, 3


class Tier(NamedTuple):
    """So much power, in times `threat_megawatts`, in one overpass and this near a place's edge."""

    severity: Severity
    power: float
    town_km: float
    village_km: float


TIERS = (
    Tier("critical", 1, 3, 2),
    Tier("critical", 10, 5, 5),
    Tier("warning", 0.3, 1, 1),
    Tier("warning", 1, 5, 3),
)
NEAR_TOWN_KM = max(tier.town_km for tier in TIERS)
WEAKEST_THREAT = min(tier.power for tier in TIERS)


def towns_within(km: float, shapes: Shapes, towns: pd.DataFrame) -> pd.DataFrame:
    """The positions `shape` and `town` of each pair, and the `km` to the town's edge."""
    if shapely.is_empty(shapes).all():
        return pd.DataFrame(columns=["town", "shape", "km"], dtype="int64")
    west, south, east, north = shapely.total_bounds(shapes)
    longitude, latitude = schema.coordinates(towns)
    margin = _WIDEST_TOWN_DEGREES
    may_be_near = (latitude > south - margin) & (latitude < north + margin)
    may_be_near &= (longitude - west + margin) % 360 < east - west + 2 * margin
    chosen = np.flatnonzero(may_be_near)
    radius = np.sqrt(towns["population"].to_numpy()[chosen] / _PEOPLE_PER_KM2 / np.pi)
    if len(chosen) > _MANY_TOWNS:
        is_near = may_be_within(km + radius, longitude[chosen], latitude[chosen], shapes)
        chosen, radius = chosen[is_near], radius[is_near]
    points = np.asarray(shapely.points(longitude[chosen], latitude[chosen]))
    pairs = shapes_within(km + radius, points, shapes)
    town = pairs["shape"].to_numpy()
    to_edge = (pairs["km"] - radius[town]).clip(lower=0)
    return pd.DataFrame({"town": chosen[town], "shape": pairs["target"], "km": to_edge})


def most_threatened_first(near: pd.DataFrame) -> pd.DataFrame:
    """Each kilometre nearer counts as much as ten times the `population`."""
    weight = np.log10(near["population"].clip(lower=_FEWEST_PEOPLE)) - near["km"]
    return near.iloc[np.argsort(-weight.to_numpy(np.float64), kind="stable")]


class Fronts:
    """The pixels of fires, overpass by overpass."""

    def __init__(self, members: pd.DataFrame) -> None:
        self._members = members
        self._points = np.asarray(shapely.points(*schema.coordinates(members)))
        self._half_pixel_km = np.minimum(*pixel_sizes(members)) / 2
        self._overpass = pass_numbers(members, place="event_id").to_numpy()

    def by_towns(self, towns: pd.DataFrame, megawatts: float) -> dict[Severity, set[str]]:
        """The fires that reach each severity by their nearness to a town."""
        pairs = towns_within(NEAR_TOWN_KM + self._half_pixel_km.max(), self._points, towns)
        is_village = towns["population"].to_numpy()[pairs["town"]] < _VILLAGE_BELOW
        km = pairs["km"].to_numpy() - self._half_pixel_km[pairs["shape"]]
        found: dict[Severity, set[str]] = {"critical": set(), "warning": set()}
        for tier in TIERS:
            is_near = km <= np.where(is_village, tier.village_km, tier.town_km)
            found[tier.severity] |= self._fierce(pairs["shape"][is_near], tier.power * megawatts)
        return found

    def by_assets(self, assets: Shapes, km: float, megawatts: float) -> set[str]:
        """The fires that were that fierce within `km` of these."""
        pairs = shapes_within(km + self._half_pixel_km, self._points, assets)
        return self._fierce(pairs["shape"], megawatts)

    def _fierce(self, pixels: pd.Series, megawatts: float) -> set[str]:
        """The fires of which these pixels had that power in one overpass."""
        chosen = np.unique(pixels.to_numpy(np.int64))
        rows = self._members.iloc[chosen]
        power = rows["frp"].groupby([rows["event_id"], self._overpass[chosen]]).sum()
        return set(power[power >= megawatts].index.get_level_values(0))


def fastest_growth_km2(overpasses: pd.DataFrame) -> pd.Series:
    """By `event_id`, the most that each fire has grown in a day."""
    passes = overpasses[["event_id", "acquired_at", "area_km2", "detections"]]
    passes = passes.assign(detections=passes.groupby("event_id")["detections"].cumsum())
    passes = passes.sort_values("acquired_at", kind="stable")
    a_day_on = passes.assign(acquired_at=passes["acquired_at"] + GROWTH_SPAN).astype(passes.dtypes)
    both = pd.merge_asof(passes, a_day_on, "acquired_at", by="event_id", suffixes=("", "_then"))
    growth: Floats = growth_km2(
        both["area_km2"] - both["area_km2_then"].fillna(0),
        both["detections"] - both["detections_then"].fillna(0),
    )
    return pd.Series(growth).groupby(both["event_id"]).max()


def scan_severity(power: float, nearest_km: float, megawatts: float) -> Severity:
    """By a geostationary scan, which overstates the power and is a few kilometres out.

    `nearest_km` is to a town or an asset, and `megawatts` is `threat_megawatts`.
    """
    is_fierce = power >= _FIERCE_SCAN * megawatts
    if is_fierce and nearest_km <= _BESIDE_KM:
        return "critical"
    return "warning" if is_fierce or (power >= megawatts and nearest_km <= _BESIDE_KM) else "info"
