"""Once a week: pull newly released labels, grade past answers against them, and retrain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, END_OF_TIME, DayRange
from firesift.core.errors import InputError, MissingExtraError, ServiceError, TooFewLabelsError
from firesift.core.tables import as_table
from firesift.core.twins import same_detections
from firesift.features import labels
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.regions import find_region
from firesift.flows.modelling.registry import load_model
from firesift.flows.tasks import Progress, Tasks
from firesift.flows.train import Trained, train
from firesift.models.card import Recipe
from firesift.models.figures import figures
from firesift.storage.publication import RegionState
from firesift.storage.scored import SCORED_TYPES, scored_table
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_FAILURES_IN_A_ROW = 2


@dataclass(frozen=True)
class Week:
    # By region.
    grades: dict[str, dict[str, Any]]
    training: str
    trained: Trained | None
    failures: list[str]
    warnings: list[str]


def _first_answers(selection: Selection) -> pd.DataFrame:
    """Those that were given before the row had NASA's label."""
    table = scored_table(selection.workspace)
    columns = ["id", "acquired_at", "longitude", "latitude", "satellite", "first_class"]
    parts = [as_table([], SCORED_TYPES)[columns]]
    for rows in map(table.read, table.days(selection.days)):
        is_graded = rows["first_class"].notna() & (rows["first_processing"] != "standard")
        parts.append(rows.loc[is_graded, columns])
    return pd.concat(parts, ignore_index=True)


def grade(selection: Selection) -> dict[str, Any]:
    """How the model's first answers agree with the labels that came later."""
    rows = selection.read()
    disputed, has_label = labels.disputed(rows), rows["type"].notna().to_numpy()
    rows, disputed = rows[has_label], disputed[has_label]
    answers = _first_answers(selection)
    at = same_detections(rows, answers)
    codes = {name: code for code, name in enumerate(schema.CLASSES)} | {"other": schema.STATIC_LAND}
    predicted = answers["first_class"].map(codes).to_numpy(int)[at[at >= 0]]
    truth, trusted = labels.classes(rows[at >= 0]), ~disputed[at >= 0]
    return {
        # Each satellite's labels are released at their own pace.
        "newest_labels": {
            str(satellite): str(times.max())
            for satellite, times in rows.groupby("satellite", observed=True)["acquired_at"]
        },
        "undisputed": figures(truth[trusted], predicted[trusted]).model_dump(),
        "all_labels": figures(truth, predicted).model_dump(),
        "everything_is_a_fire": figures(truth[trusted], np.zeros(trusted.sum(), int)).model_dump(),
    }


def run_week(
    workspace: Workspace, regions: Sequence[str], now: datetime | None, tasks: Tasks
) -> Week:
    now = now or datetime.now(UTC)
    days = DayRange(now.date() - timedelta(days=workspace.settings.history_days), now.date())
    pulled = Progress(_FAILURES_IN_A_ROW, wait_for_quota=True)
    grades = {}
    for text in regions:
        try:
            region = find_region(workspace, text)
        except (InputError, ServiceError) as error:  # it must not cost the other regions
            pulled.failures.append(str(error))
            continue
        FirmsPull(workspace, region, days, now, pulled).run(tasks)
        selection = Selection(workspace, region, days, now)
        grades[region.name] = tasks.run(f"grade {region.name}", grade, selection)
        RegionState(workspace, region.name).write("grades", grades[region.name])

    newly_labelled = {}
    for name, graded in grades.items():
        learnt = RegionState(workspace, name).read("training").get("newest_labels")
        if graded["newest_labels"] and graded["newest_labels"] != learnt:
            newly_labelled[name] = graded["newest_labels"]
    outcome, trained = "There are no new labels.", None
    if newly_labelled:
        try:
            outcome, trained = _retrain(workspace, tasks)
        except MissingExtraError as error:
            outcome = str(error)
            pulled.failures.append(outcome)
            newly_labelled = {}  # they stay new, for the first week that has the extra
    for name, newest in newly_labelled.items():
        RegionState(workspace, name).write(
            "training", {"newest_labels": newest, "outcome": outcome}
        )
    return Week(grades, outcome, trained, pulled.failures, [*pulled.failures, *pulled.notes])


def _retrain(workspace: Workspace, tasks: Tasks) -> tuple[str, Trained | None]:
    """Train the serving model's recipe on the whole workspace, and say what came of it."""
    serving = load_model(workspace).card.recipe
    recipe = Recipe() if serving.preset == "paper" else serving
    everything = Selection(workspace, None, ALL_DAYS, END_OF_TIME)
    try:
        trained = train(everything, recipe.model_copy(update={"test_from": None}), tasks)
    except TooFewLabelsError as error:
        return str(error), None
    verb = "now serves" if trained.took_over else "does not take over"
    return f"{trained.card.id} {verb}: {trained.why}.", trained
