"""The labels that models learn: NASA's, corrected, with the user's own over them."""

from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.coverage import DayRange, span_of
from firesift.core.ids import among
from firesift.core.persistence import DISPUTED_CELL
from firesift.features import labels
from firesift.features.fires.links import linked
from firesift.features.inputs import Surroundings
from firesift.fires.user_labels import UserFiles
from firesift.models.verdicts import NO_CLASS
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

LABEL_TYPES = {"corrected_label": "Int8", "disputed": "bool"}


def label_columns(
    workspace: Workspace, rows: pd.DataFrame, inputs_of: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """`inputs_of` is asked only about rows at known sites, where a fire keeps NASA's label."""
    has_label = rows["type"].notna().to_numpy()
    classes = np.full(len(rows), NO_CLASS)
    classes[has_label] = labels.classes(rows[has_label])
    disputed = _disputed(workspace, rows)
    users = UserFiles(workspace).labels(rows)
    if users is not None:
        by_user, at_site = users.corrected_class.copy(), np.flatnonzero(users.at_known_site)
        if len(at_site):
            by_user[at_site] = users[at_site].training_classes(inputs_of(rows.iloc[at_site]))
        classes = np.where(by_user == NO_CLASS, classes, by_user)
        disputed = disputed & (by_user == NO_CLASS)
    corrected = pd.Series(classes, rows.index, "Int8").mask(disputed | (classes == NO_CLASS))
    return pd.DataFrame({"corrected_label": corrected, "disputed": disputed})


def _disputed(workspace: Workspace, rows: pd.DataFrame) -> np.ndarray:
    """By the whole calendar years of the rows' places, whichever days were chosen."""
    fires = rows[rows["type"].eq(schema.FIRE).fillna(False)]
    if fires.empty:
        return np.zeros(len(rows), bool)
    days, near = span_of(fires), Surroundings(fires, km=1)
    years = DayRange(date(days.first.year, 1, 1), date(days.last.year, 12, 31))
    columns = ["id", "acquired_at", "longitude", "latitude", "type"]
    stored = DetectionStore(workspace).read(years, near.box, near.holds, columns)
    return among(rows["id"], stored["id"][labels.disputed(stored)])


def fire_numbers(rows: pd.DataFrame) -> Ints:
    """A number that the rows of one fire share. Each row of a plant has its own.

    Rows link as those of events do, whatever their label, since a model may take any for a fire.
    """
    at_plant = DISPUTED_CELL.holds(rows) | rows["disputed"].to_numpy()
    is_fire = rows["corrected_label"].eq(schema.FIRE).to_numpy(bool, na_value=False)
    linking = np.flatnonzero(~at_plant | is_fire)
    numbers = np.arange(len(rows))
    numbers[linking] = linking[linked(rows.iloc[linking])]
    return numbers
