"""Store a region's forecast of fire danger, and publish it."""

from datetime import UTC, date, datetime, time
from pathlib import Path

import pandas as pd

from firesift.core import schema
from firesift.core.region import Region
from firesift.features.fwi import danger_classes
from firesift.flows.danger.grid import cell_shapes, danger_grid
from firesift.flows.danger.registry import model_for
from firesift.storage.danger import forecast_table
from firesift.storage.layers import LayerFormat, write_layer
from firesift.storage.publication import RegionState
from firesift.storage.stamps import stamp_of
from firesift.storage.styles import DANGER_COLOURS, Fill, categorized
from firesift.storage.workspace import Workspace

_FILLS = {name: Fill(name.replace("_", " "), colour) for name, colour in DANGER_COLOURS.items()}
_FORMAT = LayerFormat("danger", categorized("danger_class", _FILLS, order="date"))


def publish_danger(
    workspace: Workspace, region: Region, today: date, folder: Path | None = None
) -> tuple[pd.DataFrame, Path]:
    """Write `danger.tif` and `danger.geojson`. The weather is fetched once a day."""
    from firesift.storage.tiles import write_grid  # GDAL is slow to load

    table, degrees = forecast_table(workspace, region.name), workspace.settings.danger_degrees
    grid_stamp = stamp_of(float(degrees), region.area.bounds)
    with workspace.lock(f"danger-{region.name}"):
        if set(table.read(today)["grid_stamp"]) != {grid_stamp}:
            table.write(today, danger_grid(workspace, region, today).assign(grid_stamp=grid_stamp))
    grid = table.read(today).drop(columns="grid_stamp")
    grid["danger_class"] = danger_classes(grid["fwi"], workspace.settings.danger_limits)
    when = pd.to_datetime(grid["date"]).dt
    inputs = grid.assign(month=when.month, day=when.day, weekday=when.day_of_week + 1)
    if model := model_for(workspace, list(inputs.columns)):
        known = inputs[model.card.inputs].dropna()
        grid["p_fire"] = pd.Series(model.probabilities(known)[:, 0].round(4), known.index, float)
    longitude, latitude = schema.coordinates(grid)
    places = [f"{y:+.4f}{x:+.4f}" for x, y in zip(longitude, latitude, strict=True)]
    grid.insert(0, "id", grid["date"] + places)
    grid["geometry"] = cell_shapes(longitude, latitude, degrees)
    if folder is None:
        live = RegionState(workspace, region.name).layers
        folder = live / "replays" / str(today) if table.days()[-1] > today else live
    bands = grid.pivot_table(
        values=grid.columns.intersection(["fwi", "p_fire"]).tolist(),
        index=["longitude", "latitude"],
        columns="date",
        observed=True,
    )
    band_names = [" ".join(value_and_date) for value_and_date in bands.columns]
    try:
        write_layer(folder / "danger.geojson", grid, _FORMAT, datetime.combine(today, time(), UTC))
    finally:  # a GIS may hold one file open, and not the other
        write_grid(folder / "danger.tif", bands.set_axis(band_names, axis=1), degrees)
    return grid, folder
