"""An export as a dataset of record: all that it takes to train, whatever the workspace becomes."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange, runs_of
from firesift.core.errors import InputError
from firesift.core.lineage import Lineage
from firesift.core.region import Region
from firesift.core.tables import as_table
from firesift.dataset.labelled import TILE_DIGEST, Labelled
from firesift.dataset.labels import LABEL_TYPES
from firesift.dataset.lineage import scope_of
from firesift.features.inputs import input_names
from firesift.storage.exports import read_dataset, tiles_folder
from firesift.storage.selection import Selection
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace


def training_record(
    coverage: Sequence[Coverage], sources: schema.ContextInputs, selection: Selection
) -> str:
    """What training needs besides the rows. It is one text, since pandas copies `attrs` often."""
    watched: dict[tuple[str, str], set[date]] = {}
    for part in _within(coverage, selection.region, selection.days):
        watched.setdefault((part.satellite, part.area.wkb_hex), set()).update(part.days)
    described = [
        {"satellite": satellite, "area": area, "days": [[r.first, r.last] for r in runs_of(days)]}
        for (satellite, area), days in watched.items()
    ]
    return json.dumps({"sources": sources, "watched": described}, default=str)


def _within(coverage: Sequence[Coverage], region: Region | None, days: DayRange) -> list[Coverage]:
    """The file has no rows of other days and places, so they must not count as quiet."""
    parts = [replace(part, days=part.days & days) for part in coverage if len(part.days & days)]
    if region is None:
        return parts
    areas = {area: area & region.area for area in {part.area for part in parts}}
    return [replace(part, area=areas[part.area]) for part in parts if areas[part.area].area]


def _coverage(watched: list[dict[str, Any]]) -> list[Coverage]:
    coverage = []
    for each in watched:
        area = shapely.from_wkb(each["area"])
        for run in each["days"]:
            days = DayRange(*map(date.fromisoformat, run))
            coverage.append(Coverage(each["satellite"], days, area, "file"))
    return coverage


def frozen_labels(path: Path, selection: Selection) -> Labelled:
    """Of the workspace, it reads only tiles that the export has no copy of."""
    table = read_dataset(path)
    try:
        lineage = Lineage.model_validate(table.attrs["lineage"])
        record = json.loads(table.attrs["training"])
        sources, coverage = record["sources"], _coverage(record["watched"])
    except (KeyError, ValueError, TypeError):
        raise InputError(
            f"{path} doesn't say what it was made from. Write it with `firesift export --out "
            "NAME.parquet`, without --columns or --layer."
        ) from None
    table.attrs = {}
    names = input_names(sources)
    needed = [*schema.DTYPES, *LABEL_TYPES, TILE_DIGEST, *names]
    if lacking := [name for name in needed if name not in table]:
        raise InputError(
            f"{path} lacks the column {lacking[0]}. Export it again, with all columns."
        )
    table = table.sort_values(["acquired_at", "id"], ignore_index=True)
    rows = as_table(table, schema.DTYPES | LABEL_TYPES)
    context = [*(name for each in sources.values() for name in each), "ndvi_tile", TILE_DIGEST]

    def assemble(chosen: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        confidence = chosen["confidence"].cat.codes.where(chosen["confidence"].notna())
        inputs = table.loc[chosen.index, list(names)].assign(confidence=confidence)
        return chosen.join(table[context]), inputs.astype(names).copy()

    workspace, copy = selection.workspace, tiles_folder(path)
    tiles = TileStore(Workspace(copy, workspace.settings) if copy.is_dir() else workspace)
    chosen = {name: value for name, value in scope_of(selection).items() if value}
    made_from = lineage.model_copy(update={"dataset": path.name, **chosen})
    detections = rows.assign(is_chosen=selection.holds(rows))
    if not detections["is_chosen"].any():
        raise InputError(f"{path} has no detections of that place and time.")
    return Labelled(
        detections, rows[list(schema.DTYPES)], coverage, sources, assemble, tiles, made_from
    )
