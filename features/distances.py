"""Distances in kilometres between shapes in degrees, such as fires and power lines."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.core.cells import KM_PER_DEGREE, Floats

Shapes = NDArray[np.object_]
# Shapes in one band of latitude share a flat map. At 70°, that is right to 0.6%.
_BAND_DEGREES = 0.25
_CELL_DEGREES = 0.5


def shapes_within(km: float | Floats, shapes: Shapes, targets: Shapes) -> pd.DataFrame:
    """Each pair at most `km` apart, edge to edge: the positions `shape` and `target`, and `km`.

    `km` may differ for each shape.
    """
    parts, target = _repeated_across_antimeridian(targets)
    bounds = shapely.bounds(shapes)
    latitude = np.nan_to_num((bounds[:, 1] + bounds[:, 3]) / 2)
    band = np.round(latitude / _BAND_DEGREES) * _BAND_DEGREES
    narrowing = np.maximum(np.cos(np.radians(band)), 1e-3)
    reach = km / KM_PER_DEGREE / narrowing
    shape, part = _boxes_that_meet(bounds + np.outer(reach, [-1, -1, 1, 1]), parts)
    distance = np.empty(len(shape))
    for factor in np.unique(narrowing[shape]):
        pairs = np.flatnonzero(narrowing[shape] == factor)
        km_per_degree = np.array([factor, 1]) * KM_PER_DEGREE
        distance[pairs] = shapely.distance(
            _scaled(shapes, shape[pairs], km_per_degree), _scaled(parts, part[pairs], km_per_degree)
        )
    found = pd.DataFrame({"shape": shape, "target": target[part], "km": distance})
    found = found.iloc[
        np.flatnonzero(distance <= np.broadcast_to(km, len(shapes))[shape])
    ].sort_values(["km", "target"], kind="stable")
    return found.drop_duplicates(["shape", "target"], ignore_index=True)


def may_be_within(
    km: Floats, longitude: Floats, latitude: Floats, shapes: Shapes
) -> NDArray[np.bool_]:
    """Which points may lie that near a shape. It errs towards more, and makes no shape of any."""
    bounds = shapely.bounds(shapes)
    west, south, east, north = _cells(bounds[~np.isnan(bounds[:, 0])].T)
    # Summed along both axes, the corners give the cells that hold a shape.
    corners = np.zeros((round(360 / _CELL_DEGREES) + 2, round(180 / _CELL_DEGREES) + 2), np.int32)
    for x, y, sign in (west, south, 1), (east, south, -1), (west, north, -1), (east, north, 1):
        np.add.at(corners, (x, y), sign)
    # Summed again, they give the count of such cells in any box.
    before = np.pad(corners.cumsum(0).cumsum(1) > 0, (1, 0)).cumsum(0).cumsum(1)

    high = km / KM_PER_DEGREE
    wide = high / np.cos(np.radians(np.minimum(np.abs(latitude) + _BAND_DEGREES, 90)))
    box = longitude - wide, latitude - high, longitude + wide, latitude + high
    west, south, east, north = _cells(np.array(box))
    count = before[east, north] - before[west, north] - before[east, south] + before[west, south]
    return np.asarray((count > 0) | (np.abs(longitude) + wide > 179))


def _cells(bounds: Floats) -> NDArray[np.intp]:
    """From rows of west, south, east and north: the first cells, and those after the last."""
    limits = np.array([[180], [90], [180], [90]])
    cells = (np.clip(bounds, -limits, limits) + limits) / _CELL_DEGREES
    return np.asarray(cells.astype(np.intp) + np.array([[0], [0], [1], [1]]))


def _boxes_that_meet(bounds: Floats, parts: Shapes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The tree is built on the fewer, since that takes longer than to search it."""
    boxes = np.asarray(shapely.box(*bounds.T))
    if len(boxes) < len(parts):
        part, box = shapely.STRtree(boxes).query(parts)
    else:
        box, part = shapely.STRtree(parts).query(boxes)
    return box, part


def _scaled(shapes: Shapes, chosen: NDArray[np.intp], factors: Floats) -> Shapes:
    distinct, position = np.unique(chosen, return_inverse=True)
    scaled: Shapes = shapely.transform(shapes[distinct], lambda points: points * factors)
    return scaled[position]


def _repeated_across_antimeridian(shapes: Shapes) -> tuple[Shapes, NDArray[np.intp]]:
    """The shapes' parts and whose each is, with those near 180° once more on its other side."""
    is_single = shapely.get_type_id(shapes) < shapely.GeometryType.MULTIPOINT
    pieces, of_piece = shapely.get_parts(shapes[~is_single], return_index=True)  # which copies them
    parts = np.concatenate([shapes[is_single], pieces])
    owner = np.concatenate([np.flatnonzero(is_single), np.flatnonzero(~is_single)[of_piece]])
    bounds = shapely.bounds(parts)
    in_west, in_east = bounds[:, 0] < -170, bounds[:, 2] > 170
    turn = np.array([360, 0])
    turned_east = shapely.transform(parts[in_west], lambda points: points + turn)
    turned_west = shapely.transform(parts[in_east], lambda points: points - turn)
    return (
        np.concatenate([parts, turned_east, turned_west]),
        np.concatenate([owner, owner[in_west], owner[in_east]]),
    )
