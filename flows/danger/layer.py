"""Publish the danger grid, and look it up at places."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.region import Region
from firesift.core.settings import Settings
from firesift.features.fwi import danger_classes
from firesift.flows.danger.grid import cell_shapes, danger_grid
from firesift.flows.danger.registry import model_for
from firesift.storage.layers import write_layer
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace


def publish_danger(
    workspace: Workspace, region: Region, today: date, folder: Path | None = None
) -> tuple[pd.DataFrame, Path]:
    """Write `danger.tif` and `danger.geojson`. The weather is fetched once a day."""
    from firesift.storage.tiles import write_grid  # GDAL is slow to load

    state, degrees = RegionState(workspace, region.name), workspace.settings.danger_degrees
    job = {"today": str(today), "degrees": degrees, "bounds": list(region.area.bounds)}
    with workspace.lock(f"danger-{region.name}"):
        if (grid := state.table("danger")) is None or state.read("danger") != job:
            grid = danger_grid(workspace, region, today)
            if str(today) >= state.read("danger").get("today", ""):
                state.keep_table("danger", grid)
                state.write("danger", job)
    grid["danger_class"] = danger_classes(grid["fwi"], workspace.settings.danger_limits)
    when = pd.to_datetime(grid["date"]).dt
    inputs = grid.assign(month=when.month, day=when.day, weekday=when.day_of_week + 1)
    if model := model_for(workspace, list(inputs.columns)):
        known = inputs[model.card.inputs].dropna()
        grid["p_fire"] = pd.Series(model.probabilities(known)[:, 0].round(4), known.index, float)
    longitude, latitude = schema.coordinates(grid)
    grid.insert(
        0,
        "id",
        grid["date"] + [f"{y:+.4f}{x:+.4f}" for x, y in zip(longitude, latitude, strict=True)],
    )
    grid["geometry"] = cell_shapes(longitude, latitude, degrees)
    is_replay = state.read("danger")["today"] > str(today)
    folder = folder or (state.layers / "replays" / str(today) if is_replay else state.layers)
    write_layer(folder / "danger.geojson", grid, "danger")
    bands = grid.pivot_table(
        grid.columns.intersection(["fwi", "p_fire"]).tolist(),
        ["longitude", "latitude"],
        "date",
        observed=True,
    )
    write_grid(
        folder / "danger.tif",
        bands.set_axis([" ".join(name) for name in bands.columns], axis=1),
        degrees,
    )
    return grid, folder


def with_danger(
    events: pd.DataFrame, grid: pd.DataFrame | None, settings: Settings
) -> pd.DataFrame:
    """Give each event the first day's class in its cell, or null."""

    def cells(rows: pd.DataFrame) -> list[float]:
        east, north = np.floor(np.array(schema.coordinates(rows)) / settings.danger_degrees)
        return list(east * 1e6 + north)

    classes = pd.Series(dtype="str")
    if grid is not None:
        classes = grid["danger_class"].set_axis(cells(grid))
        classes = classes[~classes.index.duplicated()]
    return events.assign(danger_class=classes.reindex(cells(events)).set_axis(events.index))
