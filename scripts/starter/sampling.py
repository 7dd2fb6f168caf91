"""Choose the rows to learn from, so that savannas and the largest flares don't drown the rest."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Floats, Grid, Ints, cell_days
from firesift.core.lists import PublishedLists
from firesift.features.grid import Nearby, distinct
from scripts.starter.labels import km_to

_PLACES = DegreeGrid(0.02)
# Fires are drawn by whole patches, whose rows share most of their neighbours.
_PATCHES = DegreeGrid(0.1)
_REGIONS = DegreeGrid(2)


def _sizes(cells: Ints) -> Floats:
    """For each row, the number of rows in its cell."""
    position, _ = pd.factorize(cells)
    return np.bincount(position)[position].astype(float)


def thinned_by_place(
    rows: pd.DataFrame, rate: float, random: np.random.Generator
) -> NDArray[np.bool_]:
    """Of the n rows of each place, about `rate` times the square root of n."""
    sizes = _sizes(_PLACES.cells(*schema.coordinates(rows)))
    return np.asarray(random.random(len(rows)) < rate / np.sqrt(sizes))


def choose_modis(
    rows: pd.DataFrame, lists: PublishedLists, random: np.random.Generator
) -> NDArray[np.bool_]:
    """Rows at and beside sites and volcanoes, and fires from patches of every region."""
    at = schema.coordinates(rows)
    label = rows["type"].to_numpy(np.int64)
    places = rows[["longitude", "latitude"]]
    sites = pd.concat([places[label != schema.FIRE], lists.flares[["longitude", "latitude"]]])
    beside_site = Nearby(*schema.coordinates(sites.round(2).drop_duplicates()), 2).holds(*at)
    on_volcano = km_to(lists.volcanoes, places, 15) < 15

    patch, patches = pd.factorize(_PATCHES.cells(*at))
    chance = 0.8 / np.sqrt(_sizes(_REGIONS.cells(*at)))
    chosen = random.random(len(patches))[patch] < chance
    chosen[beside_site] = thinned_by_place(places[beside_site], 0.8, random)
    chosen[on_volcano] = random.random(on_volcano.sum()) < 0.5
    return chosen


def neighbours(rows: pd.DataFrame, archive: pd.DataFrame) -> pd.DataFrame:
    """The rows of the archive that bear on the inputs of `rows`, which are among them."""
    at, day = schema.coordinates(archive), schema.days(archive)
    same_place = Nearby(*schema.coordinates(rows), 3).holds(*at)
    grid = Grid(16, span=3)
    around = grid.neighbourhoods(*schema.coordinates(rows))
    days = schema.days(rows)[:, None]
    asked = distinct(np.concatenate([cell_days(around, days), cell_days(around, days - 1)]))
    same_days = asked.get_indexer(cell_days(grid.cells(*at), day)) >= 0
    return archive[np.asarray(same_place | same_days)]
