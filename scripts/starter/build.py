"""Make the starter's atlas, and fit its trees."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from firesift.core import schema
from firesift.features.atlas import VIIRS, Atlas
from firesift.features.atlas_building import build_atlas, daily_counts
from firesift.features.thinning import with_less_of_the_world
from firesift.models.card import Card, Recipe, extents
from firesift.models.examples import Examples
from firesift.models.figures import measure
from firesift.models.serving import Model
from firesift.models.training import calibrate
from firesift.models.trees import fit_trees
from scripts.starter.archives import LAST_YEAR, LabelledArchives

_TUNING = {"max_bin": 63, "num_leaves": 40, "num_iterations": 140, "learning_rate": 0.12}
# The rule for open sea reads these. The past of one cell only serves to copy NASA's own mask.
_NOT_READ = ("open_sea", "near_shore", "cell_")


def starter_atlas(archives: LabelledArchives) -> Atlas:
    whole = [daily_counts(archives.modis), daily_counts(archives.viirs)]
    return build_atlas([*whole, daily_counts(archives.sample, is_sample=True)])


def atlas_to_learn_with(atlas: Atlas) -> Atlas:
    """Without whole VIIRS archives, as most of the world is. They would make VIIRS look easy."""
    return Atlas(*(table[table["source"] != VIIRS] for table in (atlas.records, atlas.watched)))


def with_sources_dropped(examples: Examples, seed: int = 0) -> Examples:
    """Both views of each row lose the atlas and the lists at random, whatever their history."""
    random = np.random.default_rng(seed)
    assert examples.thinned is not None
    return replace(
        examples,
        inputs=with_less_of_the_world(examples.inputs, random),
        thinned=with_less_of_the_world(examples.thinned, random),
    )


def fit_starter(examples: Examples, threads: int = 1, names: Sequence[str] | None = None) -> Model:
    """Trees that are not yet calibrated. By default they read every input that they should."""
    if names is None:
        numbers = examples.inputs.select_dtypes("number").columns
        names = [name for name in numbers if not name.startswith(_NOT_READ)]
    graphs = fit_trees(
        with_sources_dropped(examples), list(names), 0, threads, _TUNING, thinned_weight=1
    )
    card = Card(
        id=f"starter-{hashlib.sha256(graphs['fire']).hexdigest()[:8]}",
        recipe=Recipe(),
        trained_at=datetime.now(UTC),
        inputs=list(names),
        knows=["flares", "atlas", "volcanoes"],
        learnt_from=extents(examples.rows),
        rows_by_class={n: int((examples.classes == c).sum()) for c, n in enumerate(schema.CLASSES)},
        fingerprint=examples.fingerprint(),
    )
    return Model(card, graphs, threads)


def build_starter(examples: Examples, threads: int = 1) -> Model:
    """A fit without the last year is calibrated and measured on it. A fit on all years serves."""
    is_late = (examples.rows["acquired_at"].dt.year >= LAST_YEAR).to_numpy()
    early, origin = fit_starter(examples[~is_late], threads), examples.rows["origin"].to_numpy()
    # Of VIIRS, only the sample has fires and other sources in the world's own proportions.
    sample, modis = (examples[is_late & (origin == name)] for name in ("sample", "MODIS"))
    calibrations = {
        "calibration": calibrate(early, with_sources_dropped(sample)),
        "modis_calibration": calibrate(early, with_sources_dropped(modis)),
    }
    real = examples[is_late & np.isin(origin, ["MODIS", "VIIRS"])]
    figures = measure(early.with_card(**calibrations), real)
    return fit_starter(examples, threads).with_card(**calibrations, figures=figures)
