"""Heights around points, from one-degree tiles of NASADEM or Copernicus GLO-30."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.services.planetary import signed
from firesift.connectors.services.rasters import (
    LocalRaster,
    MissingRasterError,
    Raster,
    RasterSource,
    RemoteRaster,
)
from firesift.core.cells import DegreeGrid
from firesift.core.errors import InputError
from firesift.core.settings import Settings

Floats = NDArray[np.float64]
# Given a tile's west and south edge: the rasters that may cover it, best first, with their names.
Tiles = Callable[[int, int], Iterable[tuple[str, RasterSource]]]
NASADEM_SOUTH_EDGES = range(-56, 60)
_VOID = -32768
# Row and column of the pixel itself, then east, west, north and south of it.
_CROSS = np.array([(0, 0), (0, 1), (0, -1), (-1, 0), (1, 0)])
_BLOCK_PIXELS = 512


@dataclass(frozen=True)
class Heights:
    """For each point: five heights, the pixel's size in degrees, and its raster's name or ''."""

    cross: Floats
    spacing: Floats
    source: NDArray[np.object_]


def _corner(west: int, south: int) -> tuple[str, str]:
    """A tile's corner as file names spell it, such as `N38` and `E023`."""
    north_south = "S" if south < 0 else "N"
    east_west = "W" if west < 0 else "E"
    return f"{north_south}{abs(south):02}", f"{east_west}{abs(west):03}"


def public_tiles(settings: Settings) -> Tiles:
    """NASADEM's and GLO-30's tiles on the web. Their names follow from the place: no search."""

    def tiles(west: int, south: int) -> Iterable[tuple[str, RasterSource]]:
        latitude, longitude = _corner(west, south)
        if south in NASADEM_SOUTH_EDGES:
            url = f"{settings.nasadem_url}/NASADEM_HGT_{(latitude + longitude).lower()}.tif"
            sign = partial(signed, settings, container="nasademeuwest/nasadem-cog")
            yield "nasadem", RemoteRaster(url, settings, sign)
        name = f"Copernicus_DSM_COG_10_{latitude}_00_{longitude}_00_DEM"
        yield "glo30", RemoteRaster(f"{settings.glo30_url}/{name}/{name}.tif", settings)

    return tiles


def folder_tiles(folder: Path) -> Tiles:
    index: dict[tuple[int, int], list[tuple[str, RasterSource]]] = defaultdict(list)
    for path in sorted(folder.rglob("[!.]*")):
        suffix = path.suffix.lower()
        if suffix not in (".hgt", ".zip", ".tif", ".tiff"):
            continue
        source = LocalRaster(_inside_zip(path) if suffix == ".zip" else str(path))
        named = re.search(r"([ns])(\d\d)(?:_00)?_?([ew])(\d{3})", path.name.lower())
        if named and suffix in (".hgt", ".zip"):
            corners = [_named_corner(named)]
        else:
            corners = source.use(partial(_corners, path))
        for corner in corners:
            index[corner].append(("folder", source))
    if not index:
        raise InputError(
            f"terrain_source is {str(folder)!r}, which is not stac, earth-engine, or a folder "
            "with .hgt, .zip or GeoTIFF tiles."
        )
    return lambda west, south: index.get((west, south), [])


def _inside_zip(path: Path) -> str:
    """GDAL's path to the one `.hgt` file in a NASA zip, which is named for its corner."""
    corner = re.search(r"[ns]\d\d[ew]\d{3}", path.name, re.IGNORECASE)
    return f"/vsizip/{{{path}}}/{corner[0]}.hgt" if corner else f"/vsizip/{{{path}}}"


def _named_corner(name: re.Match[str]) -> tuple[int, int]:
    north_south, latitude, east_west, longitude = name.groups()
    west = -int(longitude) if east_west == "w" else int(longitude)
    south = -int(latitude) if north_south == "s" else int(latitude)
    return west, south


def _corners(path: Path, raster: Raster) -> list[tuple[int, int]]:
    if not (raster.crs and raster.crs.is_geographic):
        raise InputError(f"{path} is not in degrees. Reproject it: gdalwarp -t_srs EPSG:4326")
    west, north = np.floor(raster.transform @ (0, 0)).astype(int)
    east, south = np.floor(raster.transform @ raster.shape[::-1]).astype(int)
    return list(product(range(west, east + 1), range(south, north + 1)))


def degree_tiles(longitude: Floats, latitude: Floats) -> dict[tuple[int, int], NDArray[np.intp]]:
    """The positions of the points in each one-degree tile, by its west and south edge."""
    grid = DegreeGrid(1)
    tile_of_point, tiles = pd.factorize(grid.cells(longitude, latitude))
    west, south = grid.corners(tiles)
    positions = pd.Series(tile_of_point).groupby(tile_of_point).indices
    return {(int(west[n]), int(south[n])): np.asarray(positions[n]) for n in range(len(tiles))}


def heights(tiles: Tiles, longitude: Floats, latitude: Floats, seams: bool = True) -> Heights:
    """Sample the pixel nearest each point, and its neighbours, in whichever tile they lie."""
    count = len(longitude)
    if (np.abs(longitude) >= 180).any():
        longitude = (longitude + 180) % 360 - 180
    found = Heights(
        np.full((count, 5), np.nan), np.full((count, 2), np.nan), np.full(count, "", object)
    )
    # The coordinates of neighbours that lie past the edge of their point's raster.
    beyond = np.full((count, 5, 2), np.nan)

    def sample(name: str, chosen: NDArray[np.intp], raster: Raster) -> None:
        rows, columns = raster.pixels_at(longitude[chosen], latitude[chosen])
        held = raster.holds(rows, columns)
        chosen, rows, columns = chosen[held], rows[held, None], columns[held, None]
        rows, columns = rows + _CROSS[:, 0], columns + _CROSS[:, 1]
        found.cross[chosen] = _values(raster, rows, columns)
        found.spacing[chosen] = raster.transform.a, -raster.transform.e
        found.source[chosen] = name
        centres = np.stack(raster.transform @ (columns + 0.5, rows + 0.5), axis=-1)
        beyond[chosen] = np.where(raster.holds(rows, columns)[..., None], np.nan, centres)

    for corner, members in degree_tiles(longitude, latitude).items():
        # A tile's pixels are centred on whole degrees, so its rim can belong to the tile beside it.
        for west, south in _with_rim(corner, longitude[members], latitude[members]):
            for name, source in tiles(west, south):
                unsampled = members[found.source[members] == ""]
                if len(unsampled):
                    with suppress(MissingRasterError):
                        source.use(partial(sample, name, unsampled))
    outside = ~np.isnan(beyond[..., 0])
    if seams and outside.any():
        east, north = beyond[outside].T
        found.cross[outside] = heights(tiles, east, north, seams=False).cross[:, 0]
    return found


def _with_rim(
    corner: tuple[int, int], longitude: Floats, latitude: Floats
) -> list[tuple[int, int]]:
    """The tile, then those to its east and south if points lie close to them."""
    west, south = corner
    wests, souths = [west], [south]
    if (longitude > west + 0.998).any():
        wests.append((west + 181) % 360 - 180)
    if (latitude < south + 0.001).any():
        souths.append(south - 1)
    return list(product(wests, souths))


def _values(raster: Raster, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Floats:
    """Read one window for the points of each block, so that a remote file is read sparingly."""
    values = np.empty(rows.shape)
    blocks = pd.DataFrame({"row": rows[:, 0], "column": columns[:, 0]}) // _BLOCK_PIXELS
    for at in blocks.groupby(["row", "column"]).indices.values():
        block_rows, block_columns = rows[at], columns[at]
        top, left = block_rows.min(), block_columns.min()
        window = raster.window(top, block_rows.max() + 1, left, block_columns.max() + 1)
        values[at] = window[block_rows - top, block_columns - left]
    void = (values == _VOID) | (values == raster.nodata) | ~raster.holds(rows, columns)
    return np.where(void, np.nan, values)
