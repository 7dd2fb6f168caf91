"""Which rows a better processing of the same overpass has replaced."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import Coverage
from firesift.core.ids import among
from firesift.core.sensors import SATELLITES
from firesift.core.twins import twins

_STANDARD = schema.PROCESSING.index("standard")
_NRT = schema.PROCESSING.index("nrt")
# Generous, since a provisional row that outlived its replacement would be counted twice.
_TWIN_KM = 3.3
_TWIN_MINUTES = 20


def ranks(rows: pd.DataFrame) -> NDArray[np.float64]:
    """A rank for each row: higher for better processing, and for later standard versions."""
    processing = rows["processing"].cat.codes.to_numpy()
    codes, versions = pd.factorize(rows["version"].fillna(""))
    number = np.array([_version_number(version) for version in versions], float)
    return np.asarray(processing + np.where(processing == _STANDARD, number[codes], 0))


def _version_number(version: str) -> float:
    """The part after the point is a count: MODIS's 6.2 came before 6.03."""
    collection, _, revision = version.partition(".")
    if not collection.isdecimal():
        return 0
    return int(collection) + (int(revision) / 1000 if revision.isdecimal() else 0)


def has_better_twin(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Rows that have a better processed row of the same satellite nearby.

    A standard row replaces others of its whole day, and a provisional one those of its overpass.
    A file doesn't say which area it was cut to, and a country's box takes in its neighbours. So
    this is all that a file can supersede.
    """
    rank, day = ranks(rows), schema.days(rows)
    replaced = np.zeros(len(rows), bool)
    if (rank == rank[:1]).all():
        return replaced
    satellite = rows["satellite"].cat.codes.to_numpy()
    groups = pd.Series(rank).groupby(day * len(SATELLITES) + satellite)
    mixed = (groups.transform("min") < groups.transform("max")).to_numpy()
    for level in np.unique(rank[mixed])[1:]:
        worse, better = mixed & (rank < level), mixed & (rank == level)
        minutes = None if level >= _STANDARD else _TWIN_MINUTES
        replaced[worse] |= twins(rows[worse], rows[better], _TWIN_KM, minutes) >= 0
    return replaced


def fetched_as_standard(rows: pd.DataFrame, coverage: Iterable[Coverage]) -> NDArray[np.bool_]:
    """Provisional rows of a satellite, day and area that the API has given standard rows for.

    A day with no standard row supersedes nothing, since it may be a hole in the processing.
    """
    standard = is_standard(rows)
    replaced = np.zeros(len(rows), bool)
    if standard.all() or not standard.any():
        return replaced
    day = schema.days(rows)
    for part in coverage:
        if part.is_standard_fetch:
            processed = np.isin(day, day[_within(rows, standard, [part])])
            replaced |= _within(rows, ~standard & processed, [part])
    return replaced


def days_with_rows(rows: pd.DataFrame, chosen: NDArray[np.bool_], part: Coverage) -> set[date]:
    """The days of a record on which its satellite and area have one of the chosen rows."""
    day = schema.days(rows)[_within(rows, chosen, [part])]
    return {schema.day_of(number) for number in np.unique(day)}


def withdrawn(
    rows: pd.DataFrame, fresh: pd.DataFrame, pull: Iterable[Coverage]
) -> NDArray[np.bool_]:
    """Real-time rows that a new pull of their day no longer holds. FIRMS drops them in hours."""
    missing = is_real_time(rows) & ~among(rows["id"], fresh["id"])
    return _within(rows, missing, (c for c in pull if c.settled))


def is_standard(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return np.asarray(rows["processing"].cat.codes == _STANDARD)


def is_real_time(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return np.asarray(rows["processing"].cat.codes < _NRT)


def _within(
    rows: pd.DataFrame, candidates: NDArray[np.bool_], coverage: Iterable[Coverage]
) -> NDArray[np.bool_]:
    """The candidates whose satellite, day and place lie in some part of the coverage."""
    inside = np.zeros(len(rows), bool)
    if not candidates.any():
        return inside
    day = schema.days(rows)
    longitude, latitude = schema.coordinates(rows)
    for part in coverage:
        first, last = schema.day_number(part.days.first), schema.day_number(part.days.last)
        chosen = candidates & (day >= first) & (day <= last)
        chosen &= (rows["satellite"] == part.satellite).to_numpy()
        shapely.prepare(part.area)
        inside[chosen] |= shapely.intersects_xy(part.area, longitude[chosen], latitude[chosen])
    return inside
