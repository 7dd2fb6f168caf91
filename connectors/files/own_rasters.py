"""Users' own rasters, in any format and projection that GDAL reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
from numpy.typing import NDArray
from pyproj import Transformer
from pyproj.exceptions import ProjError
from rasterio.errors import RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from firesift.core.cells import Floats
from firesift.core.errors import InputError
from firesift.core.scars import ScarGrid

_WINDOW_PIXELS = 512
# Many files fill their gaps with the lowest float, and don't declare it.
_NODATA_BEYOND = 1e38
_USUAL_NODATA = (-999, -9999, -32768, -32767, 32767)
_LARGEST_SCALE = 10_000
# Resampling can overshoot a little.
_LARGEST_RATIO = 1.05


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with rasterio.open(path) as raster:
            if not raster.crs or not raster.count:
                raise InputError(f"The raster {path} has no band, or doesn't name its projection.")
            yield raster
    except RasterioError as error:
        raise InputError(f"The raster {path} can't be read: {error.__cause__ or error}") from None
    except ProjError:
        raise InputError(f"The raster {path} has a projection with no place on Earth.") from None


def values_at(path: Path, longitude: Floats, latitude: Floats) -> Floats:
    """The first band's pixel under each point, or NaN outside the raster and at its nodata."""
    values = np.full(len(longitude), np.nan)
    with _opened(path) as raster:
        to_raster = Transformer.from_crs(4326, raster.crs.to_wkt(), always_xy=True)
        x, y = to_raster.transform(longitude, latitude)
        if raster.crs.is_geographic:  # some run from 0° to 360°
            x = np.where(x < raster.bounds.left, x + 360, x)
        with np.errstate(invalid="ignore"):  # a point outside the projection is infinite
            column, row = ~raster.transform @ (x, y)
        pixels = pd.DataFrame({"column": np.floor(column), "row": np.floor(row)})
        is_inside = pixels["column"].between(0, raster.width - 1)
        is_inside &= pixels["row"].between(0, raster.height - 1)
        pixels = pixels[is_inside].astype("int64")
        windows = pixels // _WINDOW_PIXELS
        for _, near in pixels.groupby([windows["row"], windows["column"]]):
            rows, columns = near["row"].to_numpy(), near["column"].to_numpy()
            top, left = rows.min(), columns.min()
            window = Window(left, top, columns.max() - left + 1, rows.max() - top + 1)
            found = raster.read(1, window=window, masked=True)[rows - top, columns - left]
            values[near.index] = found.astype("float64").filled(np.nan)
        values = values * raster.scales[0] + raster.offsets[0]
    return np.where(np.abs(values) < _NODATA_BEYOND, values, np.nan)


def burn_ratios(path: Path, grid: ScarGrid) -> NDArray[np.float32]:
    """A raster of the burn ratio on the grid, from -1 to 1, and NaN where it has no value."""
    with _opened(path) as raster:
        if raster.count > 1:
            raise InputError(
                f"The raster {path} has {raster.count} bands. Give the burn ratio alone."
            )
        rows, columns = grid.shape
        onto = {
            "crs": f"EPSG:{grid.epsg}",
            "transform": grid.transform,
            "width": columns,
            "height": rows,
        }
        with WarpedVRT(raster, dtype="float32", nodata=np.nan, **onto) as warped:
            values = _scaled(raster, warped.read(1))
        is_unsigned = raster.dtypes[0].startswith("uint")
        overview = raster.read(1, out_shape=(_WINDOW_PIXELS, _WINDOW_PIXELS), masked=True)
        sample = _scaled(raster, overview.astype(np.float64).filled(np.nan))
    # Integers are often a hundred, a thousand or ten thousand times the ratio, and don't say so.
    sample = sample[np.isfinite(sample)]
    largest = np.percentile(np.abs(sample), 99) if len(sample) else 0
    factor = 1 if largest < 2 else 10 ** np.ceil(np.log10(largest))
    if factor > _LARGEST_SCALE or (factor > 1 and is_unsigned):
        raise InputError(
            f"The raster {path} holds no burn ratio, which is from -1 to 1, or that times 100, "
            f"1,000 or 10,000. Its values run from {sample.min():g} to {sample.max():g}."
        )
    values /= np.float32(factor)
    values[np.abs(values) > _LARGEST_RATIO] = np.nan
    return values


def _scaled(raster: Any, values: NDArray[Any]) -> NDArray[np.float32]:
    values[np.isin(values, _USUAL_NODATA) | (np.abs(values) > _NODATA_BEYOND)] = np.nan
    return np.asarray(values * raster.scales[0] + raster.offsets[0], np.float32)
