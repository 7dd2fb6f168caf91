"""Classify detections, and group them into fires."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from firesift.api.arguments import (
    Area,
    Day,
    Location,
    Rows,
    days_of,
    fetch_lists,
    region_of,
)
from firesift.api.frames import CallerTable, answered_table, given_files, given_table
from firesift.core.errors import InputError
from firesift.dataset.lineage import changed_at_scoring
from firesift.flows.modelling.registry import load_model
from firesift.flows.opening import open_workspace
from firesift.flows.scoring.on_demand import score_files, score_stored
from firesift.models.serving import Model
from firesift.storage.workspace import Workspace


def score(rows: Rows, *, model: str | None = None, workspace: Location = None) -> gpd.GeoDataFrame:
    """FIRMS detections in the order given, with their own index and columns, and the answers.

    A row that can't be read has null answers. Nothing is stored.
    """
    opened = open_workspace(workspace)
    chosen, given = _model(opened, model), _read(opened, rows)
    fetch_lists(opened)
    return answered_table(given, score_files(opened, given.files, chosen).detections())


def events(
    rows: Rows | None = None,
    *,
    region: Area = None,
    first: Day = None,
    last: Day = None,
    model: str | None = None,
    workspace: Location = None,
) -> gpd.GeoDataFrame:
    """The fires among `rows`, or else among the stored detections, with their perimeters."""
    from firesift.outputs.layers.events import EVENTS  # it is slow to load

    if rows is not None and (first or last):
        raise InputError("Give either rows, or stored days with first and last.")
    opened = open_workspace(workspace)
    chosen, area = _model(opened, model), region_of(opened, region)
    fetch_lists(opened)
    if rows is None:
        scored = score_stored(opened, days_of(first, last), chosen, area)
    else:
        scored = score_files(opened, _read(opened, rows).files, chosen, area)
    return gpd.GeoDataFrame(scored.table(EVENTS), geometry="geometry", crs=4326)


def _read(workspace: Workspace, rows: Rows) -> CallerTable:
    if isinstance(rows, pd.DataFrame):
        given = given_table(rows)
    else:
        given = given_files(_paths(rows), workspace.settings.encoding)
    if count := given.ids.isna().sum():
        cause = next(iter(given.files.bad_rows), "an empty row")
        warnings.warn(
            f"{count:,} of {len(given.ids):,} rows can't be read, and have no answer: {cause}",
            stacklevel=3,
        )
    return given


def _paths(rows: Any) -> list[Path]:
    paths: Sequence[Any] = rows if isinstance(rows, list | tuple) else [rows]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("rows must be a DataFrame, a GeoDataFrame, a path or a list of paths.")
    return [Path(path).expanduser() for path in paths]


def _model(workspace: Workspace, name: str | None) -> Model:
    model = load_model(workspace, name)
    for change in changed_at_scoring(workspace.settings, model.card):
        warnings.warn(change, stacklevel=3)
    return model
