"""Users' own vector files, in any format and projection that GDAL reads."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from firesift.core.errors import InputError
from firesift.core.region import Region, folder_name


def read_vector(
    path: Path, may_be_empty: bool = False, layer: str | None = None
) -> gpd.GeoDataFrame:
    """Valid shapes in WGS 84."""
    try:
        table = gpd.read_file(path, layer=layer)
    except (RuntimeError, ValueError, shapely.errors.GEOSException) as error:
        raise InputError(f"{path} can't be read as a vector file: {error}") from None
    if may_be_empty and table.empty:
        return gpd.GeoDataFrame(geometry=[], crs=4326)
    if not isinstance(table, gpd.GeoDataFrame) or table.geometry.isna().all():
        raise InputError(f"{path} holds no shapes")
    table = table[~(table.geometry.isna() | table.geometry.is_empty)]
    table = table.to_crs(4326) if table.crs else table.set_crs(4326)
    west, south, east, north = table.total_bounds
    if not (west >= -180.001 and east <= 180.001 and south >= -90 and north <= 90):
        raise InputError(f"{path} is not in degrees, and doesn't name its projection")
    return table.set_geometry(table.geometry.force_2d().make_valid())


def file_region(path: Path) -> Region:
    parts = shapely.get_parts(shapely.get_parts(read_vector(path).geometry.to_numpy()))
    if not len(polygons := parts[shapely.area(parts) > 0]):
        raise InputError(f"{path} holds no polygon, so it is no region")
    for ring in shapely.get_exterior_ring(polygons):
        longitude = shapely.get_coordinates(ring)[:, 0]
        if ((abs(np.diff(longitude)) > 180) & (abs(longitude[1:]) < 180)).any():
            raise InputError(f"{path} has a polygon across the antimeridian. Cut it in two there.")
    return Region(folder_name(path.stem) or "region", shapely.union_all(polygons))
