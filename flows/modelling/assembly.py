"""Stored detections with their context, inputs and labels, for export and for training alike."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from firesift.core import schema
from firesift.core.errors import TooFewLabelsError
from firesift.core.tables import as_table
from firesift.dataset.frozen import frozen_labels
from firesift.dataset.labelled import Labelled, surroundings
from firesift.dataset.labels import label_columns
from firesift.dataset.lineage import lineage_of
from firesift.dataset.past import known_past
from firesift.dataset.rasters import raster_inputs, require_rasters, with_rasters
from firesift.dataset.world import known_world
from firesift.features.inputs import model_inputs
from firesift.flows.context.join import context_columns, with_context
from firesift.flows.context.sources import context_inputs
from firesift.storage.selection import Selection
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace


def sources_of(workspace: Workspace) -> schema.ContextInputs:
    return context_inputs() | raster_inputs(workspace.settings)


def with_all_context(
    workspace: Workspace, rows: pd.DataFrame, wanted: Collection[str] | None = None
) -> pd.DataFrame:
    """With nulls for what was never fetched. Sources that have no `wanted` column are not read."""
    types = {name: kind for name, kind in context_columns().items() if not wanted or name in wanted}
    rows = rows.join(as_table(with_context(workspace, rows, types), types))
    if wanted and not any(name.startswith(schema.RASTER_PREFIX) for name in wanted):
        return rows
    return with_rasters(workspace.settings, rows)


def inputs_of(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    past, coverage = known_past(workspace, rows[list(schema.DTYPES)])
    world = known_world(workspace.settings)
    return model_inputs(rows, past, coverage, sources_of(workspace), world=world)


def labels_of(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    return label_columns(workspace, rows, lambda some: inputs_of(workspace, some))


def labelled(selection: Selection, dataset: Path | None = None) -> Labelled:
    """The selected detections of the export, or without one those of the workspace."""
    if dataset:
        return frozen_labels(dataset, selection)
    workspace = selection.workspace
    require_rasters(workspace.settings)
    # The store's own order depends on that of ingest, and seeded choices go by position.
    rows = surroundings(selection).read().sort_values(["acquired_at", "id"], ignore_index=True)
    is_chosen = selection.holds(rows)
    if not is_chosen.any():
        raise TooFewLabelsError(f"{workspace.root} has no detections of that place and time.")
    past, coverage = known_past(workspace, rows)
    sources, world = sources_of(workspace), known_world(workspace.settings)

    def assemble(chosen: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        chosen = with_all_context(workspace, chosen)
        return chosen, model_inputs(chosen, past, coverage, sources, world=world)

    rows, tiles = (
        rows.join(labels_of(workspace, rows)).assign(is_chosen=is_chosen),
        TileStore(workspace),
    )
    return Labelled(rows, past, coverage, sources, assemble, tiles, lineage_of(selection))
