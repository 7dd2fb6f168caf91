"""Learn from the stored labels, register the model, and let it take over if it earns that."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from firesift.core.coverage import Coverage
from firesift.core.errors import WorkspaceError
from firesift.features import labels
from firesift.features.inputs import model_inputs
from firesift.features.thinning import random_gaps, with_empty_cells
from firesift.flows.choice import load_model, promote
from firesift.models.card import Card
from firesift.models.examples import Examples
from firesift.models.figures import should_take_over
from firesift.models.training import train_trees
from firesift.storage.detections import ALL_DAYS, DetectionStore
from firesift.storage.registry import Registry
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Past this a random sample is learnt from. Every row still counts as history.
MAX_EXAMPLES = 1_000_000


@dataclass(frozen=True)
class Trained:
    card: Card
    took_over: bool
    why: str


def labelled_examples(past: pd.DataFrame, coverage: Sequence[Coverage], seed: int) -> Examples:
    labelled = past["type"].notna().to_numpy()
    if not labelled.any():
        raise WorkspaceError(
            "No stored detection has a label. `firesift ingest` a FIRMS archive, which has a "
            "`type` column, or let `firesift nightly` fetch the region's."
        )
    random = np.random.default_rng(seed)
    positions = np.sort(random.permutation(np.flatnonzero(labelled))[:MAX_EXAMPLES])
    rows = past.iloc[positions].reset_index(drop=True)
    _log.info("Working out the history of %d labelled detections", len(rows))
    gaps = random_gaps(len(rows), random)
    return Examples(
        rows,
        model_inputs(rows, past, coverage),
        model_inputs(with_empty_cells(rows, random), past, coverage, gaps),
        labels.classes(rows),
        labels.disputed(past)[positions],
    )


def train(workspace: Workspace, seed: int = 0) -> Trained:
    store = DetectionStore(workspace)
    examples = labelled_examples(store.read(), store.coverage.read(ALL_DAYS), seed)
    model = train_trees(examples, seed, workspace.settings.threads)
    model = replace(model, card=model.card.model_copy(update={"simulated": workspace.simulated}))
    Registry(workspace).add(model.card.id, model.files())
    took_over, why = should_take_over(model, load_model(workspace), examples)
    if took_over:
        promote(workspace, model.card.id)
    return Trained(model.card, took_over, why)
