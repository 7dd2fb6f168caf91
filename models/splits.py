"""The three ways to part rows into those to fit on, to validate on, and to test on.

The rows have a column `fire`, a number that the detections of one fire share.
"""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Ints
from firesift.core.coverage import separate_areas
from firesift.models.card import Recipe

FIT, VALIDATE, TEST, UNUSED = range(4)
PART_NAMES = ("train", "validation", "test", "unused")
SPLITS = ("forward", "random", "places")
Parts = NDArray[np.intp]

_SHARE_LEARNT = 0.85
_SHARE_OF_LEARNT_FITTED = 0.7 / 0.85
# A cut moves by up to this share, to a night on which few fires burn.
_LEEWAY = 0.02
# The paper's own shares, at which its first two parts end. They differ for its fusion model.
_RANDOM_CUTS = 0.6, 0.76
_RANDOM_CUTS_OF_FUSION = 0.7, 0.8
_BLOCKS = DegreeGrid(0.5)
_RIM_SHARE_OF_BLOCK = 0.06


def split(name: str, rows: pd.DataFrame, recipe: Recipe) -> Parts:
    """Each row's part. Only the random split, which is the paper's, parts a fire."""
    random = np.random.default_rng(recipe.seed)
    if name == "random":
        cuts = _RANDOM_CUTS_OF_FUSION if recipe.kind == "fusion" else _RANDOM_CUTS
        label = rows["type"].to_numpy(np.int64, na_value=-1)
        rank = pd.Series(random.random(len(rows))).groupby(label).rank(pct=True)
        return np.searchsorted(cuts, rank)
    parts = _forward(rows, recipe.test_from) if name == "forward" else _by_place(rows, random)
    # A fire goes whole into its last part, unless that would test on a fire of the learnt days.
    by_fire = pd.Series(parts).groupby(rows["fire"].to_numpy())
    first, last = by_fire.transform("min"), by_fire.transform("max")
    return np.where((last == TEST) & (first < TEST), UNUSED, last)


def _forward(rows: pd.DataFrame, test_from: date | None) -> Parts:
    """By whole days. Far-apart areas, whose years may differ, each get their own cuts."""
    day, fire = schema.days(rows), rows["fire"].to_numpy()
    parts = np.zeros(len(rows), np.intp)
    for _, members in separate_areas(rows):
        fires = pd.Series(day[members]).groupby(fire[members]).agg(["min", "max", "size"])
        learnt_until = schema.day_number(test_from) - 1 if test_from else _cut(fires, _SHARE_LEARNT)
        learnt = fires[fires["max"] <= learnt_until]
        fit_until = _cut(learnt, _SHARE_OF_LEARNT_FITTED) if len(learnt) else learnt_until
        parts[members] = np.searchsorted([fit_until, learnt_until], day[members])
    return parts


def _cut(fires: pd.DataFrame, share: float) -> int:
    """The last day of the first `share`. A fire counts once, or one large one would be a part."""
    shares = [share - _LEEWAY, share, share + _LEEWAY]
    earliest, aim, latest = np.quantile(fires["max"], shares, method="inverted_cdf")
    days: Ints = np.arange(earliest, latest + 1)
    long = fires[fires["min"] < fires["max"]]
    parted = [long["size"][(long["min"] <= day) & (long["max"] > day)].sum() for day in days]
    return int(days[np.lexsort((np.abs(days - aim), parted))[0]])


def _by_place(rows: pd.DataFrame, random: np.random.Generator) -> Parts:
    """Test on a quarter of the blocks of the map, but for their rims, which may share a site."""
    block_of_row, blocks = pd.factorize(_BLOCKS.cells(*schema.coordinates(rows)), sort=True)
    held_out = (random.permutation(len(blocks)) % 4 == 0)[block_of_row]
    within_block = np.stack(schema.coordinates(rows)) / _BLOCKS.degrees % 1
    on_rim = (np.abs(within_block - 0.5) > 0.5 - _RIM_SHARE_OF_BLOCK).any(axis=0)
    is_late = _forward(rows, None) == TEST
    return np.select([held_out & on_rim, held_out, is_late], [UNUSED, TEST, VALIDATE], FIT)
