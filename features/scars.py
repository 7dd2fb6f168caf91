"""A fire's scar, from the burn ratio (NBR) before and after it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize, shapes
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from firesift.core.cells import Floats
from firesift.core.scars import (
    BLOCK,
    COVER_COLUMNS,
    MOST_HIDDEN,
    RANGE_COLUMNS,
    REACH_METRES,
    SEVERITY_COLUMNS,
    ScarGrid,
)
from firesift.features.fires.shapes import Shapes, within_the_world
from firesift.features.land_cover import Cover

Mask = NDArray[np.bool_]
Ratios = NDArray[np.float32]
# The drops in the ratio from which a burn is of low, moderate and high severity, as in "Landscape
# Assessment: Ground Measure of Severity, the Composite Burn Index; and Remote Sensing of Severity,
# the Normalized Burn Ratio".
_LOW, _MODERATE, _HIGH = 0.1, 0.27, 0.66
_SURELY_BURNT = 0.2
HIDDEN = 255
# Drying lowers the ratio a little, so beyond the pixels a faint drop must be near a clear one.
_BLOCKS_FROM_A_CLEAR_DROP = 2
_UNBURNT_FROM_METRES = 1500
_COVERS = [Cover.FOREST, Cover.SHRUBS, Cover.GRASS, Cover.CROPS]


@dataclass(frozen=True)
class Ground:
    """What is known of each block of the grid."""

    in_perimeter: Mask
    # Where this fire may have burnt.
    is_candidate: Mask
    # Far enough from every fire to show what the season alone has changed.
    is_unburnt: Mask
    cover: NDArray[np.uint8]

    @classmethod
    def of(
        cls, grid: ScarGrid, perimeter: BaseGeometry, neighbours: Shapes, cover: NDArray[np.uint8]
    ) -> "Ground":
        """The shapes are in degrees. `neighbours` are the other fires between the two views."""
        blocks = grid.in_blocks()
        in_perimeter = _drawn(blocks, [grid.from_degrees(perimeter)])
        metres = ndimage.distance_transform_edt(~in_perimeter, blocks.metres)
        # A harvest lowers the ratio as a fire does, so fields count only where heat was seen.
        is_candidate = (metres <= REACH_METRES) & (in_perimeter | (cover != Cover.CROPS))
        is_unburnt = metres > _UNBURNT_FROM_METRES
        if len(neighbours):
            others = grid.from_degrees(neighbours)
            to_others = ndimage.distance_transform_edt(~_drawn(blocks, others), blocks.metres)
            # A speck beside a large fire claims little of its scar.
            claims = _drawn(blocks, shapely.buffer(others, np.sqrt(shapely.area(others))))
            is_candidate &= ~(claims & (to_others < metres))
            if len(larger := others[shapely.area(neighbours) > perimeter.area]):
                is_candidate &= ~_drawn(blocks, larger)
            is_unburnt &= to_others > _UNBURNT_FROM_METRES
        is_land = cover != Cover.WATER
        return cls(in_perimeter & is_land, is_candidate & is_land, is_unburnt & is_land, cover)


@dataclass(frozen=True)
class Scar:
    # 0 for unburnt, 1 to 3 by severity, and `HIDDEN` inside the fire's perimeter.
    severity: NDArray[np.uint8]
    # In degrees.
    outline: BaseGeometry
    figures: dict[str, float]


def burn_ratio(infrared: NDArray[Any], shortwave: NDArray[Any], offset: int) -> Ratios:
    near, short = (
        np.maximum(band.astype(np.float32) - offset, 1) for band in (infrared, shortwave)
    )
    return np.asarray((near - short) / (near + short))


def block_weights(grid: ScarGrid, perimeter: BaseGeometry) -> Floats:
    """They add up to one: half for the fire's own blocks, and half for the far more around it."""
    inside = _drawn(grid.in_blocks(), [grid.from_degrees(perimeter)])
    return np.asarray(np.where(inside, 0.5 / inside.sum(), 0.5 / (~inside).sum()))


def scar_of(grid: ScarGrid, ground: Ground, drop: Ratios, is_water: Mask) -> Scar:
    """`drop` is the ratio before less that after, and NaN where either is hidden. It is changed."""
    unburnt = block_centres(drop)[ground.is_unburnt & ~block_centres(is_water)]
    if np.isfinite(unburnt).any():
        drop -= np.clip(np.nanmedian(unburnt), -_LOW, _LOW)
    is_land = _in_pixels(ground.is_candidate) & ~is_water
    is_hidden = np.isnan(drop) & is_land
    is_clear_drop = ndimage.binary_opening(block_centres(drop) >= _MODERATE, np.ones((2, 2)))
    near_clear_drop = ndimage.maximum_filter(is_clear_drop, 2 * _BLOCKS_FROM_A_CLEAR_DROP + 1)
    may_be_faint = _in_pixels(ground.in_perimeter | near_clear_drop)
    is_burnt = _without_specks((drop >= _LOW) & is_land & may_be_faint)

    in_perimeter = _in_pixels(ground.in_perimeter)
    labels, count = ndimage.label(is_burnt)
    is_joined = np.zeros(count + 1, bool)
    is_joined[labels[in_perimeter]] = True
    is_joined[0] = False
    is_burnt = is_joined[labels]
    del labels

    drops = drop[is_burnt]
    severity = np.zeros(grid.shape, np.uint8)
    severity[is_burnt] = 1 + (drops >= _MODERATE).astype(np.uint8) + (drops >= _HIGH)
    severity[is_hidden & in_perimeter] = HIDDEN

    # Under cloud, a scar may also go on beyond the perimeter.
    beside_scar = ndimage.maximum_filter(block_centres(is_burnt), 2 * _BLOCKS_FROM_A_CLEAR_DROP + 1)
    of_interest = (ground.in_perimeter | beside_scar) & block_centres(is_land)
    hidden_blocks = np.count_nonzero(of_interest & block_centres(is_hidden))
    hidden_share = float(hidden_blocks / of_interest.sum()) if of_interest.any() else 1.0
    pixel_km2 = (grid.metres / 1000) ** 2
    outline = _outline(grid, is_burnt)
    with_islands = shapely.area(shapely.polygons(shapely.get_exterior_ring(outline))).sum() / 1e6
    seen = len(drops) * pixel_km2
    hidden_inside = block_centres(is_hidden)[ground.in_perimeter].sum() / max(
        ground.in_perimeter.sum(), 1
    )
    best = seen / (1 - min(hidden_inside, MOST_HIDDEN))
    # The edge is half a pixel uncertain.
    edge = shapely.length(outline).sum() * grid.metres / 2e6
    low = max(min(int(np.count_nonzero(drops >= _SURELY_BURNT)) * pixel_km2, seen - edge), 0)
    high = max(with_islands + hidden_blocks * BLOCK**2 * pixel_km2, best + edge)
    areas = dict(zip(RANGE_COLUMNS, (best, low, high), strict=True))
    by_severity = np.bincount(severity[is_burnt], minlength=4)[1:] * pixel_km2
    areas |= dict(zip(SEVERITY_COLUMNS, by_severity, strict=True))
    covers = ground.cover[block_centres(is_burnt)]
    if (ground.cover == Cover.UNKNOWN).mean() < 0.5 and len(covers):
        shares = [np.mean(covers == each) for each in _COVERS]
        by_cover = np.array([*shares, 1 - sum(shares)]) * len(drops) * pixel_km2
        areas |= dict(zip(COVER_COLUMNS, by_cover, strict=True))
    areas["hidden_share"] = hidden_share
    in_degrees = within_the_world(np.array([grid.to_degrees(shapely.multipolygons(outline))]))[0]
    return Scar(severity, in_degrees, {name: round(float(km2), 3) for name, km2 in areas.items()})


def block_centres(pixels: NDArray[Any]) -> NDArray[Any]:
    return pixels[BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK]


def _in_pixels(blocks: Mask) -> Mask:
    return blocks.repeat(BLOCK, axis=1).repeat(BLOCK, axis=0)


def _drawn(grid: ScarGrid, outlines: Any) -> Mask:
    drawn = rasterize(
        outlines, grid.shape, transform=grid.transform, all_touched=True, dtype="uint8"
    )
    return np.asarray(drawn).view(bool)


def _without_specks(mask: Mask) -> Mask:
    """The majority of each pixel and its eight neighbours. SciPy's filters take far longer."""
    padded = np.pad(mask, 1).view(np.uint8)
    across = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return np.asarray(mask & (across[:-2] + across[1:-1] + across[2:] >= 5))


def _outline(grid: ScarGrid, is_burnt: Mask) -> Shapes:
    """Polygons in metres. That of a large scar is coarser, which keeps layers small."""
    step = max(1, round(np.count_nonzero(is_burnt) ** 0.5 / 400))
    mask = np.ascontiguousarray(is_burnt[step // 2 :: step, step // 2 :: step])
    transform = grid.transform @ grid.transform.scale(step)
    found = shapes(mask.view(np.uint8), mask, transform=transform)
    return np.array([shapely.geometry.shape(polygon) for polygon, _ in found], object)
