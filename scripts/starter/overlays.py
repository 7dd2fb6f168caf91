"""Lay real fires over real sites, and real sites over oil fields. Archives hold few of either."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats, Grid, Ints, cell_days, in_space
from firesift.features.linking import connected

_SITES = Grid(5)
_FEWEST_PIXELS, _MOST_PIXELS = 3, 600
_LONGEST_DAYS = 10
_SCATTER_KM = 0.25


def whole_fires(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Split rows of fires into separate fires, and keep those of a few pixels and a few days."""
    day = pd.Series(schema.days(rows))
    fire = _linked_groups(*schema.coordinates(rows), 1.5, day.to_numpy(), 1)
    days = day.groupby(fire).agg(["size", "min", "max"])
    is_short = days["max"] - days["min"] <= _LONGEST_DAYS
    kept = days.index[days["size"].between(_FEWEST_PIXELS, _MOST_PIXELS) & is_short]
    members = day.groupby(fire).indices
    return [rows.iloc[members[each]] for each in kept]


def _linked_groups(longitude: Floats, latitude: Floats, km: float, day: Ints, days: int) -> Ints:
    """A number for each chain of points that are within `km` and `days` of the next."""
    if not len(longitude):
        return np.zeros(0, np.int64)
    # One node for each small cell and day, or a dense fire would give millions of pairs.
    keys = cell_days(Grid(km / 4).cells(longitude, latitude), day)
    _, first, node = np.unique(keys, return_index=True, return_inverse=True)
    pairs = KDTree(in_space(longitude[first], latitude[first])).query_pairs(
        km, output_type="ndarray"
    )
    node_day = day[first]
    days_apart = np.abs(node_day[pairs[:, 0]] - node_day[pairs[:, 1]])
    one, other = pairs[days_apart <= days].T
    return np.asarray(connected(len(first), one, other)[node])


def moved(
    fire: pd.DataFrame, longitude: float, latitude: float, day: int, km: float, bearing: float
) -> pd.DataFrame:
    """The fire, beginning on `day`, with its centre `km` from a place. `bearing` is in radians."""
    east, north = _offsets_km(fire)
    east, north = east + km * np.sin(bearing), north + km * np.cos(bearing)
    return fire.assign(
        longitude=longitude + east / (KM_PER_DEGREE * np.cos(np.radians(latitude))),
        latitude=latitude + north / KM_PER_DEGREE,
        acquired_at=fire["acquired_at"] + pd.Timedelta(days=day - schema.days(fire).min()),
    )


def moved_to_flares(
    rows: pd.DataFrame, flares: pd.DataFrame, random: np.random.Generator
) -> pd.DataFrame:
    """Each row at a random flare of its own year's survey, scattered as VIIRS scatters pixels."""
    year = rows["acquired_at"].dt.year.to_numpy()
    drawn = np.zeros(len(rows), np.int64)
    for each in np.unique(year):
        survey = np.flatnonzero(flares["year"] == each)
        drawn[year == each] = random.choice(survey, (year == each).sum())
    longitude, latitude = schema.coordinates(flares.iloc[drawn])
    east, north = random.normal(0, _SCATTER_KM, (2, len(rows))) / KM_PER_DEGREE
    return rows.assign(
        longitude=longitude + east / np.cos(np.radians(latitude)), latitude=latitude + north
    )


def _offsets_km(fire: pd.DataFrame) -> tuple[Floats, Floats]:
    longitude, latitude = schema.coordinates(fire)
    east = (longitude - longitude.mean()) * np.cos(np.radians(latitude.mean()))
    return east * KM_PER_DEGREE, (latitude - latitude.mean()) * KM_PER_DEGREE


def overlaid(
    fires: list[pd.DataFrame], site_rows: pd.DataFrame, count: int, random: np.random.Generator
) -> pd.DataFrame:
    """Up to `count` fires, each beside another site, on a day on which that site was hot."""
    shuffled = site_rows.iloc[random.permutation(len(site_rows))]
    site = pd.Series(_SITES.cells(*schema.coordinates(shuffled)))
    # Busy sites come first, since a fire is hardest to see there.
    anchors = shuffled[~site.duplicated().to_numpy()][:count]
    sizes = np.array([len(fire) for fire in fires]) ** 0.5
    drawn = random.choice(len(fires), len(anchors), p=sizes / sizes.sum())
    placed = []
    for fire, longitude, latitude, day, country in zip(
        drawn, *schema.coordinates(anchors), schema.days(anchors), anchors["country"], strict=True
    ):
        km, bearing = random.uniform(0.3, 2.5), random.uniform(0, 2 * np.pi)
        placed.append(
            moved(fires[fire], longitude, latitude, day, km, bearing).assign(country=country)
        )
    return pd.concat(placed, ignore_index=True)
