"""Find the same detection in another table. Reprocessing moves it a little, and changes its id."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats, Ints, in_space
from firesift.core.ids import positions

# An answer, a correction or a fire passes to a reprocessed row only if it is surely the same one.
SAME_DETECTION_KM = 0.4
SAME_DETECTION_MINUTES = 10


def twins(
    rows: pd.DataFrame,
    others: pd.DataFrame,
    km: float = SAME_DETECTION_KM,
    minutes: int | None = SAME_DETECTION_MINUTES,
) -> Ints:
    """For each row, the position of the nearest of `others` by the same satellite, or -1.

    With `minutes` of None, any time of the same day will do.
    """
    if rows.empty or others.empty:
        return np.full(len(rows), -1, np.int64)
    from scipy.spatial import KDTree  # slow to load, and seldom needed

    def points(table: pd.DataFrame) -> Floats:
        # Each axis is scaled so that twins lie within 1, and other satellites and days beyond.
        time = 2.0 * schema.days(table) if minutes is None else schema.minutes(table) / minutes
        satellite = table["satellite"].astype(schema.DTYPES["satellite"]).cat.codes
        return np.column_stack([in_space(*schema.coordinates(table)) / km, time, 2 * satellite])

    _, found = KDTree(points(others)).query(points(rows), distance_upper_bound=1)
    return np.where(found < len(others), found, -1)


def same_detections(rows: pd.DataFrame, others: pd.DataFrame) -> Ints:
    """For each row, the position in `others` of its id or else of its twin, or -1.

    The next pixel is as near as a twin, so one whose id is among the rows is no other's twin.
    """
    found = positions(rows["id"], others["id"])
    is_missing = found < 0
    is_free = np.ones(len(others), bool)
    is_free[found[~is_missing]] = False
    if is_missing.any() and is_free.any():
        twin = twins(rows[is_missing], others[is_free])
        found[is_missing] = np.where(twin >= 0, np.flatnonzero(is_free)[twin], -1)
    return found
