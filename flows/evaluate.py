"""Report on a model, by rows that it has not learnt from, and on its recipe by fitting it anew."""

import logging
from functools import partial
from pathlib import Path

from firesift.core.errors import TooFewLabelsError
from firesift.dataset.labelled import Labelled
from firesift.fires.facts.places import place_names
from firesift.flows.modelling.testing import labelled_for, unseen_by
from firesift.models.card import Recipe
from firesift.models.report.detections import Trial, add_refits, add_test, new_report
from firesift.models.report.page import Page
from firesift.models.serving import Model
from firesift.models.splits import SPLITS, TEST
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def evaluate(selection: Selection, model: Model, dataset: Path | None, refit: bool) -> Page:
    workspace = selection.workspace
    data, (model,), notes = labelled_for(selection, dataset, [model])
    page = new_report(model.card, notes, data.made_from)
    try:
        test = unseen_by(data, [model])
    except TooFewLabelsError as error:
        if not refit:
            raise TooFewLabelsError(f"{error} --refit tests its recipe instead.") from None
        page.summary.append(f"This model was not tested. {error}")
    else:
        locate = partial(place_names, workspace)
        add_test(page, Trial(model, test), data.without_history(test), locate)
    if refit:
        model.card.recipe.require_libraries()
        trials = {}
        for name in SPLITS:
            _log.info("Fitting the recipe on the %s split", name)
            try:
                trials[name] = _refitted(workspace, data, model.card.recipe, name)
            except TooFewLabelsError as error:
                page.notes.append(f"The {name} split is left out. {error}")
        add_refits(page, trials)
    return page


def _refitted(workspace: Workspace, data: Labelled, recipe: Recipe, split_name: str) -> Trial:
    from firesift.flows.train import fit  # only this part needs the training libraries

    examples = data.to_learn(recipe, split_name)
    test = examples[examples.part == TEST]
    if test.disputed.all():
        raise TooFewLabelsError("It has no rows to test on.")
    return Trial(fit(workspace, data, examples, recipe), test)
