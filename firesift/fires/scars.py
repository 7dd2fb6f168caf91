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
from numpy.typing import NDArray

from firesift.connectors.files.own_rasters import burn_ratios
from firesift.connectors.services.rasters import CorruptRasterError, MissingRasterError, Raster
from firesift.connectors.services.sentinel2 import BURN_ASSETS, Catalogue, Scene
from firesift.connectors.services.worldcover import cover_codes
from firesift.core.cells import Floats
from firesift.core.errors import InputError
from firesift.core.region import Box
from firesift.core.scars import SCAR_TYPES, SCENES_WITHIN, ScarGrid
from firesift.core.settings import Settings
from firesift.core.tables import as_table
from firesift.features.land_cover import Cover, is_open_farmland
from firesift.features.ndvi import reflectance_offset
from firesift.features.scars import (
    Ground,
    Mask,
    Ratios,
    block_centres,
    block_weights,
    burn_ratio,
    scar_of,
)
from firesift.fires.unmapped import neighbours_of
from firesift.storage.scars import ScarStore
from firesift.storage.tiles import encode_severity
from firesift.storage.workspace import Workspace

# A fire can have burnt for hours before its first overpass.
_BURNT_UNSEEN = timedelta(days=1)
_CLEAR_CHANGE = 0.27
# So many rows at a time stay in the processor's cache.
_STRIP = 64
# No further scene is read for less than this share of `block_weights`.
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
    # The nearest to the fire first.
    days: list[date]
    # The blocks that the first of those did not show.
    is_filled_in: Mask


def scar_from_scenes(
    workspace: Workspace,
    search: Catalogue,
    fire: pd.Series,
    neighbours: pd.DataFrame,
    now: datetime,
) -> dict[str, object]:
    """Its row for the store, with figures only if it lowers the fire's `hidden_share`."""
    row = {name: fire[name] for name in ("id", "first_seen", "last_seen", "area_km2")} | {
        "tried_at": now
    }
    grid, start, end = ScarGrid.around(fire["geometry"]), fire["first_seen"], fire["last_seen"]
    west, south, east, north = grid.outline.bounds
    box = Box(max(west, -180), south, min(east, 180), north)
    scenes = search(box, start - SCENES_WITHIN, min(end + SCENES_WITHIN, now))
    scenes = [scene for scene in scenes if BURN_ASSETS.keys() <= scene.bands.keys()]
    scenes.sort(key=lambda scene: (scene.acquired_at, scene.id))
    earlier = [scene for scene in scenes if scene.acquired_at < start - _BURNT_UNSEEN][::-1]
    later = [scene for scene in scenes if scene.acquired_at > end]
    if not (earlier and later):
        return row
    with ThreadPoolExecutor() as pool:
        weights = block_weights(grid, fire["geometry"])
        views = [pool.submit(_view, grid, weights, each) for each in (earlier, later)]
        cover = _cover(grid, workspace.settings)
        before, after = (view.result() for view in views)
    if not (before.days and after.days):
        return row

    def ground_between(first: date, last: date) -> Ground:
        is_between = neighbours["last_seen"].dt.date >= first
        is_between &= neighbours["first_seen"].dt.date <= last
        return Ground.of(
            grid, fire["geometry"], neighbours["geometry"][is_between].to_numpy(), cover
        )

    ground = ground_between(before.days[0], after.days[0])
    if (is_filled_in := before.is_filled_in | after.is_filled_in).any():  # more fires show there
        widest = ground_between(before.days[-1], after.days[-1])
        ground.is_candidate[is_filled_in] = widest.is_candidate[is_filled_in]
    drop = np.subtract(before.ratio, after.ratio, out=before.ratio)
    # Burnt ground can be classed as water, so only the earlier scenes say where that is.
    scar = scar_of(grid, ground, drop, before.is_water)
    if scar.figures["hidden_share"] >= fire["hidden_share"]:
        return row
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


def _view(grid: ScarGrid, weights: Floats, scenes: Sequence[Scene]) -> _View:
    ratio, is_water = np.full(grid.shape, np.nan, np.float32), np.zeros(grid.shape, bool)
    view = _View(ratio, is_water, [], np.zeros(weights.shape, bool))
    for scene in scenes:
        day, was_open = scene.acquired_at.date(), np.isnan(block_centres(ratio))
        if weights[was_open].sum() < _WORTH_A_SCENE:
            break
        try:
            if not (scene.footprint.intersects(grid.outline) and _fill(view, weights, grid, scene)):
                continue
        except (MissingRasterError, CorruptRasterError):  # some older items point at such files
            continue
        if day not in view.days:
            view.days.append(day)
        if day != view.days[0]:
            view.is_filled_in[was_open] = True
    return view


def _fill(view: _View, weights: Floats, grid: ScarGrid, scene: Scene) -> bool:
    """Gives whether the scene showed enough that was still open."""

    def read(band: str) -> NDArray[Any]:
        onto = partial(Raster.on_grid, epsg=grid.epsg, transform=grid.transform, shape=grid.shape)
        return scene.bands[band].use(onto)

    classes = read("scl").astype(np.uint8, copy=False)
    is_new = np.isnan(view.ratio) & ~_NO_VIEW[classes]
    if _CLOUD[block_centres(classes)].mean() > _CASTS_SHADOWS:
        is_new &= classes != _SHADOW
    if weights[block_centres(is_new)].sum() < _WORTH_A_SCENE:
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
