"""A stand-in for FIRMS, and for Natural Earth's outlines, that serves the detections given."""

import hashlib
import io
import json
import math
import re
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from time import time as wall_clock
from urllib.parse import unquote

import geopandas as gpd
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import DayRange, SatelliteDay
from firesift.core.region import Box
from firesift.core.scans import PIXEL_TYPES
from firesift.core.schema import coordinates
from firesift.core.tables import as_table
from firesift.demo.geostationary import firms_scans_csv
from firesift.demo.server import NOT_FOUND, Request, Response, StandIn

KEY = "0123456789abcdef0123456789abcdef"
QUOTA_WORDINGS = (
    "Exceeding allowed transaction limit.",
    "Invalid MAP_KEY.",
    "MAP_KEY is invalid or your have exceeded your transaction/time limit",
)
# Spelt out apart from the client's own table, so that a slip in either shows.
_SOURCES = {
    "VIIRS_SNPP": ["SNPP"],
    "VIIRS_NOAA20": ["NOAA20"],
    "VIIRS_NOAA21": ["NOAA21"],
    "MODIS": ["Terra", "Aqua"],
}
_FEEDS = {
    "suomi-npp-viirs-c2/csv/SUOMI_VIIRS_C2": "VIIRS_SNPP",
    "noaa-20-viirs-c2/csv/J1_VIIRS_C2": "VIIRS_NOAA20",
    "noaa-21-viirs-c2/csv/J2_VIIRS_C2": "VIIRS_NOAA21",
    "modis-c6.1/csv/MODIS_C6_1": "MODIS",
}
_ARCHIVES = {"viirs-snpp": "VIIRS_SNPP", "viirs-jpss1": "VIIRS_NOAA20", "modis": "MODIS"}
_SPANS = {"24h": timedelta(days=1), "48h": timedelta(days=2), "7d": timedelta(days=7)}
_CODES = {"SNPP": "N", "NOAA20": "N20", "NOAA21": "N21", "Terra": "Terra", "Aqua": "Aqua"}


class FirmsStandIn(StandIn):
    """Holds rows up to `now`. Days to `standard_until` are served as standard, with labels."""

    def __init__(
        self,
        rows: pd.DataFrame,
        now: datetime,
        standard_until: date | None = None,
        countries: Mapping[str, BaseGeometry] | None = None,
    ) -> None:
        super().__init__()
        self.rows, self.now, self.standard_until = rows, now, standard_until
        self.countries = dict(countries or {})
        # The geostationary satellites' hot pixels.
        self.scans = as_table([], PIXEL_TYPES)
        self.archive_years: list[int] = []
        # What standard processing lacks, and whether the list of missing data says so.
        self.holes: set[SatelliteDay] = set()
        self.lists_holes = True
        # Whether feeds have an ETag, and honour `If-None-Match`.
        self.conditional_feeds = False
        # The quota is enforced once it has a wording, such as one of `QUOTA_WORDINGS`.
        self.quota_wording: str | None = None
        self.quota_status = 400
        self.quota_limit = 5000
        self.quota_window_seconds = 600.0
        self.clock: Callable[[], float] = wall_clock
        self.refusals = 0
        self._spent: dict[float, int] = {}

    def spend(self, cost: int) -> None:
        """Use some of the key's quota, as a request does, or another program with the same key."""
        now = self.clock()
        self._spent[now] = self._spent.get(now, 0) + cost

    def transactions_used(self) -> int:
        start = self.clock() - self.quota_window_seconds
        return sum(cost for moment, cost in self._spent.items() if moment > start)

    def _refusal(self, cost: int) -> Response | None:
        if self.quota_wording and self.transactions_used() + cost > self.quota_limit:
            self.refusals += 1
            return Response(self.quota_wording.encode(), self.quota_status)
        return None

    def settings(self, with_key: bool) -> dict[str, str]:
        addresses = {"firms_url": self.url, "natural_earth_url": f"{self.url}/countries.zip"}
        return addresses | ({"firms_key": KEY} if with_key else {})

    def respond(self, request: Request) -> Response:
        match request.path.strip("/").split("/"):
            case ["api", "area", "csv", key, *words]:
                return self._area(*words) if key == KEY else Response(b"Invalid MAP_KEY.", 400)
            case ["api", "data_availability", "csv", key, "ALL"]:
                lines = (
                    f"{name},{d.first},{d.last}\n" for name, d in self._available_days().items()
                )
                listing = Response(f"data_id,min_date,max_date\n{''.join(lines)}".encode())
                if key != KEY:
                    return Response(b"Invalid MAP_KEY.", 401)
                return self._refusal(cost=1) or listing
            case ["api", "missing_data"] if self.lists_holes:
                table = "".join(
                    f"<tr><td>{hole.day}</td><td>{hole.satellite}</td><td></td><td></td></tr>"
                    for hole in sorted(self.holes)
                )
                return Response(json.dumps({"html": table}).encode())
            case ["mapserver", "mapkey_status"]:
                status = {"transaction_limit": 5000, "current_transactions": 0}
                return Response(
                    json.dumps(status | {"transaction_interval": "10 minutes"}).encode()
                )
            case ["data", "active_fire", *words]:
                return self._if_changed(request, self._feed("/".join(words)))
            case ["data", "country", "yearly_summary_files.txt"]:
                names = (f"{name},1000,{self.now:%Y-%m-%d}\n" for name in self._archives())
                return Response(f"filename,size,date\n{''.join(names)}".encode())
            case ["data", "country", _, _, name] if unquote(name) in self._archives():
                source, year, outline = self._archives()[unquote(name)]
                rows = self._rows(source, DayRange(date(year, 1, 1), date(year, 12, 31)))
                rows = rows[shapely.intersects_xy(outline, *coordinates(rows))]
                return Response(firms_csv(rows, source, "archive", standard=True))
            case ["countries.zip"]:
                return Response(outlines_zip(self.countries))
        return NOT_FOUND

    def _if_changed(self, request: Request, response: Response) -> Response:
        if not self.conditional_feeds or response.status != 200:
            return response
        tag = f'"{hashlib.sha256(response.body).hexdigest()[:16]}"'
        if request.headers.get("if-none-match") == tag:
            return Response(b"", 304, {"ETag": tag})
        return Response(response.body, headers={"ETag": tag})

    def _available_days(self) -> dict[str, DayRange]:
        """The days that each API source has, as the availability endpoint lists them."""
        available = {}
        last_standard = self.standard_until or date.min
        for source, satellites in _SOURCES.items():
            times = self.rows["acquired_at"][self.rows["satellite"].isin(satellites)]
            if len(times):
                days = DayRange(times.min().date(), self.now.date())
                first_real_time = last_standard + timedelta(days=1)
                available[f"{source}_SP"] = days & DayRange(date.min, last_standard)
                available[f"{source}_NRT"] = days & DayRange(first_real_time, date.max)
        return {name: days for name, days in available.items() if len(days)}

    def _archives(self) -> dict[str, tuple[str, int, BaseGeometry]]:
        return {
            f"{archive}_{year}_{country.replace(' ', '_')}.csv": (source, year, outline)
            for archive, source in _ARCHIVES.items()
            for year in self.archive_years
            for country, outline in self.countries.items()
        }

    def _rows(self, source: str, days: DayRange) -> pd.DataFrame:
        if not len(days):
            return self.rows[:0]
        start = datetime.combine(days.first, time(), UTC)
        stop = min(datetime.combine(days.last, time(23, 59), UTC), self.now)
        chosen = self.rows["acquired_at"].between(start, stop)
        return self.rows[chosen & self.rows["satellite"].isin(_SOURCES[source])]

    def _area(self, name: str, box: str, count: str, first: str = "") -> Response:
        source, _, processing = name.rpartition("_")
        is_scans = name == "GOES_NRT"
        if source not in _SOURCES and not is_scans:
            return Response(b"Invalid source.", 400)
        if not re.fullmatch("[12]" if is_scans else "[1-5]", count):
            return Response(b"Invalid day range. Expects [1..5].", 400)
        sides = [float(n) for n in box.split(",")] if re.fullmatch(r"[-\d.,]+", box) else []
        if len(sides) != 4 or not -180 <= sides[0] < sides[2] <= 180:
            return Response(b"Invalid area. Expects: [west,south,east,north].", 400)
        west, south, east, north = sides
        cost = 2 * int(count) * math.ceil((east - west) / 60) * math.ceil((north - south) / 60)
        if refusal := self._refusal(cost):
            return refusal
        self.spend(cost)
        length = timedelta(days=int(count) - 1)
        start = date.fromisoformat(first) if first else self.now.date() - length
        if is_scans:
            rows = self.scans[
                Box(*sides).holds(self.scans) & (self.scans["acquired_at"] <= self.now)
            ]
            return Response(
                firms_scans_csv(rows[rows["acquired_at"].dt.date.between(start, start + length)])
            )
        available = self._available_days().get(name, DayRange(date.max, date.min))
        rows = self._rows(source, DayRange(start, start + length) & available)
        if processing == "SP" and self.holes:
            keys = zip(rows["satellite"], rows["acquired_at"].dt.date, strict=True)
            rows = rows.loc[[SatelliteDay(*key) not in self.holes for key in keys]]
        inside = rows["longitude"].between(west, east) & rows["latitude"].between(south, north)
        return Response(firms_csv(rows[inside], source, "api", standard=processing == "SP"))

    def _feed(self, path: str) -> Response:
        found = re.fullmatch(r"(.+)_(?:Global|Europe)_(24h|48h|7d)\.csv", path)
        if not found or found[1] not in _FEEDS:
            return NOT_FOUND
        days = DayRange((self.now - _SPANS[found[2]]).date(), self.now.date())
        rows = self._rows(_FEEDS[found[1]], days)
        rows = rows[rows["acquired_at"] >= self.now - _SPANS[found[2]]]
        return Response(firms_csv(rows, _FEEDS[found[1]], "feed", standard=False))


def firms_csv(rows: pd.DataFrame, source: str, form: str, standard: bool) -> bytes:
    """Rows as the `api`, a `feed` or an `archive` spells them."""
    modis = source == "MODIS"
    confidence = rows["confidence"].astype("str")
    if form != "feed":
        confidence = confidence.str.slice(0, 1)
    clock = rows["acquired_at"].dt.hour * 100 + rows["acquired_at"].dt.minute
    satellite = rows["satellite"].astype("str").map(_CODES)
    if form == "feed":
        satellite = satellite.replace({"Terra": "T", "Aqua": "A"})
    standard_version = "61.03" if modis else "2"
    real_time_version = "6.1NRT" if modis else "2.0NRT"
    columns = {
        "latitude": rows["latitude"],
        "longitude": rows["longitude"],
        "brightness" if modis else "bright_ti4": rows["bright_ti4"],
        "scan": rows["scan"],
        "track": rows["track"],
        "acq_date": rows["acquired_at"].dt.strftime("%Y-%m-%d"),
        "acq_time": clock if form == "api" else clock.astype("str").str.zfill(4),
        "satellite": satellite,
        "instrument": rows["instrument"],
        "confidence": rows["confidence_percent"] if modis else confidence,
        "version": standard_version if standard else real_time_version,
        "bright_t31" if modis else "bright_ti5": rows["bright_ti5"],
        "frp": rows["frp"],
        "daynight": rows["daynight"],
    }
    if form == "feed":
        del columns["instrument"]
    if standard:
        columns["type"] = rows["type"]
    return pd.DataFrame(columns).to_csv(index=False, float_format="%.10g").encode()


def outlines_zip(countries: Mapping[str, BaseGeometry]) -> bytes:
    names = list(countries)
    fields = {"ADMIN": names, "NAME": names, "ADM0_A3": [name[:3].upper() for name in names]}
    table = gpd.GeoDataFrame(fields, geometry=list(countries.values()), crs=4326)
    zipped = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(zipped, "w") as archive:
        table.to_file(Path(folder) / "ne_10m_admin_0_countries.shp")
        for file in Path(folder).iterdir():
            archive.write(file, file.name)
    return zipped.getvalue()
