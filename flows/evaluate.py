"""Test a model's recipe on each of the three splits, and write its report."""

import logging
from functools import partial

from firesift.core import schema
from firesift.core.errors import TooFewLabelsError, WorkspaceError
from firesift.features.history.periods import Withheld
from firesift.features.inputs import model_inputs
from firesift.fires.facts.places import place_names
from firesift.flows.context.rasters import require_rasters
from firesift.flows.modelling.world import known_world
from firesift.flows.scoring.score import known_past
from firesift.flows.train import fit, stored_examples
from firesift.models.card import Recipe
from firesift.models.examples import Examples
from firesift.models.report.detections import Trial, detection_report
from firesift.models.report.page import Page
from firesift.models.serving import Model
from firesift.models.splits import SPLITS, TEST, split
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def evaluate(workspace: Workspace, model: Model) -> Page:
    """Report on a model. Where it learnt from a split's test rows, its recipe is fitted anew."""
    model.card.recipe.require_libraries()
    require_rasters(workspace.settings, model.card.inputs)
    examples = stored_examples(workspace, model.card.recipe)
    trials, notes = {}, []
    for name in SPLITS:
        _log.info("Evaluating on the %s split", name)
        try:
            trials[name] = _trial(workspace, model, examples, name)
        except WorkspaceError as error:
            if name == "forward":
                raise
            cause = str(error).replace(str(workspace.root), "the workspace")
            notes.append(f"The {name} split is left out. {cause}")
            continue
        if trials[name].model is not model:
            notes.append(f"For the {name} split, its recipe was trained again on this workspace.")

    rows = trials["forward"].test.rows
    past, coverage = known_past(workspace, rows[list(schema.DTYPES)])
    no_history = model_inputs(
        rows,
        past,
        coverage,
        examples.context_inputs,
        Withheld.everything(len(rows)),
        known_world(workspace.settings),
    )
    page = detection_report(model, trials, no_history, partial(place_names, workspace))
    if workspace.simulated or model.card.simulated:
        page.summary.insert(0, "The data is simulated: no figure here is an accuracy.")
    page.notes += notes
    return page


def _trial(workspace: Workspace, model: Model, examples: Examples, split_name: str) -> Trial:
    """A model that never saw the split's test rows, and trees fitted on the split as a baseline."""
    recipe = model.card.recipe
    part = split(split_name, examples, recipe)
    test = examples[part == TEST]
    if test.disputed.all():
        raise WorkspaceError("It has no rows to test on.")
    fitted_on_this_split = (
        split_name == recipe.own_split and examples.fingerprint() == model.card.fingerprint
    )
    if not fitted_on_this_split and model.card.learnt(test.rows).any():
        model = fit(workspace, examples, recipe, part)
        fitted_on_this_split = True
    if recipe.kind == "trees" and fitted_on_this_split:
        return Trial(model, model, test)
    try:
        trees = fit(workspace, examples, Recipe(seed=recipe.seed), part)
    except TooFewLabelsError:  # the other baselines are still given
        trees = None
    return Trial(model, trees, test)
