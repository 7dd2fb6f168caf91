"""Which rows a better processing of the same overpass has replaced."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import Coverage

_STANDARD = schema.PROCESSING.index("standard")
_NRT = schema.PROCESSING.index("nrt")
# Reprocessing moves a pixel by up to a few of its widths, and its time by a few minutes.
_TWIN_DEGREES = 0.03
_OVERPASS_MINUTES = 20


def ranks(rows: pd.DataFrame) -> NDArray[np.float64]:
    """Higher for better processing, and for later versions of standard processing."""
    processing = rows["processing"].cat.codes.to_numpy()
    codes, versions = pd.factorize(rows["version"].fillna(""))
    number = np.nan_to_num(pd.to_numeric(np.asarray(versions), errors="coerce").astype(float))
    return np.asarray(processing + number[codes] * (processing == _STANDARD))


def has_better_twin(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Rows with a better one of the same satellite nearby: that day, if it is standard.

    A file doesn't say which area it was cut to, and a country's box takes in its neighbours. So
    this is all that a file can supersede.
    """
    rank, day = ranks(rows), schema.days(rows)
    satellite = rows["satellite"].cat.codes.to_numpy()
    groups = pd.Series(rank).groupby(day * len(schema.INSTRUMENTS) + satellite)
    mixed = (groups.transform("min") < groups.transform("max")).to_numpy()
    replaced = np.zeros(len(rows), bool)
    for level in np.unique(rank[mixed])[1:]:
        from scipy.spatial import KDTree  # slow to load, and seldom needed

        longitude, latitude = schema.coordinates(rows)
        time = day * 2 if level >= _STANDARD else schema.minutes(rows) / _OVERPASS_MINUTES
        points = np.stack(
            [longitude / _TWIN_DEGREES, latitude / _TWIN_DEGREES, time, satellite * 2]
        ).T
        worse = mixed & (rank < level)
        tree = KDTree(points[mixed & (rank == level)])
        replaced[worse] |= tree.query(points[worse], p=np.inf, distance_upper_bound=1)[0] <= 1
    return replaced


def fetched_as_standard(rows: pd.DataFrame, coverage: Iterable[Coverage]) -> NDArray[np.bool_]:
    """Provisional rows of a satellite, day and area that the API has given as standard."""
    provisional = rows["processing"].cat.codes.to_numpy() < _STANDARD
    return _within(rows, provisional, (c for c in coverage if c.standard and c.source == "api"))


def withdrawn(
    rows: pd.DataFrame, fresh: pd.DataFrame, pull: Iterable[Coverage]
) -> NDArray[np.bool_]:
    """Real-time rows that a new pull of their day no longer holds. FIRMS drops them in hours."""
    missing = is_real_time(rows) & ~among(rows["id"], fresh["id"])
    return _within(rows, missing, (c for c in pull if c.settled))


def is_real_time(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return np.asarray(rows["processing"].cat.codes < _NRT)


def among(ids: pd.Series, others: pd.Series) -> NDArray[np.bool_]:
    """`Series.isin` would make a Python object of each of the others."""
    return np.asarray(pc.is_in(pa.array(ids), pa.array(others)))


def _within(
    rows: pd.DataFrame, candidates: NDArray[np.bool_], coverage: Iterable[Coverage]
) -> NDArray[np.bool_]:
    inside, day = np.zeros(len(rows), bool), schema.days(rows)
    for part in coverage if candidates.any() else ():
        first, last = schema.day_number(part.days.first), schema.day_number(part.days.last)
        chosen = candidates & (day >= first) & (day <= last)
        chosen &= (rows["satellite"] == part.satellite).to_numpy()
        shapely.prepare(part.area)
        inside[chosen] |= shapely.intersects_xy(part.area, *schema.coordinates(rows[chosen]))
    return inside
