"""The three ways to part rows into those to fit on, to validate on, and to test on."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid
from firesift.core.coverage import separate_areas
from firesift.models.card import Recipe
from firesift.models.examples import Examples

FIT, VALIDATE, TEST, UNUSED = range(4)
SPLITS = ("forward", "random", "places")
Parts = NDArray[np.intp]


class _Cuts(NamedTuple):
    """The shares of the rows at which the first two parts end."""

    fit_until: float
    validate_until: float


_FORWARD_CUTS = _Cuts(fit_until=0.7, validate_until=0.85)
# The paper's own shares, which differ for its fusion model.
_RANDOM_CUTS = _Cuts(fit_until=0.6, validate_until=0.76)
_RANDOM_CUTS_OF_FUSION = _Cuts(fit_until=0.7, validate_until=0.8)
_BLOCKS = DegreeGrid(0.5)
_RIM_SHARE_OF_BLOCK = 0.06


def split(name: str, examples: Examples, recipe: Recipe) -> Parts:
    """The part that each row belongs to under the split called `name`."""
    random = np.random.default_rng(recipe.seed)
    if name == "forward":
        parts = forward_split(examples.rows)
    elif name == "random":
        cuts = _RANDOM_CUTS_OF_FUSION if recipe.kind == "fusion" else _RANDOM_CUTS
        rank = pd.Series(random.random(len(examples))).groupby(examples.classes).rank(pct=True)
        parts = np.searchsorted(cuts, rank)
    else:
        parts = _by_place(examples.rows, random)
    if recipe.kind == "fusion" and recipe.preset == "paper":  # the paper leaves these rows out
        parts[examples.inputs["ndvi_tile"].isna() | (examples.classes == schema.VOLCANO)] = UNUSED
    return parts


def forward_split(rows: pd.DataFrame) -> Parts:
    """Split in time, by whole days. Far-apart areas, whose years may differ, each get own cuts."""
    day = schema.days(rows)
    parts = np.zeros(len(rows), np.intp)
    for _, members in separate_areas(rows):
        parts[members] = np.searchsorted(np.quantile(day[members], _FORWARD_CUTS), day[members])
    return parts


def _by_place(rows: pd.DataFrame, random: np.random.Generator) -> Parts:
    """Test on a quarter of the blocks of the map, but for their rims, which may share a site."""
    block_of_row, blocks = pd.factorize(_BLOCKS.cells(*schema.coordinates(rows)), sort=True)
    held_out = (random.permutation(len(blocks)) % 4 == 0)[block_of_row]
    within_block = np.stack(schema.coordinates(rows)) / _BLOCKS.degrees % 1
    on_rim = (np.abs(within_block - 0.5) > 0.5 - _RIM_SHARE_OF_BLOCK).any(axis=0)
    is_late = forward_split(rows) == TEST
    return np.select([held_out & on_rim, held_out, is_late], [UNUSED, TEST, VALIDATE], FIT)
