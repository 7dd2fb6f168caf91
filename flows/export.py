"""The assembled dataset: a row for each detection, in the paper's column names."""

from collections.abc import Iterator

import pandas as pd

from firesift.core import context, schema
from firesift.core.errors import WorkspaceError
from firesift.core.tables import as_table
from firesift.features.inputs import model_inputs
from firesift.flows.context.join import context_columns, with_context
from firesift.flows.context.rasters import raster_inputs, require_rasters, with_rasters
from firesift.flows.context.sources import context_inputs
from firesift.flows.modelling.world import known_world
from firesift.flows.scoring.score import known_past
from firesift.storage.selection import Selection

PAPER_COLUMNS = (
    *("latitude", "longitude", "bright_ti4", "bright_ti5", "frp", "daynight", "scan", "track"),
    *("acq_date", "acq_time", "satellite", "instrument", "confidence", "version", "type"),
    *context.WEATHER,
    *context.TERRAIN,
)
# Each chunk reads three years of history, so a few large ones cost less than one a month.
_ROWS_PER_CHUNK = 200_000


def dataset_chunks(selection: Selection, answers: bool = False) -> Iterator[pd.DataFrame]:
    """The selected detections with their context and model inputs, in chunks, in order of time.

    `answers` adds each row's class, probability of fire and event, and its part in training,
    with whether the serving model may have learnt from it.
    """
    require_rasters(selection.workspace.settings)
    if not answers:
        return _chunks(selection)
    from firesift.flows.export_answers import with_answer_columns  # it loads the training libraries

    return with_answer_columns(selection, _chunks(selection))


def _chunks(selection: Selection) -> Iterator[pd.DataFrame]:
    months: list[pd.DataFrame] = []
    for _, rows in selection.months("Assembling"):
        if sum(map(len, months)) >= _ROWS_PER_CHUNK:
            yield _assemble(selection, months)
            months = []
        months.append(rows)
    if not months:
        raise WorkspaceError(
            f"{selection.workspace.root} has no detections of that place and time."
        )
    yield _assemble(selection, months)


def _assemble(selection: Selection, months: list[pd.DataFrame]) -> pd.DataFrame:
    workspace = selection.workspace
    detections = pd.concat(months).sort_values(["acquired_at", "id"], ignore_index=True)
    rows = as_table(with_context(workspace, detections), schema.DTYPES | context_columns())
    rows = with_rasters(workspace.settings, rows)
    sources = context_inputs() | raster_inputs(workspace.settings)
    past, coverage = known_past(workspace, detections)
    inputs = model_inputs(rows, past, coverage, sources, world=known_world(workspace.settings))
    when = rows["acquired_at"].dt
    rows = rows.assign(acq_date=when.strftime("%Y-%m-%d"), acq_time=when.strftime("%H%M"))
    paper_columns = rows[list(PAPER_COLUMNS)]
    other_columns = rows.drop(columns=list(PAPER_COLUMNS))
    derived_inputs = inputs.drop(columns=rows.columns, errors="ignore")
    return pd.concat([paper_columns, other_columns, derived_inputs], axis=1)
