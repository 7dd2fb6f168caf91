"""Learn from the stored labels, register the model, and let it take over if it earns that."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from firesift.core.coverage import ALL_DAYS, Coverage
from firesift.core.errors import TooFewLabelsError
from firesift.core.lists import PublishedLists
from firesift.features import labels
from firesift.features.inputs import model_inputs
from firesift.features.thinning import random_gaps, with_empty_cells, with_less_of_the_world
from firesift.features.world import World
from firesift.fires.user_labels import UserFiles
from firesift.flows.context.join import with_context
from firesift.flows.context.rasters import raster_inputs, require_rasters, with_rasters
from firesift.flows.context.sources import context_inputs
from firesift.flows.modelling.registry import images_for, load_model, promote
from firesift.flows.modelling.world import STARTER_ATLAS, known_world, read_atlas
from firesift.flows.tasks import Tasks
from firesift.models.card import Card, Recipe
from firesift.models.examples import Examples
from firesift.models.figures import should_take_over
from firesift.models.serving import Model
from firesift.models.splits import Parts
from firesift.models.training import train_model
from firesift.models.verdicts import NO_CLASS
from firesift.storage.detections import DetectionStore
from firesift.storage.registry import Registry
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    card: Card
    took_over: bool
    why: str


def labelled_examples(
    past: pd.DataFrame,
    coverage: Sequence[Coverage],
    recipe: Recipe,
    workspace: Workspace | None = None,
) -> Examples:
    """The labelled rows of `past`. A workspace adds its context, lists and users' labels."""
    is_paper = recipe.preset == "paper"
    users = None
    if workspace and not is_paper:
        users = UserFiles(workspace).labels(past)
    labelled = past["type"].notna().to_numpy()
    if users is not None:
        labelled = labelled | users.is_corrected | users.at_known_site
    if not labelled.any():
        raise TooFewLabelsError(
            "No stored detection has a label. `firesift ingest` a FIRMS archive, which has a "
            "`type` column, or let `firesift nightly` fetch the region's."
        )
    random = np.random.default_rng(recipe.seed)
    positions = np.sort(random.permutation(np.flatnonzero(labelled))[: recipe.max_rows])
    rows = past.iloc[positions].reset_index(drop=True)
    sources = context_inputs()
    if workspace:
        require_rasters(workspace.settings)
        rows = with_rasters(workspace.settings, with_context(workspace, rows))
        sources = sources | raster_inputs(workspace.settings)

    _log.info("Working out the history of %d labelled detections", len(rows))
    if workspace:
        world = known_world(workspace.settings)
    else:
        world = World(read_atlas(STARTER_ATLAS), PublishedLists.none())
    inputs = model_inputs(rows, past, coverage, sources, world=world)
    disputed = labels.disputed(past)[positions]
    if is_paper:
        return Examples(rows, inputs, None, rows["type"].to_numpy(np.int64), disputed, sources)
    gaps = random_gaps(len(rows), random)
    patchy = with_empty_cells(rows, sources, random)
    thinned = model_inputs(patchy, past, coverage, sources, gaps, world)
    thinned = with_less_of_the_world(thinned, random)

    has_nasa_label = rows["type"].notna().to_numpy()
    classes = np.full(len(rows), NO_CLASS, np.int64)
    classes[has_nasa_label] = labels.classes(rows[has_nasa_label])
    if users is not None:
        users_classes = users[positions].training_classes(inputs)
        by_user = users_classes != NO_CLASS
        classes[by_user] = users_classes[by_user]
        disputed = disputed & ~by_user
    return Examples(rows, inputs, thinned, classes, disputed, sources)[classes != NO_CLASS]


def stored_examples(workspace: Workspace, recipe: Recipe) -> Examples:
    store = DetectionStore(workspace)
    # The store's own order depends on that of ingest, and seeded choices go by position.
    rows = store.read().sort_values(["acquired_at", "id"], ignore_index=True)
    return labelled_examples(rows, store.coverage.read(ALL_DAYS), recipe, workspace)


def fit(
    workspace: Workspace, examples: Examples, recipe: Recipe, part: Parts | None = None
) -> Model:
    """Train a model. A stopped training of the same rows and recipe resumes at its last epoch."""
    parts = "" if part is None else part.astype(np.uint8).tobytes().hex()
    job = f"{examples.fingerprint()} {recipe.model_dump_json()} {parts}"
    with workspace.checkpoints(job) as folder:
        images = images_for(workspace, recipe)
        threads = workspace.settings.training_threads
        return train_model(examples, recipe, folder, threads, images, part)


def train(workspace: Workspace, recipe: Recipe, tasks: Tasks) -> Trained:
    recipe.require_libraries()
    examples = tasks.run("assemble", stored_examples, workspace, recipe)
    model = tasks.run(f"fit {recipe.kind}", fit, workspace, examples, recipe)
    return tasks.run("register", _register, workspace, model, examples)


def _register(workspace: Workspace, model: Model, examples: Examples) -> Trained:
    model = model.with_card(simulated=workspace.simulated)
    Registry(workspace).add(model.card.id, model.files())
    took_over, why = should_take_over(model, load_model(workspace), examples)
    if took_over:
        promote(workspace, model.card.id)
    return Trained(model.card, took_over, why)
