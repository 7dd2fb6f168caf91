"""Distances in kilometres between shapes in degrees, such as fires and power lines."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.core.cells import KM_PER_DEGREE, Floats

Shapes = NDArray[np.object_]
# Shapes in one band of latitude share a flat map. At 70°, that is right to 0.6%.
_BAND_DEGREES = 0.25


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
