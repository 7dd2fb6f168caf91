"""Which points lie near each other, anywhere on the globe."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints, cell_days
from firesift.core.overpass import SAME_DETECTION_MINUTES

_EARTH_KM = 6371
# Reprocessing moves a detection by up to about this much.
_SAME_KM = 0.4


def in_space(longitude: Floats, latitude: Floats) -> Floats:
    """Points as kilometres from the Earth's centre, along three axes."""
    east, north = np.radians(longitude), np.radians(latitude)
    axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return np.asarray(np.stack(axes, axis=1) * _EARTH_KM)


def linked_groups(
    longitude: Floats, latitude: Floats, km: float, day: Ints | None = None, days: int = 0
) -> Ints:
    """A number for each chain of points that are within `km` and `days` of the next."""
    if not len(longitude):
        return np.zeros(0, np.int64)
    day = np.zeros(len(longitude), np.int64) if day is None else day
    # One node for each small cell and day, or a dense fire would give millions of pairs.
    keys = cell_days(Grid(km / 4).cells(longitude, latitude), day)
    _, first, node = np.unique(keys, return_index=True, return_inverse=True)
    pairs = KDTree(in_space(longitude[first], latitude[first])).query_pairs(
        km, output_type="ndarray"
    )
    node_day = day[first]
    days_apart = np.abs(node_day[pairs[:, 0]] - node_day[pairs[:, 1]])
    one, other = pairs[days_apart <= days].T
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(len(first), len(first)))
    _, group_of_node = connected_components(links, directed=False)
    return np.asarray(group_of_node[node])


def reprocessed_as(rows: pd.DataFrame, later: pd.DataFrame) -> Ints:
    """For each row, the position in `later` of the same detection, or -1."""

    def points(table: pd.DataFrame) -> Floats:
        # Time is scaled to kilometres. Satellites' codes lie further apart than the limit.
        time = schema.minutes(table) / SAME_DETECTION_MINUTES * _SAME_KM
        return np.column_stack(
            [in_space(*schema.coordinates(table)), time, table["satellite"].cat.codes]
        )

    _, found = KDTree(points(later)).query(points(rows), distance_upper_bound=_SAME_KM)
    return np.where(found < len(later), found, -1)
