"""firesift for Python programs. Nothing here starts Prefect, and only `train` can load PyTorch."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import rioxarray
import shapely
import xarray as xr
from rasterio.io import MemoryFile
from shapely.geometry.base import BaseGeometry

from firesift.core import schema
from firesift.core.context import TILE_PIXELS
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.flows.detections.frames import Given, given_file, given_table, with_answers
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection, day_range, require_detections
from firesift.flows.export import dataset_chunks
from firesift.flows.lists.prepare import prepare_lists
from firesift.flows.modelling.registry import load_model
from firesift.flows.orchestration.tasks import Tasks
from firesift.flows.publish.on_demand import score_files, score_stored
from firesift.models.card import Recipe
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import decode_tile
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.flows.train import Trained

__all__ = ["evaluate", "events", "load_dataset", "load_tile", "load_tiles", "score", "train"]

_log = logging.getLogger(__name__)
Location = str | Path | None
Rows = pd.DataFrame | str | Path
Day = str | date | None
Area = str | Path | Sequence[float] | BaseGeometry | gpd.GeoSeries | gpd.GeoDataFrame | None


def score(rows: Rows, *, model: str | None = None, workspace: Location = None) -> gpd.GeoDataFrame:
    """FIRMS detections in the order given, with their own index and columns, and the answers.

    A row that can't be read has null answers. Nothing is stored.
    """
    opened = Workspace(workspace)
    chosen, given = load_model(opened, model), _read(opened, rows)
    prepare_lists(opened, _log.warning, _warn)
    return with_answers(given, score_files(opened, given.files, chosen).detections())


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
    from firesift.flows.publish.events import EVENTS  # it is slow to load

    if rows is not None and (first or last):
        raise InputError("Give either rows, or stored days with first and last.")
    opened = Workspace(workspace)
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

    if unknown := options.keys() - (Recipe.model_fields.keys() - {"kind"}):
        raise InputError(f"train has no option {', '.join(sorted(unknown))}.")
    recipe, opened = Recipe(kind=model, **options), Workspace(workspace)
    if model == "trees" and (recipe.preset == "paper" or recipe.epochs):
        raise InputError("preset and epochs are for networks.")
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

    path = Path(out) if out else None
    check_page_path(path)
    opened = Workspace(workspace)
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
    opened = Workspace(workspace)
    selection = Selection(opened, _region(opened, region), _days(first, last), datetime.now(UTC))
    rows = pd.concat(dataset_chunks(selection, answers), ignore_index=True)
    return gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(*schema.coordinates(rows)), crs=4326)


def load_tile(reference: str, workspace: Location = None) -> xr.DataArray:
    """The tile that a row's `ndvi_tile` names, with its coordinates and projection."""
    with (
        MemoryFile(TileStore(Workspace(workspace)).geotiff(reference)) as file,
        file.open() as tile,
    ):
        bands = rioxarray.open_rasterio(tile)
        assert isinstance(bands, xr.DataArray)
        return bands.load().squeeze("band", drop=True).rename("ndvi")


def load_tiles(rows: pd.DataFrame, workspace: Location = None) -> xr.DataArray:
    """The rows' tiles, stacked by `id`. All of a tile is NaN where a row has none."""
    store = TileStore(Workspace(workspace))
    pixels = np.full((len(rows), TILE_PIXELS, TILE_PIXELS), np.nan, np.float32)
    for reference, positions in rows.groupby("ndvi_tile").indices.items():
        pixels[positions] = decode_tile(store.geotiff(str(reference)))[0]
    return xr.DataArray(pixels, {"id": rows["id"].to_numpy()}, ("id", "y", "x"), "ndvi")


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=4)


def _read(workspace: Workspace, rows: Rows) -> Given:
    if isinstance(rows, pd.DataFrame):
        given = given_table(rows)
    else:
        given = given_file(Path(rows).expanduser(), workspace.settings.encoding)
    if count := given.ids.isna().sum():
        cause = next(iter(given.files.bad_rows), "an empty row")
        _warn(f"{count:,} of {len(given.ids):,} rows can't be read, and have no answer: {cause}")
    return given


def _days(first: Day, last: Day) -> DayRange:
    return day_range(*(date.fromisoformat(str(day)[:10]) if day else None for day in (first, last)))


def _region(workspace: Workspace, region: Area) -> Region | None:
    if isinstance(region, gpd.GeoSeries | gpd.GeoDataFrame):
        shapes = region.geometry.to_crs(4326) if region.crs else region.geometry
        region = shapes.make_valid().union_all()
    if isinstance(region, BaseGeometry):
        if not region.area or not (abs(shapely.get_coordinates(region)) <= (180.001, 90)).all():
            raise InputError("The region must be a polygon, in degrees of longitude and latitude.")
        return Region("the shape given", shapely.make_valid(region))
    if region is None:
        return None
    if isinstance(region, str | Path):
        text = str(region)
    else:
        text = ",".join(f"{float(edge):.8f}" for edge in region)
    if not text:
        return None
    if workspace.exists():
        return find_region(workspace, text)
    with tempfile.TemporaryDirectory() as folder:  # keeping countries' outlines would make one
        return find_region(Workspace(folder, workspace.settings), text)
