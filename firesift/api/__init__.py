"""firesift for Python programs. Nothing here starts Prefect, and only `train` can load PyTorch."""

import logging
import os
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import rioxarray
import xarray as xr
from pydantic import ValidationError
from rasterio.io import MemoryFile
from shapely.geometry.base import BaseGeometry

from firesift.api.frames import CallerTable, answered_table, given_files, given_table
from firesift.connectors.files.vectors import area_of, in_degrees
from firesift.core import schema
from firesift.core.context import TILE_PIXELS
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError
from firesift.core.region import Region, box_region
from firesift.flows.detections.regions import find_region
from firesift.flows.export import dataset_chunks
from firesift.flows.lists.prepare import prepare_lists
from firesift.flows.modelling.registry import load_model
from firesift.flows.opening import open_workspace
from firesift.flows.scoring.on_demand import score_files, score_stored
from firesift.flows.tasks import Tasks
from firesift.models.card import Recipe
from firesift.storage.selection import Selection, day_range, require_detections
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import decode_tile
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.flows.train import Trained

__all__ = ["evaluate", "events", "load_dataset", "load_tile", "load_tiles", "score", "train"]

_log = logging.getLogger(__name__)
Location = str | Path | None
Rows = pd.DataFrame | str | Path | Sequence[str | Path]
Day = str | date | None
Area = str | Path | Sequence[float] | BaseGeometry | gpd.GeoSeries | gpd.GeoDataFrame | None
_OPTION_RANGES = {
    "seed": range(2**31),
    "epochs": range(1, 2**31),
    "max_rows": range(100, 2**31),
    "configuration": range(1, 5),
}


def score(rows: Rows, *, model: str | None = None, workspace: Location = None) -> gpd.GeoDataFrame:
    """FIRMS detections in the order given, with their own index and columns, and the answers.

    A row that can't be read has null answers. Nothing is stored.
    """
    opened = open_workspace(workspace)
    chosen, given = load_model(opened, model), _read(opened, rows)
    prepare_lists(opened, _log.warning, _warn)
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
    chosen, area = load_model(opened, model), _region(opened, region)
    prepare_lists(opened, _log.warning, _warn)
    if rows is None:
        scored = score_stored(opened, _days(first, last), chosen, area)
    else:
        scored = score_files(opened, _read(opened, rows).files, chosen, area)
    return gpd.GeoDataFrame(scored.table(EVENTS), geometry="geometry", crs=4326)


def train(
    model: Literal["trees", "ensemble", "fusion"] = "trees",
    *,
    workspace: Location = None,
    **options: Any,
) -> "Trained":
    """What `firesift train` does. `options` are the command's, such as `seed` and `max_rows`."""
    from firesift.flows import train as training  # it is slow to load

    recipe, opened = _recipe(model, options), open_workspace(workspace)
    require_detections(opened)
    if recipe.preset != "paper":
        prepare_lists(opened, _log.warning, _warn, for_training=True)
    return training.train(opened, recipe, Tasks())


def evaluate(
    model: str | None = None, *, out: Location = None, workspace: Location = None
) -> pd.DataFrame:
    """Write a model's report as `firesift evaluate` does, and return its table of figures."""
    from firesift.flows import evaluate as evaluation  # these are slow to load
    from firesift.storage.reports import check_page_path, write_report

    path = Path(out).expanduser() if out else None
    check_page_path(path)
    opened = open_workspace(workspace)
    chosen = load_model(opened, model)
    page = evaluation.evaluate(opened, chosen)
    write_report(opened, chosen.card.id, page.html(), page.data, path)
    return pd.DataFrame(page.data["figures"])


def load_dataset(
    workspace: Location = None,
    region: Area = None,
    first: Day = None,
    last: Day = None,
    *,
    answers: bool = False,
) -> gpd.GeoDataFrame:
    """What `firesift export` writes. Days are UTC, and both ends are included."""
    opened = open_workspace(workspace)
    selection = Selection(opened, _region(opened, region), _days(first, last), datetime.now(UTC))
    # Without the copy, pandas warns of a fragmented table whenever a column is added.
    rows = pd.concat(dataset_chunks(selection, answers), ignore_index=True).copy()
    return gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(*schema.coordinates(rows)), crs=4326)


def load_tile(reference: str, workspace: Location = None) -> xr.DataArray:
    """The tile that a row's `ndvi_tile` names, with its coordinates and projection."""
    with (
        MemoryFile(TileStore(open_workspace(workspace)).geotiff(reference)) as file,
        file.open() as tile,
    ):
        bands = rioxarray.open_rasterio(tile)
        assert isinstance(bands, xr.DataArray)
        return bands.load().squeeze("band", drop=True).rename("ndvi")


def load_tiles(rows: pd.DataFrame, workspace: Location = None) -> xr.DataArray:
    """The rows' tiles, stacked by `id`. All of a tile is NaN where a row has none."""
    store = TileStore(open_workspace(workspace))
    pixels = np.full((len(rows), TILE_PIXELS, TILE_PIXELS), np.nan, np.float32)
    for reference, positions in rows.groupby("ndvi_tile").indices.items():
        pixels[positions] = decode_tile(store.geotiff(str(reference)))[0]
    return xr.DataArray(pixels, {"id": rows["id"].to_numpy()}, ("id", "y", "x"), "ndvi")


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=4)


def _read(workspace: Workspace, rows: Rows) -> CallerTable:
    if isinstance(rows, pd.DataFrame):
        given = given_table(rows)
    else:
        given = given_files(_paths(rows), workspace.settings.encoding)
    if count := given.ids.isna().sum():
        cause = next(iter(given.files.bad_rows), "an empty row")
        _warn(f"{count:,} of {len(given.ids):,} rows can't be read, and have no answer: {cause}")
    return given


def _paths(rows: Any) -> list[Path]:
    paths: Sequence[Any] = rows if isinstance(rows, list | tuple) else [rows]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("rows must be a DataFrame, a GeoDataFrame, a path or a list of paths.")
    return [Path(path).expanduser() for path in paths]


def _days(first: Day, last: Day) -> DayRange:
    first_day, last_day = _day(first), _day(last)
    if first_day and last_day and first_day > last_day:
        raise InputError(f"first, {first_day}, is after last, {last_day}.")
    return day_range(first_day, last_day)


def _day(day: Day) -> date | None:
    try:
        return date.fromisoformat(str(day)[:10]) if day else None
    except ValueError:
        raise InputError(f"{day!r} is no day. Give a date, or text such as 2025-08-01.") from None


def _recipe(model: str, options: dict[str, Any]) -> Recipe:
    """The recipe, with the limits that the command sets on its options."""
    chosen = {name: value for name, value in options.items() if value is not None}
    known = Recipe.model_fields.keys() - {"kind"}
    if unknown := chosen.keys() - known:
        raise InputError(f"train has no option {min(unknown)}. It has {', '.join(sorted(known))}.")
    try:
        recipe = Recipe.model_validate({"kind": model} | chosen)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"train can't take {fault['input']!r}. {fault['msg']}.") from None
    for name, allowed in _OPTION_RANGES.items():
        if name in chosen and getattr(recipe, name) not in allowed:
            raise InputError(f"{name} must be from {allowed[0]:,} to {allowed[-1]:,}.")
    if model == "trees" and (recipe.preset == "paper" or recipe.epochs):
        raise InputError("preset and epochs are for networks.")
    if "voting" in chosen and model != "ensemble":
        raise InputError("voting is for an ensemble.")
    if "configuration" in chosen and (model, recipe.preset) != ("fusion", "paper"):
        raise InputError('configuration is for fusion with preset="paper".')
    return recipe


def _region(workspace: Workspace, region: Area) -> Region | None:
    if region is None:
        return None
    if isinstance(region, str | os.PathLike):
        return _named_region(workspace, str(region)) if region else None
    if isinstance(region, BaseGeometry):
        region = gpd.GeoSeries([region])
    if isinstance(region, gpd.GeoSeries | gpd.GeoDataFrame):
        shapes = gpd.GeoDataFrame(geometry=region.geometry.array)
        return Region("the shape given", area_of("The region", in_degrees("The region", shapes)))
    box = None
    with suppress(TypeError, ValueError):
        box = box_region(",".join(np.format_float_positional(edge, trim="-") for edge in region))
    if box is None:
        raise InputError(
            "The region must be a country, a vector file, (west, south, east, north), a shapely "
            "polygon, a GeoSeries or a GeoDataFrame."
        )
    return box


def _named_region(workspace: Workspace, text: str) -> Region:
    if workspace.exists():
        return find_region(workspace, text)
    with tempfile.TemporaryDirectory() as folder:  # keeping countries' outlines would make one
        return find_region(Workspace(folder, workspace.settings), text)
