"""Labelled detections, from a workspace or from an export, and the examples made of them."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, Coverage, DayRange, span_of
from firesift.core.errors import TooFewLabelsError, WorkspaceError
from firesift.core.lineage import Lineage
from firesift.dataset.labels import fire_numbers
from firesift.features import labels
from firesift.features.history.periods import Withheld
from firesift.features.inputs import model_inputs
from firesift.features.thinning import random_gaps, with_empty_cells, with_less_of_the_world
from firesift.features.world import WORLD_COLUMNS
from firesift.fires.whole_fires import around
from firesift.models.card import Card, Recipe
from firesift.models.examples import Examples
from firesift.models.places import Mask
from firesift.models.splits import TEST, UNUSED, split
from firesift.storage.selection import Selection
from firesift.storage.tile_store import TileStore

_log = logging.getLogger(__name__)
TILE_DIGEST = "ndvi_tile_digest"
# This bounds memory. Any sample past it is the same for every model.
_MOST_TEST_ROWS = 1_000_000
_LONGEST_FIRE = timedelta(days=90)


@dataclass(frozen=True)
class Labelled:
    # In order of time, with `corrected_label`, `disputed` and `is_chosen`. Those that are not
    # chosen lie around the others, and show where their fires came from.
    detections: pd.DataFrame
    # Every detection that counts as history, and what was watched.
    past: pd.DataFrame
    coverage: Sequence[Coverage]
    sources: schema.ContextInputs
    # From some of the detections, to the same with their context, and their inputs.
    assemble: Callable[[pd.DataFrame], tuple[pd.DataFrame, pd.DataFrame]]
    tiles: TileStore
    made_from: Lineage

    @cached_property
    def _with_fires(self) -> pd.DataFrame:
        return self.detections.assign(fire=fire_numbers(self.detections))

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The chosen ones that have a label, with the number of their `fire`."""
        rows = self._with_fires
        has_label = (rows["corrected_label"].notna() | rows["disputed"]) & rows["is_chosen"]
        if not has_label.any():
            raise TooFewLabelsError(
                "No chosen detection has a label. `firesift ingest` a FIRMS archive, which has a "
                "`type` column, or let `firesift backfill` fetch the region's."
            )
        return rows[has_label]

    @cached_property
    def digest(self) -> str:
        return _digest(self.rows[["id", "type"]])

    def lineage(self, examples: Examples) -> Lineage:
        """For the card of a model that learns from these."""
        tiles = _digest(examples.inputs[[TILE_DIGEST]]) if TILE_DIGEST in examples.inputs else None
        return self.made_from.model_copy(update={"rows": self.digest, "tiles": tiles})

    def to_learn(self, recipe: Recipe, split_name: str | None = None) -> Examples:
        """The rows of all three parts. `max_rows` samples those to learn from, and no others."""
        rows = self._with_parts(recipe, split_name or recipe.own_split)
        random = np.random.default_rng(recipe.seed)
        learnt = _at_most(recipe.max_rows, rows[rows["part"] < TEST], random)
        tested = _at_most(_MOST_TEST_ROWS, rows[rows["part"] == TEST], np.random.default_rng(0))
        if tested.empty:
            raise TooFewLabelsError(
                f"No labelled row is left to test on. Those here are of {span_of(self.rows)}."
            )
        examples = self.examples(pd.concat([learnt, tested]).sort_index(), recipe)
        if recipe.preset != "paper":
            return replace(examples, thinned=self._thinned(examples, random))
        if recipe.kind == "fusion":  # the paper leaves these rows out
            has_tile = examples.inputs["ndvi_tile"].notna().to_numpy()
            return examples[has_tile & (examples.classes != schema.VOLCANO)]
        return examples

    def unseen(self, *cards: Card) -> pd.DataFrame:
        """The rows that none of the models has learnt from. It raises if there are none."""
        is_new = np.logical_and.reduce([self._is_new_to(card) for card in cards])
        if not (is_new & ~self.rows["disputed"]).any():
            learnt = ", and ".join(f"{card.id} up to {card.last_day}" for card in cards)
            raise TooFewLabelsError(
                f"No labelled row is left to test on. Those here are of {span_of(self.rows)}, and "
                f"these places were learnt by {learnt}. Add later labels, or those of elsewhere."
            )
        return _at_most(_MOST_TEST_ROWS, self.rows[is_new], np.random.default_rng(0))

    def are_those_of(self, card: Card) -> bool:
        """Whether the model was trained on these very rows."""
        return card.lineage is not None and card.lineage.rows == self.digest

    def _is_new_to(self, card: Card) -> Mask:
        is_new = card.has_not_seen(self._with_fires)[self.rows.index]
        if card.recipe.own_split == "random" and self.are_those_of(card):
            rows = self._with_parts(card.recipe, "random")
            is_new |= self.rows.index.isin(rows.index[rows["part"] == TEST])
        return is_new

    def _with_parts(self, recipe: Recipe, split_name: str) -> pd.DataFrame:
        rows = self.rows.dropna(subset="type") if recipe.preset == "paper" else self.rows
        if rows.empty:
            raise TooFewLabelsError("The paper's presets need NASA's labels, and no row has one.")
        rows = rows.assign(part=split(split_name, rows, recipe))
        return rows[rows["part"] != UNUSED]

    def examples(self, rows: pd.DataFrame, *recipes: Recipe) -> Examples:
        """Some of `rows`, for models of these recipes. The paper's go by NASA's own labels."""
        is_paper = all(recipe.preset == "paper" for recipe in recipes)
        if is_paper:
            rows = rows.dropna(subset="type")
        if rows.empty:
            raise TooFewLabelsError("No labelled row is left: one fire spans all their days.")
        _log.info("Working out the inputs of %d labelled detections", len(rows))
        rows, inputs = self.assemble(rows)
        rows, inputs = rows.reset_index(drop=True), inputs.reset_index(drop=True)
        if any(recipe.kind == "fusion" for recipe in recipes):
            inputs = inputs.assign(**{TILE_DIGEST: self._tile_digests(rows, inputs["ndvi_tile"])})
        disputed = rows["disputed"].to_numpy()
        label = rows["type" if is_paper else "corrected_label"]
        classes = label.to_numpy(np.int64, na_value=0, copy=True)
        if not is_paper:
            classes[disputed] = labels.classes(rows[disputed])
        return Examples(rows, inputs, None, classes, disputed, self.sources)

    def _tile_digests(self, rows: pd.DataFrame, references: pd.Series) -> pd.Series:
        found = self.tiles.digests(references)
        if TILE_DIGEST not in rows:
            return found
        differing = references[found.fillna("") != rows[TILE_DIGEST].fillna("")]
        if len(differing):
            raise WorkspaceError(
                f"{differing.nunique():,} tiles are not as the dataset recorded them, such as "
                f"{differing.iloc[0]}. `firesift backfill --only ndvi` fetches missing ones again, "
                "and `firesift export --tiles` keeps a copy beside the dataset."
            )
        return found

    def without_history(self, examples: Examples) -> pd.DataFrame:
        """The inputs as they would be on a workspace's first night."""
        return self._with_gaps(examples, examples.rows, Withheld.everything(len(examples)))

    def _thinned(self, examples: Examples, random: np.random.Generator) -> pd.DataFrame:
        gaps = random_gaps(len(examples), random)
        patchy = with_empty_cells(examples.rows, self.sources, random)
        return with_less_of_the_world(self._with_gaps(examples, patchy, gaps), random)

    def _with_gaps(self, examples: Examples, rows: pd.DataFrame, gaps: Withheld) -> pd.DataFrame:
        inputs = model_inputs(rows, self.past, self.coverage, self.sources, gaps)
        observed = inputs.drop(columns=list(WORLD_COLUMNS))
        kept = examples.inputs.drop(columns=observed.columns)
        return pd.concat([observed, kept], axis=1)[examples.inputs.columns]


def surroundings(selection: Selection) -> Selection:
    """Wide enough to hold the start of the selection's fires."""
    days = DayRange(selection.days.first - _LONGEST_FIRE, selection.days.last) & ALL_DAYS
    return replace(selection, region=around(selection.region), days=days)


def _at_most(count: int, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return rows.iloc[np.sort(random.permutation(len(rows))[:count])]


def _digest(table: pd.DataFrame) -> str:
    hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(hashes.tobytes()).hexdigest()[:16]
