"""What covers the ground, in the classes of ESA WorldCover, and a coarse world map of it."""

from enum import IntEnum
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats
from firesift.features.sea import is_open_sea

CELLS_PER_DEGREE = 20
COLUMNS = 360 * CELLS_PER_DEGREE
ROWS = 180 * CELLS_PER_DEGREE


class Cover(IntEnum):
    """WorldCover's codes. A name in lower case is the word in the layers."""

    UNKNOWN = 0
    FOREST = 10
    SHRUBS = 20
    GRASS = 30
    CROPS = 40
    BUILT = 50
    BARE = 60
    SNOW = 70
    WATER = 80
    WETLAND = 90
    MANGROVES = 95
    MOSS = 100


_COVERS_OF_SHARE = {
    "cover_forest": [Cover.FOREST, Cover.MANGROVES],
    "cover_shrubs": [Cover.SHRUBS],
    "cover_grass": [Cover.GRASS],
    "cover_crops": [Cover.CROPS],
    "cover_built": [Cover.BUILT],
}
SHARES = (*_COVERS_OF_SHARE, "cover_other")
_POINTS_ACROSS = 9
_SHARE_WORTH_NAMING = 0.2
_FARMLAND_CELLS_OF_NINE = 7


@cache
def _runs() -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each run of like cells ends, in a scan of the globe from the north, and its cover.

    `scripts/build_land_cover.py` writes them.
    """
    with (files("firesift.features") / "data" / "land_cover.npz").open("rb") as file:
        stored = np.load(file)
        return np.cumsum(stored["run_lengths"], dtype=np.int32), stored["covers"]


def coarse_cover(
    longitude: NDArray[np.float64], latitude: NDArray[np.float64]
) -> NDArray[np.uint8]:
    """The code of the main cover of each point's 0.05° cell.

    Water within about 10 km of land has that land's cover. An islet is `UNKNOWN`.
    """
    row = np.clip(((90 - latitude) * CELLS_PER_DEGREE).astype(np.int32), 0, ROWS - 1)
    column = ((longitude + 180) * CELLS_PER_DEGREE).astype(np.int32) % COLUMNS
    ends, covers = _runs()
    codes = covers[np.searchsorted(ends, row * COLUMNS + column, side="right")]
    unknown = np.flatnonzero(codes == Cover.UNKNOWN)
    if len(unknown):
        codes[unknown[is_open_sea(longitude[unknown], latitude[unknown])]] = Cover.WATER
    return codes


def is_open_farmland(longitude: Floats, latitude: Floats) -> NDArray[np.bool_]:
    """Whether a cell and most of its neighbours are crops. A lone one often holds woods too."""
    found = coarse_cover(longitude, latitude) == Cover.CROPS
    east, north = longitude[found], latitude[found]
    steps = np.array([-1, 0, 1]) / CELLS_PER_DEGREE
    around = [coarse_cover(east + x, north + y) == Cover.CROPS for x in steps for y in steps]
    found[found] = np.sum(around, axis=0) >= _FARMLAND_CELLS_OF_NINE
    return np.asarray(found)


def cover_words(codes: NDArray[np.uint8]) -> "pd.Categorical[str]":
    """The word for each code, or null for `UNKNOWN`."""
    known = [cover for cover in Cover if cover != Cover.UNKNOWN]
    positions = np.full(256, -1, np.int8)
    positions[known] = np.arange(len(known))
    words = pd.Index([cover.name.lower() for cover in known])
    return pd.Categorical.from_codes(positions[codes], words)


def footprint_points(
    longitude: Floats, latitude: Floats, width_km: Floats
) -> tuple[Floats, Floats]:
    """For each square pixel, a row of longitudes and one of latitudes, spread evenly over it."""
    steps = (np.arange(_POINTS_ACROSS) + 0.5) / _POINTS_ACROSS - 0.5
    across, along = (each.ravel() for each in np.meshgrid(steps, steps))
    height = width_km / KM_PER_DEGREE
    width = height / np.cos(np.radians(latitude))
    east = longitude[:, None] + width[:, None] * across
    return east, latitude[:, None] + height[:, None] * along


def footprint_covers(codes: NDArray[np.uint8]) -> pd.DataFrame:
    """Given a row of codes for each footprint: its `SHARES`, and its `cover_main`.

    Water is the main cover only where there is no land, since it is the land that burns.
    """
    shares = pd.DataFrame(
        {name: np.isin(codes, covers).mean(axis=1) for name, covers in _COVERS_OF_SHARE.items()}
    )
    shares["cover_other"] = (1 - shares.sum(axis=1)).clip(lower=0)
    land = np.array([c for c in Cover if c not in (Cover.UNKNOWN, Cover.WATER)], np.uint8)
    counts = np.stack([(codes == cover).sum(axis=1) for cover in land], axis=1)
    main = land[counts.argmax(axis=1)]
    main[~counts.any(axis=1)] = Cover.WATER
    return shares.round(3).assign(cover_main=cover_words(main).astype("str"))


def main_covers(rows: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """For each group, its commonest `land_cover` and any strong second: `forest and shrubs`."""
    coarse = pd.Series(cover_words(coarse_cover(*schema.coordinates(rows))), rows.index)
    words = rows.reindex(columns=["land_cover"])["land_cover"].astype("str")
    words = words.fillna(coarse.astype("str"))
    pairs = pd.DataFrame({"group": groups, "word": words}).dropna()
    counts = pairs.groupby(["group", "word"]).size().rename("rows").reset_index()
    counts["share"] = counts["rows"] / counts.groupby("group")["rows"].transform("sum")
    counts = counts.sort_values("share", ascending=False, kind="stable")
    rank = counts.groupby("group").cumcount()
    first = counts[rank == 0].set_index("group")["word"]
    second = counts[(rank == 1) & (counts["share"] >= _SHARE_WORTH_NAMING)].set_index("group")
    return (first + " and " + second["word"].reindex(first.index)).fillna(first)
