"""Stand-ins for EUMETView and for NOAA's buckets, which serve the hot pixels given."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from firesift.core.scans import PIXEL_TYPES
from firesift.core.tables import as_table
from firesift.demo.server import NOT_FOUND, Request, Response, StandIn

_FILTER = (
    r"time AFTER (\S+) AND time BEFORE (\S+) AND Lat BETWEEN (\S+) AND (\S+) "
    r"AND Lon BETWEEN (\S+) AND (\S+)"
)
_HEIGHT, _STEP = 35786023.0, 5.6e-5
_ELLIPSOID: dict[str, Any] = {"a": 6378137.0, "b": 6356752.31414}
_LONGITUDES = {18: -137.0, 19: -75.0}


class _Scans(StandIn):
    """It holds the pixels up to `now`, which with `None` is the present."""

    def __init__(self, pixels: pd.DataFrame | None = None, now: datetime | None = None) -> None:
        super().__init__()
        self.pixels, self.now = as_table([] if pixels is None else pixels, PIXEL_TYPES), now

    def _newest(self) -> datetime:
        return self.now or datetime.now(UTC)


class EumetviewStandIn(_Scans):
    """Something also burns in Angola in every slot."""

    def settings(self) -> dict[str, str]:
        return {"eumetview_url": f"{self.url}/geoserver/wfs"}

    def respond(self, request: Request) -> Response:
        asked = re.fullmatch(_FILTER, request.query.get("CQL_FILTER", ""))
        if not asked or request.query.get("typeNames") != "mtg_fd:frp":
            return Response(b'<?xml version="1.0"?><ows:ExceptionReport/>')
        after, before = map(pd.Timestamp, asked.groups()[:2])
        south, north, west, east = map(float, asked.groups()[2:])
        slots = pd.date_range(after.ceil("10min"), before, freq="10min")
        angola = pd.DataFrame({"acquired_at": slots, "longitude": 18, "latitude": -12, "frp": 50})
        rows = pd.concat([self.pixels, as_table(angola, PIXEL_TYPES)]).sort_values("acquired_at")
        rows = rows[rows["acquired_at"].between(after, before, "neither")]
        rows = rows[rows["longitude"].between(west, east) & rows["latitude"].between(south, north)]
        rows = rows[rows["acquired_at"] <= self._newest()]
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
                "properties": {
                    "Lat": row["latitude"],
                    "Lon": row["longitude"],
                    "FRP": row["frp"],
                    "time": f"{row['acquired_at']:%Y-%m-%dT%H:%M:%SZ}",
                },
            }
            for row in rows[: int(request.query["count"])].to_dict("records")
        ]
        counts = {"numberMatched": len(rows), "numberReturned": len(features)}
        collection = {"type": "FeatureCollection", "features": features, **counts}
        return Response(json.dumps(collection).encode())


class NoaaStandIn(_Scans):
    """Either satellite has all the pixels, on its own grid. It scans at 1 and 6 past each ten."""

    def settings(self) -> dict[str, str]:
        return {"noaa_url": f"{self.url}/goes{{number}}"}

    def respond(self, request: Request) -> Response:
        if listing := re.fullmatch(r"/goes(18|19)/", request.path):
            return self._listing(int(listing[1]), request.query["prefix"])
        if name := re.fullmatch(r"/goes(18|19)/ABI-L2-FDC./.*_s(\d{11})\d{3}_.*\.nc", request.path):
            start = datetime.strptime(name[2], "%Y%j%H%M").replace(tzinfo=UTC)
            return Response(self._file(int(name[1]), start))
        return NOT_FOUND

    def _listing(self, number: int, prefix: str) -> Response:
        product, _, day = prefix.partition("/")
        hour = datetime.strptime(day, "%Y/%j/%H/").replace(tzinfo=UTC)
        starts = (hour + timedelta(minutes=minute) for minute in range(1, 60, 5))
        stamps = (f"{start:%Y%j%H%M}172" for start in starts if start <= self._newest())
        names = (f"{prefix}OR_{product}-M6_G{number}_s{at}_e{at}_c{at}.nc" for at in stamps)
        contents = "".join(f"<Contents><Key>{name}</Key></Contents>" for name in names)
        listed = f"<ListBucketResult><IsTruncated>false</IsTruncated>{contents}</ListBucketResult>"
        return Response(listed.encode())

    def _file(self, number: int, start: datetime) -> bytes:
        import h5py
        from pyproj import Proj

        rows = self.pixels[(self.pixels["acquired_at"] - start).abs() < timedelta(minutes=2.5)]
        view = Proj(proj="geos", h=_HEIGHT, lon_0=_LONGITUDES[number], sweep="x", **_ELLIPSOID)
        angles = np.array(view(rows["longitude"].to_numpy(), rows["latitude"].to_numpy())) / _HEIGHT
        is_seen = np.isfinite(angles[0])
        column, row = np.round(angles[:, is_seen] / _STEP).astype(int)
        # The grid is as large as the real sector's, or larger if the pixels need that.
        west, north = min(column, default=0), max(row, default=0)
        column, row = column - west, north - row
        shape = max(row.max(initial=0) + 1, 1500), max(column.max(initial=0) + 1, 2500)
        mask, power = np.full(shape, 100, np.int16), np.full(shape, -9, np.float32)
        frp = rows["frp"].to_numpy()[is_seen]
        mask[row, column] = np.where(np.isnan(frp), 11, 10)
        power[row, column] = np.nan_to_num(frp, nan=-9)
        with h5py.File.in_memory() as file:
            for name, grid in (("Mask", mask), ("Power", power)):
                file.create_dataset(name, data=grid, chunks=(250, 250), compression=1)
            for name, size, first, step in (
                ("x", shape[1], west, _STEP),
                ("y", shape[0], north, -_STEP),
            ):
                axis = file.create_dataset(name, data=np.arange(size, dtype=np.int16))
                axis.attrs.update(scale_factor=[step], add_offset=[first * _STEP])
            file.create_dataset("goes_imager_projection", data=0).attrs.update(
                perspective_point_height=[_HEIGHT],
                semi_major_axis=[_ELLIPSOID["a"]],
                semi_minor_axis=[_ELLIPSOID["b"]],
                longitude_of_projection_origin=[_LONGITUDES[number]],
            )
            file.attrs["time_coverage_start"] = np.bytes_(f"{start:%Y-%m-%dT%H:%M}:17.2Z")
            file.attrs["platform_ID"] = np.bytes_(f"G{number}")
            file.flush()
            return bytes(file.id.get_file_image())


def firms_scans_csv(pixels: pd.DataFrame) -> bytes:
    """As FIRMS's source GOES_NRT spells them."""
    times = pixels["acquired_at"].dt
    columns = {
        "latitude": pixels["latitude"],
        "longitude": pixels["longitude"],
        "bright_ti4": -999,
        "scan": 332,
        "track": 1991,
        "acq_date": times.strftime("%Y-%m-%d"),
        "acq_time": times.hour * 100 + times.minute,
        "satellite": pixels["satellite"],
        "instrument": "",
        "confidence": "30.0000",
        "version": "1.11NRT",
        "bright_ti5": -999,
        "frp": pixels["frp"].fillna(-999),
        "daynight": "D",
    }
    return pd.DataFrame(columns).to_csv(index=False).encode()
