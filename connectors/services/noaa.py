"""GOES's fire pixels, from the netCDF files in NOAA's public buckets."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd

from firesift.connectors.services.deadlines import finished_by
from firesift.connectors.services.http import Http, Reply
from firesift.core.errors import ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.scans import PIXEL_TYPES
from firesift.core.settings import Settings
from firesift.core.tables import as_table

# What each satellite watches for us, and the part of that which it scans every five minutes.
WEST, EAST = Box(-180, -60, -112, 72), Box(-112, -60, -30, 72)
_SATELLITES = {18: (WEST, Box(-135, 22, -112, 51)), 19: (EAST, Box(-112, 17, -62, 51))}
# Good, saturated, and of high or medium probability. With 20 more, it was seen there before.
_FIRE_CLASSES = np.array([10, 11, 13, 14, 30, 31, 33, 34])
_STALLED_AFTER = timedelta(minutes=50)
_NAME = re.compile(r"<Key>(ABI-L2-FDC[CF]/[\w/-]+_s(\d{11})\d{3}_\w+\.nc)</Key>")
_THREADS, _DOWNLOAD_SECONDS = 4, 14


class Noaa:
    def __init__(self, settings: Settings) -> None:
        self._url, self._http = settings.noaa_url, Http(settings)

    def new_files(self, box: Box, since: datetime, until: datetime) -> dict[str, datetime]:
        """By address, the start of each scan. The box lies within `WEST` or `EAST`."""
        number = 18 if box.east <= WEST.east else 19
        sector = _SATELLITES[number][1]
        corners = pd.DataFrame(
            {"longitude": [box.west, box.east], "latitude": [box.south, box.north]}
        )
        product = "FDCC" if sector.holds(corners).all() else "FDCF"
        what, bucket = f"NOAA's GOES-{number}", self._url.replace("{number}", str(number))
        first_hour = pd.Timestamp(min(since, until - _STALLED_AFTER)).floor("h")
        files: dict[str, datetime] = {}
        for hour in pd.date_range(first_hour, until, freq="h"):
            query = {"list-type": 2, "prefix": f"ABI-L2-{product}/{hour:%Y/%j/%H}/"}
            files |= self._http.fetch(what, f"{bucket}/", partial(_listed, bucket), params=query)
        if not any(until - _STALLED_AFTER < start <= until for start in files.values()):
            raise ServiceError(f"{what} has stalled: it has no scan of the last 50 minutes")
        return {address: start for address, start in files.items() if since < start <= until}

    def pixels(self, box: Box, files: dict[str, datetime]) -> pd.DataFrame:
        """A file that fails or is slow must not cost the others, of which the newest come first."""

        def fetch(address: str) -> pd.DataFrame | ServiceError:
            try:
                rows = self._http.fetch(f"NOAA's {address.rpartition('/')[2]}", address, _pixels)
            except ServiceError as error:
                return error
            return rows[box.holds(rows)]

        jobs = [partial(fetch, address) for address in sorted(files, reverse=True)]
        results = finished_by(time.time() + _DOWNLOAD_SECONDS, jobs, _THREADS)
        tables = [each for each in results if isinstance(each, pd.DataFrame)]
        if files and not tables:
            raise ServiceError(str(results[0]) if results else "NOAA: no answer in time")
        return pd.concat([as_table([], PIXEL_TYPES), *tables], ignore_index=True)


def _listed(bucket: str, reply: Reply) -> dict[str, datetime]:
    text = reply.body().decode(errors="replace")
    if "</ListBucketResult>" not in text or "<IsTruncated>true" in text:
        raise TransientError(f"{reply.what}: its list of files is not whole")
    return {
        f"{bucket}/{name}": datetime.strptime(start, "%Y%j%H%M").replace(tzinfo=UTC)
        for name, start in _NAME.findall(text)
    }


def _pixels(reply: Reply) -> pd.DataFrame:
    try:
        return read_fire_product(reply.body())
    except (OSError, LookupError, ValueError):
        raise TransientError(f"{reply.what} is cut short, or is no fire product") from None


def read_fire_product(content: bytes) -> pd.DataFrame:
    # Most runs have no file to read.
    import h5py
    from pyproj import Proj

    # With a file object in its place, a damaged file can crash the process at its exit.
    with h5py.File.in_memory(content) as file:
        mask = file["Mask"][:]
        may_burn = np.flatnonzero(mask <= _FIRE_CLASSES.max())  # which is far quicker than `isin`
        burning = may_burn[np.isin(mask.ravel()[may_burn], _FIRE_CLASSES)]
        row, column = np.divmod(burning, mask.shape[1])
        grid = file["Power"]  # of which only the blocks with a fire are unpacked
        power = np.array([grid[place] for place in zip(row, column, strict=True)], np.float64)
        view = file["goes_imager_projection"].attrs
        height = view["perspective_point_height"].item()
        x, y = (
            (
                file[axis][:][at] * file[axis].attrs["scale_factor"].item()
                + file[axis].attrs["add_offset"].item()
            )
            * height
            for axis, at in (("x", column), ("y", row))
        )
        projection = Proj(
            proj="geos",
            h=height,
            a=view["semi_major_axis"].item(),
            b=view["semi_minor_axis"].item(),
            lon_0=view["longitude_of_projection_origin"].item(),
            sweep="x",
        )
        start = pd.Timestamp(file.attrs["time_coverage_start"].decode()).floor("min")
        satellite = file.attrs["platform_ID"].decode()
    longitude, latitude = projection(x, y, inverse=True)
    rows = pd.DataFrame({"longitude": longitude.round(4), "latitude": latitude.round(4)})
    rows = rows.assign(
        acquired_at=start, satellite=satellite, frp=np.where(power >= 0, power, np.nan)
    )
    return as_table(rows[np.isfinite(longitude)], PIXEL_TYPES)
