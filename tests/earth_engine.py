"""A transport under the real Earth Engine client, which answers from local rasters."""

import io
import json
import re
from pathlib import Path

import ee
import httplib2
import numpy as np
import rasterio
from affine import Affine
from rasterio.warp import reproject

from firesift.connectors.services import earth_engine
from firesift.demo.rasters import footprint

PACKAGED = Path(ee.__file__).parent / "tests"


class EarthEngineTransport:
    """`bands` maps an asset and band to its files. `scenes` maps an image's id to its time."""

    def __init__(self, bands, scenes=()):
        self.bands, self.scenes = bands, dict(scenes)
        self.refusals = 0

    def install(self, monkeypatch):
        initialise = ee.Initialize
        monkeypatch.setattr(ee.deprecation, "_FetchDataCatalogStac", dict)
        monkeypatch.setattr(
            ee, "Initialize", lambda _, **k: initialise(None, http_transport=self, **k)
        )
        ee.Reset()
        earth_engine._initialise.cache_clear()

    def request(self, uri, method="GET", body=None, **_):
        status = 200
        if "$discovery" in uri:
            content = (PACKAGED / "cloud_api_discovery_document.json").read_bytes()
        elif "/algorithms" in uri:
            content = (PACKAGED / "algorithms.json").read_bytes()
        elif self.refusals:
            self.refusals -= 1
            status, content = 429, b'{"error": {"message": "Too many concurrent requests"}}'
        elif "computePixels" in uri:
            content = self._pixels(body)
        else:
            assert '"COPERNICUS/S2_SR_HARMONIZED"' in body
            features = [self._describe(*scene) for scene in self.scenes.items()]
            content = json.dumps({"result": {"features": features}}).encode()
        return httplib2.Response({"status": status}), content

    def _pixels(self, body):
        ((asset, band),) = [k for k in self.bands if all(f'"{name}"' in body for name in k)]
        grid = json.loads(body)["grid"]
        names = ("scaleX", "shearX", "translateX", "shearY", "scaleY", "translateY")
        fill = int(re.search(r'"value": \{"constantValue": (-?\d+)', body)[1])
        pixels = np.full((grid["dimensions"]["height"], grid["dimensions"]["width"]), fill, "f4")
        for path in self.bands[asset, band]:
            with rasterio.open(path) as source:
                reproject(
                    rasterio.band(source, 1),
                    pixels,
                    dst_transform=Affine(*(grid["affineTransform"][name] for name in names)),
                    dst_crs=grid["crsCode"],
                    init_dest_nodata=False,
                )
        np.save(file := io.BytesIO(), pixels.view([(band, "f4")]))
        return file.getvalue()

    def _describe(self, name, when):
        bands = []
        for band in [band for asset, band in self.bands if asset == name]:
            with rasterio.open(self.bands[name, band][0]) as file:
                grid = {"crs": str(file.crs), "crs_transform": file.transform[:6]}
                bands.append({"id": band, "dimensions": file.shape[::-1]} | grid)
                ring = footprint(file.crs, file.transform, file.shape)["coordinates"][0]
        properties = {
            "system:index": name.rpartition("/")[2],
            "system:time_start": when.timestamp() * 1000,
            "system:footprint": {"type": "LinearRing", "coordinates": ring},
        }
        return {"type": "Image", "id": name, "bands": bands, "properties": properties}
