"""ESA WorldCover's classes at points, from its three-degree tiles."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.services.rasters import MissingRasterError, Raster, RemoteRaster
from firesift.core.cells import DegreeGrid, Floats
from firesift.core.settings import Settings

TILES = DegreeGrid(3)
# The third overview has pixels of about 75 m: 25 to a VIIRS pixel, for a 64th of the download.
_OVERVIEW_LEVEL = 2
_BLOCK_PIXELS = 1024


def tile_at(settings: Settings, longitude: float, latitude: float) -> RemoteRaster:
    (west,), (south,) = TILES.corners(TILES.cells(np.array([longitude]), np.array([latitude])))
    north_south = "S" if south < 0 else "N"
    east_west = "W" if west < 0 else "E"
    corner = f"{north_south}{abs(south):02.0f}{east_west}{abs(west):03.0f}"
    url = f"{settings.worldcover_url}/ESA_WorldCover_10m_2021_v200_{corner}_Map.tif"
    # A whole tile can be over 100 MB.
    return RemoteRaster(url, settings, may_download_whole=False, overview_level=_OVERVIEW_LEVEL)


def cover_codes(settings: Settings, longitude: Floats, latitude: Floats) -> NDArray[np.uint8]:
    """The class at each point. It is 0 where there is no data or no tile, as at sea."""
    longitude = (longitude + 180) % 360 - 180
    codes = np.zeros(len(longitude), np.uint8)
    tiles = TILES.cells(longitude, latitude)
    for tile in pd.unique(tiles):
        inside = tiles == tile
        east, north = longitude[inside], latitude[inside]
        with suppress(MissingRasterError):
            codes[inside] = tile_at(settings, east[0], north[0]).use(partial(_read, east, north))
    return codes


def _read(longitude: Floats, latitude: Floats, raster: Raster) -> NDArray[np.uint8]:
    """One window for the points of each block, so that the file is read sparingly."""
    rows, columns = raster.pixels_at(longitude, latitude)
    # A point on the tile's south or east edge would fall just outside it.
    rows, columns = rows.clip(0, raster.shape[0] - 1), columns.clip(0, raster.shape[1] - 1)
    codes = np.empty(len(rows), np.uint8)
    blocks = pd.DataFrame({"row": rows, "column": columns}) // _BLOCK_PIXELS
    for at in blocks.groupby(["row", "column"]).indices.values():
        top, left = rows[at].min(), columns[at].min()
        window = raster.window(top, rows[at].max() + 1, left, columns[at].max() + 1)
        codes[at] = window[rows[at] - top, columns[at] - left]
    return codes
