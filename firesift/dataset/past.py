"""The stored detections that bear on some rows' inputs."""

from collections.abc import Collection, Sequence

import pandas as pd

from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange
from firesift.core.sensors import sensor_values
from firesift.features.history.inputs import HISTORY_KM
from firesift.features.history.periods import HISTORY_DAYS
from firesift.features.history.pixels import PIXEL_COLUMNS
from firesift.features.inputs import Surroundings
from firesift.storage.detections import DetectionStore
from firesift.storage.superseding import has_better_twin
from firesift.storage.workspace import Workspace


def known_past(
    workspace: Workspace,
    rows: pd.DataFrame,
    observed: Sequence[Coverage] = (),
    summarised_files: Collection[str] = (),
) -> tuple[pd.DataFrame, list[Coverage]]:
    """The rows with their stored neighbours, each once, and the record of what was watched.

    Of the `summarised_files` it reads only the days that clusters need.
    """
    store, day = DetectionStore(workspace), schema.days(rows)
    days = DayRange(schema.day_of(day.min() - HISTORY_DAYS), schema.day_of(day.max()))
    older = DayRange(days.first, schema.day_of(day.min() - 2))
    # Clusters reach wider than history does, but only a day back.
    eve = DayRange(schema.day_of(day.min() - 1), schema.day_of(day.min() - 1))
    own_days = DayRange(schema.day_of(day.min()), days.last)
    parts = []
    if store.stored_months(older):
        near = Surroundings(rows, HISTORY_KM)
        parts.append(store.read(older, near.box, near.holds, PIXEL_COLUMNS, summarised_files))
    if store.stored_months(DayRange(eve.first, days.last)):
        near = Surroundings(rows)
        parts.append(store.read(eve, near.box, columns=PIXEL_COLUMNS))
        stored = store.read(own_days, near.box, near.holds)
        if len(stored):
            rows = schema.without_copies(pd.concat([stored, rows]))
    is_history = sensor_values(rows, "feeds_history") & ~has_better_twin(rows)
    parts.append(rows.loc[is_history, PIXEL_COLUMNS])
    return pd.concat(parts, ignore_index=True), [*store.coverage.read(days), *observed]
