"""Sentinel-2 scenes that have a given burn ratio."""

import numpy as np

from firesift.demo.rasters import footprint, geotiff

VEGETATION, WATER, CLOUD = 4, 6, 9


def bands_of(ratio, classes=None, offset=0):
    """Cloud has a ratio of about zero, which would pass for a burn."""
    classes = np.where(np.isnan(ratio), 0, VEGETATION if classes is None else classes)
    ratio = np.where(classes == CLOUD, 0, np.nan_to_num(ratio))
    signs = {"nir08": 1, "swir22": -1}
    bands = {
        name: (classes > 0) * (2000 + 2000 * sign * ratio + offset) for name, sign in signs.items()
    }
    return {name: band.astype("uint16") for name, band in bands.items()} | {
        "scl": classes.astype("uint8")
    }


def add_scene(stand_in, content, when, epsg, transform, bands, **properties):
    name = f"S2_{when:%Y%m%d}_{len(content)}"
    paths = {band: f"/{name}/{band}.tif" for band in (*bands, "red", "nir")}
    content |= {
        paths[band]: geotiff(pixels, epsg, transform, blocksize=1024)
        for band, pixels in bands.items()
    }
    outline = footprint(epsg, transform, bands["scl"].shape)
    stand_in.add_scene(name, when, outline, paths, **{"proj:epsg": epsg} | properties)
