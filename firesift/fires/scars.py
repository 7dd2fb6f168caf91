"""Map a fire's scar, from Sentinel-2 or from a user's own rasters."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.connectors.files.own_rasters import burn_ratios
from firesift.connectors.services.rasters import CorruptRasterError, MissingRasterError, Raster
from firesift.connectors.services.sentinel2 import BURN_ASSETS, Catalogue, Scene
from firesift.connectors.services.worldcover import cover_codes
from firesift.core.errors import InputError
from firesift.core.region import Box
from firesift.core.scars import SCAR_TYPES, SCENES_WITHIN, ScarGrid
from firesift.core.settings import Settings
from firesift.core.tables import as_table
from firesift.features.land_cover import Cover, is_open_farmland
from firesift.features.ndvi import reflectance_offset
from firesift.features.scars import Ground, Mask, Ratios, block_centres, burn_ratio, scar_of
from firesift.fires.unmapped import neighbours_of
from firesift.storage.scars import ScarStore
from firesift.storage.tiles import encode_severity
from firesift.storage.workspace import Workspace

# A fire can have burnt for hours before its first overpass.
_BURNT_UNSEEN = timedelta(days=1)
_MOST_PASSES = 6
_CLEAR_CHANGE = 0.27
# So many rows at a time stay in the processor's cache.
_STRIP = 64
# No further scene is read for less than this share of the ground.
_WORTH_A_SCENE = 0.005
# Sentinel-2's scene classes.
_SHADOW, _WATER = 3, 6
_CLOUD = np.isin(np.arange(256), (8, 9, 10))
_NO_VIEW = _CLOUD | np.isin(np.arange(256), (0, 1, 11))
# A fresh scar is often classed as shadow, so that class is believed only with so much cloud.
_CASTS_SHADOWS = 0.01


@dataclass(frozen=True)
class _View:
    """The burn ratio of the first scene that shows each pixel."""

    ratio: Ratios
    is_water: Mask
    days: list[date]


def scar_from_scenes(
    workspace: Workspace,
    search: Catalogue,
    fire: pd.Series,
    neighbours: pd.DataFrame,
    now: datetime,
) -> dict[str, object]:
    """Its row for the store. If any of it was seen, its severity is written."""
    row = {name: fire[name] for name in ("id", "first_seen", "last_seen")} | {"tried_at": now}
    grid, start, end = ScarGrid.around(fire["geometry"]), fire["first_seen"], fire["last_seen"]
    west, south, east, north = grid.outline.bounds
    box = Box(max(west, -180), south, min(east, 180), north)
    scenes = search(box, start - SCENES_WITHIN, min(end + SCENES_WITHIN, now))
    scenes = [scene for scene in scenes if BURN_ASSETS.keys() <= scene.bands.keys()]
    scenes.sort(key=lambda scene: (scene.acquired_at, scene.id))
    earlier = [scene for scene in scenes if scene.acquired_at < start - _BURNT_UNSEEN][::-1]
    later = [scene for scene in scenes if scene.acquired_at > end]
    if not (earlier and later):
        return row | {"hidden_share": 1.0, "geometry": None}
    with ThreadPoolExecutor() as pool:
        views = pool.submit(_view, grid, earlier), pool.submit(_view, grid, later)
        cover = _cover(grid, workspace.settings)
        before, after = (view.result() for view in views)
    if not (before.days and after.days):
        return row | {"hidden_share": 1.0, "geometry": None}
    is_between = neighbours["last_seen"].dt.date >= min(before.days)
    is_between &= neighbours["first_seen"].dt.date <= max(after.days)
    ground = Ground.of(grid, fire["geometry"], neighbours["geometry"][is_between].to_numpy(), cover)
    # Burnt ground can be classed as water, so only the earlier scenes say where that is.
    scar = scar_of(
        grid, ground, np.subtract(before.ratio, after.ratio, out=before.ratio), before.is_water
    )
    dates = {"scenes_before": _listed(before.days), "scenes_after": _listed(after.days)}
    tags = dates | {"credit": f"Contains modified Copernicus Sentinel data {end.year}"}
    geotiff = encode_severity(scar.severity, grid.epsg, grid.transform, tags)
    file = ScarStore(workspace).write_severity(fire["id"], geotiff)
    return row | scar.figures | dates | {"severity_file": file, "geometry": scar.outline}


def scars_from_rasters(fires: pd.DataFrame, before: Path, after: Path) -> pd.DataFrame:
    """Of the fires that both show. Rasters have no dates, so any fire may be a neighbour."""
    rows, balance = [], 0
    for _, fire in fires.iterrows():
        grid = ScarGrid.around(fire["geometry"])
        drop = burn_ratios(before, grid) - burn_ratios(after, grid)
        if not np.isnan(drop).all():
            others = neighbours_of(fire, fires)["geometry"].to_numpy()
            ground = Ground.of(grid, fire["geometry"], others, _cover(grid, None))
            inside = block_centres(drop)[ground.in_perimeter]
            balance += np.sign(inside[np.abs(inside) > _CLEAR_CHANGE]).sum()
            scar = scar_of(grid, ground, drop, np.zeros(grid.shape, bool))
            if scar.figures["hidden_share"] < 1:
                rows.append(fire.to_dict() | scar.figures | {"geometry": scar.outline})
    if balance < 0:
        raise InputError(
            f"At the fires, the burn ratio rises from {before} to {after}. Are they swapped?"
        )
    return as_table(rows, SCAR_TYPES | {"longitude": "float64", "latitude": "float64"})


def _listed(days: Iterable[date]) -> str:
    return ",".join(map(str, sorted(days)))


def _cover(grid: ScarGrid, settings: Settings | None) -> NDArray[np.uint8]:
    """Of each block. Without WorldCover, only wide farmland is known."""
    blocks = grid.in_blocks()
    if settings and not settings.is_off_limits("worldcover_url"):
        codes = cover_codes(settings, *blocks.centres())
    else:
        codes = np.where(is_open_farmland(*blocks.centres()), Cover.CROPS, Cover.UNKNOWN)
    return codes.astype(np.uint8).reshape(blocks.shape)


def _view(grid: ScarGrid, scenes: Sequence[Scene]) -> _View:
    view = _View(np.full(grid.shape, np.nan, np.float32), np.zeros(grid.shape, bool), [])
    for scene in scenes:
        day, is_open = scene.acquired_at.date(), np.isnan(view.ratio)
        if block_centres(is_open).mean() < _WORTH_A_SCENE or len(view.days) == _MOST_PASSES:
            break
        if not shapely.intersects(scene.footprint, grid.outline):
            continue
        try:
            if _fill(view, is_open, grid, scene) and day not in view.days:
                view.days.append(day)
        except (MissingRasterError, CorruptRasterError):  # some older items point at such files
            continue
    return view


def _fill(view: _View, is_open: Mask, grid: ScarGrid, scene: Scene) -> bool:
    """Gives whether the scene showed any of the open pixels."""

    def read(band: str) -> NDArray[Any]:
        onto = partial(Raster.on_grid, epsg=grid.epsg, transform=grid.transform, shape=grid.shape)
        return scene.bands[band].use(onto)

    classes = read("scl").astype(np.uint8, copy=False)
    is_new = is_open & ~_NO_VIEW[classes]
    if _CLOUD[block_centres(classes)].mean() > _CASTS_SHADOWS:
        is_new &= classes != _SHADOW
    if block_centres(is_new).mean() < _WORTH_A_SCENE:
        return False
    with ThreadPoolExecutor() as pool:
        infrared, shortwave = pool.map(read, BURN_ASSETS)
    is_new &= (infrared > 0) & (shortwave > 0)
    dark = block_centres(shortwave if scene.offset_is_certain else read("red"))
    offset, _ = reflectance_offset(
        dark, block_centres(classes), scene.offset, scene.offset_is_certain
    )
    for top in range(0, grid.shape[0], _STRIP):
        rows = slice(top, top + _STRIP)
        ratio = burn_ratio(infrared[rows], shortwave[rows], offset)
        np.copyto(view.ratio[rows], ratio, where=is_new[rows])
    view.is_water[is_new & (classes == _WATER)] = True
    return True
