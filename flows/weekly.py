"""Once a week: pull newly released labels, grade past answers against them, and retrain."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import TooFewLabelsError
from firesift.features import labels
from firesift.features.linking import reprocessed_as
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection
from firesift.flows.modelling.registry import load_model
from firesift.flows.orchestration.tasks import Outcome, Tasks
from firesift.flows.train import train
from firesift.models.card import Recipe
from firesift.models.figures import figures
from firesift.storage.answers import answers_table
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace

_FAILURES_IN_A_ROW = 2


@dataclass(frozen=True)
class Week:
    grades: dict[str, Any]
    training: str
    warnings: list[str]


def grade(selection: Selection) -> dict[str, Any]:
    """How the nightly answers agree with the labels that came later."""
    rows = selection.read()
    disputed, has_label = labels.disputed(rows), rows["type"].notna().to_numpy()
    rows, disputed = rows[has_label], disputed[has_label]
    answers = answers_table(selection.workspace).read(schema.days(rows))
    at = reprocessed_as(rows, answers)
    codes = {name: code for code, name in enumerate(schema.CLASSES)} | {"other": schema.STATIC_LAND}
    said = answers["class"].map(codes).to_numpy(int)[at[at >= 0]]
    truth, trusted = labels.classes(rows[at >= 0]), ~disputed[at >= 0]
    return {
        # Each satellite's labels are released at their own pace.
        "newest_labels": {
            str(satellite): str(times.max())
            for satellite, times in rows.groupby("satellite", observed=True)["acquired_at"]
        },
        "undisputed": figures(truth[trusted], said[trusted]).model_dump(),
        "all_labels": figures(truth, said).model_dump(),
        "everything_is_a_fire": figures(truth[trusted], np.zeros(trusted.sum(), int)).model_dump(),
    }


def run_week(
    workspace: Workspace, region_text: str | None, now: datetime | None, tasks: Tasks
) -> Week:
    region, now = find_region(workspace, region_text), now or datetime.now(UTC)
    days = DayRange(now.date() - timedelta(days=workspace.settings.history_days), now.date())
    FirmsPull(workspace, region, days, now, pulled := Outcome(_FAILURES_IN_A_ROW)).run(tasks)
    state, selection = RegionState(workspace, region.name), Selection(workspace, region, days, now)
    grades = tasks.run("grade", grade, selection)
    state.write("grades", grades)

    outcome, newest = "There are no new labels.", grades["newest_labels"]
    if newest and newest != state.read("training").get("newest_labels"):
        serving = load_model(workspace).card.recipe
        try:
            trained = train(workspace, Recipe() if serving.preset == "paper" else serving, tasks)
            verb = "now serves" if trained.took_over else "does not take over"
            outcome = f"{trained.card.id} {verb}: {trained.why}."
        except TooFewLabelsError as error:
            outcome = str(error)
        state.write("training", {"newest_labels": newest, "outcome": outcome})
    return Week(grades, outcome, [*pulled.failures, *pulled.notes])
