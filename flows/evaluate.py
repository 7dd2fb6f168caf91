"""Test a model's recipe on each of the three splits, and write its report."""

import logging
from contextlib import suppress

import numpy as np

from firesift.core import schema
from firesift.core.errors import TooFewLabelsError, WorkspaceError
from firesift.features.history import AGES, Withheld
from firesift.features.inputs import model_inputs
from firesift.flows.score import known_past
from firesift.flows.train import fit, stored_examples
from firesift.models.card import Recipe
from firesift.models.report.detections import Trial, detection_report
from firesift.models.report.page import Page
from firesift.models.serving import Model
from firesift.models.splits import SPLITS, TEST, split
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def evaluate(workspace: Workspace, model: Model) -> Page:
    """The model itself answers where the test rows are new to it. Elsewhere it is fitted anew."""
    recipe = model.card.recipe
    examples = stored_examples(workspace, recipe)
    trials, notes = {}, []
    for name in SPLITS:
        _log.info("Evaluating on the %s split", name)
        part = split(name, examples, recipe)
        test = examples[part == TEST]
        same = name == recipe.own_split and examples.fingerprint() == model.card.fingerprint
        try:
            if test.disputed.all():
                raise WorkspaceError("It has no rows to test on.")
            if same or not model.card.learnt(test.rows).any():
                tried = model
            else:
                tried = fit(workspace, examples, recipe, part)
                notes.append(
                    f"For the {name} split, its recipe was trained again on this workspace."
                )
            own = recipe.kind == "trees" and (same or tried is not model)
            trees = None
            with suppress(TooFewLabelsError):  # the other baselines are still given
                trees = tried if own else fit(workspace, examples, Recipe(seed=recipe.seed), part)
        except WorkspaceError as error:
            if name == "forward":
                raise
            notes.append(f"The {name} split is left out. {error}")
        else:
            trials[name] = Trial(tried, trees, test)
    rows = trials["forward"].test.rows
    everything = Withheld(
        np.zeros(len(rows), int), np.full(len(rows), len(AGES) - 1), np.ones(len(rows), bool)
    )
    no_history = model_inputs(
        rows, *known_past(workspace, rows[list(schema.DTYPES)]), examples.context_inputs, everything
    )
    page = detection_report(model, trials, no_history)
    page.notes += notes
    return page
