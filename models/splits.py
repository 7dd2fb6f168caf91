"""The three ways to part rows into those to fit on, to validate on, and to test on."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import separate_areas
from firesift.models.card import Recipe
from firesift.models.examples import Examples

FIT, VALIDATE, TEST, UNUSED = range(4)
SPLITS = ("forward", "random", "places")
Parts = NDArray[np.intp]
_FORWARD_CUTS = (0.7, 0.85)
# The paper's shares: 60, 16 and 24 percent, or 70, 10 and 20 for its fusion model.
_RANDOM_CUTS = {False: (0.6, 0.76), True: (0.7, 0.8)}
_PLACE_DEGREES = 0.5
_PLACE_MARGIN = 0.06


def split(name: str, examples: Examples, recipe: Recipe) -> Parts:
    parts = _split(name, examples, recipe)
    if (recipe.kind, recipe.preset) == ("fusion", "paper"):  # the paper leaves these rows out
        parts[examples.inputs["ndvi_tile"].isna() | (examples.classes == schema.VOLCANO)] = UNUSED
    return parts


def _split(name: str, examples: Examples, recipe: Recipe) -> Parts:
    random = np.random.default_rng(recipe.seed)
    if name == "random":
        order = pd.Series(random.random(len(examples))).groupby(examples.classes).rank(pct=True)
        return np.searchsorted(_RANDOM_CUTS[recipe.kind == "fusion"], order)
    return forward_split(examples.rows) if name == "forward" else _by_place(examples.rows, random)


def forward_split(rows: pd.DataFrame) -> Parts:
    """By whole days. Far-apart areas, whose years may differ, are cut apart."""
    day = schema.days(rows)
    parts = np.zeros(len(rows), np.intp)
    for _, members in separate_areas(rows):
        parts[members] = np.searchsorted(np.quantile(day[members], _FORWARD_CUTS), day[members])
    return parts


def _by_place(rows: pd.DataFrame, random: np.random.Generator) -> Parts:
    """Test on a quarter of the blocks of the map, but for their rims, which may share a site."""
    blocks, within = np.divmod(np.stack(schema.coordinates(rows)) / _PLACE_DEGREES, 1)
    codes, distinct = pd.factorize(blocks[0] + 1j * blocks[1], sort=True)
    held_out = (random.permutation(len(distinct)) % 4 == 0)[codes]
    rim = (np.abs(within - 0.5) > 0.5 - _PLACE_MARGIN).any(axis=0)
    return np.where(
        held_out, np.where(rim, UNUSED, TEST), np.where(forward_split(rows) == TEST, VALIDATE, FIT)
    )
