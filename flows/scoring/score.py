"""Score detections against all that is known of their places."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import place_keys
from firesift.core.coverage import Coverage, DayRange
from firesift.core.sensors import SATELLITES
from firesift.core.tables import as_table
from firesift.dataset.past import known_past
from firesift.dataset.rasters import raster_inputs, with_rasters_or_nulls
from firesift.dataset.world import known_world
from firesift.features.history.periods import HISTORY_DAYS
from firesift.features.inputs import input_bands
from firesift.fires.sites import site_ids
from firesift.fires.user_labels import UserFiles
from firesift.flows.context.join import with_context
from firesift.flows.context.land_cover import with_land_cover
from firesift.flows.context.sources import context_inputs
from firesift.flows.detections.summaries import summarised
from firesift.models.reasons import sources_used
from firesift.models.serving import Model
from firesift.models.verdicts import UserLabels, class_names, with_corrections
from firesift.storage.layers import PROPERTIES
from firesift.storage.scored import ANSWER_TYPES
from firesift.storage.workspace import Workspace


def in_scoring_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By time, then satellite, then place."""
    overpass = schema.minutes(rows) * len(SATELLITES) + rows["satellite"].cat.codes.to_numpy()
    by_place = np.argsort(place_keys(*schema.coordinates(rows)))
    order = by_place[np.argsort(overpass[by_place], kind="stable")]
    return rows.iloc[order].reset_index(drop=True)


def score(
    workspace: Workspace,
    rows: pd.DataFrame,
    model: Model,
    observed: Sequence[Coverage] = (),
    user_files: UserFiles | None = None,
) -> pd.DataFrame:
    """The rows in order of time, with the model's answers. `observed` is what their file saw."""
    user_files = user_files or UserFiles(workspace)
    if rows.empty:
        classes = pd.CategoricalDtype(class_names(model.card.recipe.outputs))
        return as_table(rows, schema.DTYPES | PROPERTIES | ANSWER_TYPES | {"class": classes})
    rows = in_scoring_order(rows)
    users = user_files.labels(rows)
    scored = with_answers(workspace, rows, model, users, observed)
    if users is not None:
        scored = with_corrections(scored, users.corrected_class)
    return scored.assign(site_id=site_ids(workspace, scored))


def with_answers(
    workspace: Workspace,
    rows: pd.DataFrame,
    model: Model,
    users: UserLabels | None,
    observed: Sequence[Coverage] = (),
) -> pd.DataFrame:
    """Rows in scoring order, with the answers of the model and the known sites."""
    first_day = rows["acquired_at"].iloc[0].date()
    earlier = summarised(
        workspace, DayRange(first_day - timedelta(HISTORY_DAYS), first_day - timedelta(1))
    )
    past, coverage = known_past(workspace, rows, observed, earlier.files)
    rows = with_context(workspace, rows)
    sources = context_inputs() | raster_inputs(workspace.settings)
    bands = input_bands(
        with_rasters_or_nulls(workspace.settings, rows),
        past,
        coverage,
        sources,
        world=known_world(workspace.settings),
        summaries=earlier.summaries,
        threads=model.threads,
    )
    answers = []
    for positions, inputs in bands:
        of_users = None if users is None else users[positions]
        answer = model.answer(inputs, of_users, rows[["longitude", "latitude"]].iloc[positions])
        answers.append(answer.assign(inputs=sources_used(inputs, sources)))
    return with_land_cover(workspace, rows.join(pd.concat(answers)))


def class_counts(scored: pd.DataFrame) -> dict[str, int]:
    """The number of rows of each of the four classes, and of `other` if the model has that."""
    counts = dict.fromkeys(schema.CLASSES, 0)
    for name, count in scored["class"].value_counts(sort=False).items():
        counts[str(name)] = int(count)
    return counts
