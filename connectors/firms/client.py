"""The FIRMS web service: the area API with a key, and the feeds and archives without one.

Near-real-time rows arrive within about 3 hours, and standard ones, with labels, 2 to 5 months
later. A key may spend 5,000 transactions in 10 minutes.
"""

import csv
import hashlib
import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar
from urllib.parse import quote

from firesift.connectors.files.tables import CutShortError
from firesift.connectors.firms.records import Download, read_csv
from firesift.connectors.services.http import Http, Reply
from firesift.core.coverage import DayRange, SatelliteDay
from firesift.core.errors import InputError, RefusedKeyError, ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.settings import Settings

MAX_API_DAYS = 5
# Each feed, by the number of UTC dates before today that it touches. The first is partial.
FEED_SPANS = {1: "24h", 2: "48h", 7: "7d"}
QUOTA_TRANSACTIONS = 5000
QUOTA_SECONDS = 600
_OVER_QUOTA = re.compile(rb"Exceeding allowed transaction limit|exceeded your transaction")
# Spellings in the list of missing data, which is not documented.
_LISTED_SATELLITES = {
    "SNPP": r"npp",
    "NOAA20": r"noaa.?20|j(pss.?)?1",
    "NOAA21": r"noaa.?21|j(pss.?)?2",
    "Terra": r"terra",
    "Aqua": r"aqua",
}
_PROBE_KILOBYTES = 16
_INDEX = "data/country/yearly_summary_files.txt"
T = TypeVar("T")


@dataclass(frozen=True)
class Product:
    """One satellite's names in each part of the service."""

    api: str
    feed_folder: str
    feed_prefix: str
    archive: str | None
    satellites: tuple[str, ...]
    launched: date
    # Only once it has happened. Until then, an end is judged from the data.
    ended: date | None = None

    @property
    def lifetime(self) -> DayRange:
        return DayRange(self.launched, self.ended or date.max)


PRODUCTS = (
    Product(
        api="VIIRS_NOAA20",
        feed_folder="noaa-20-viirs-c2",
        feed_prefix="J1_VIIRS_C2",
        archive="viirs-jpss1",
        satellites=("NOAA20",),
        launched=date(2018, 4, 1),
    ),
    Product(
        api="VIIRS_NOAA21",
        feed_folder="noaa-21-viirs-c2",
        feed_prefix="J2_VIIRS_C2",
        archive=None,
        satellites=("NOAA21",),
        launched=date(2023, 3, 1),
    ),
    Product(
        api="VIIRS_SNPP",
        feed_folder="suomi-npp-viirs-c2",
        feed_prefix="SUOMI_VIIRS_C2",
        archive="viirs-snpp",
        satellites=("SNPP",),
        launched=date(2012, 1, 20),
        ended=date(2026, 11, 2),
    ),
    Product(
        api="MODIS",
        feed_folder="modis-c6.1",
        feed_prefix="MODIS_C6_1",
        archive="modis",
        satellites=("Terra", "Aqua"),
        launched=date(2000, 11, 1),
    ),
)


class FirmsQuotaError(ServiceError):
    """The key has spent its quota, which clears within ten minutes."""


@dataclass(frozen=True)
class Feed:
    download: Download
    # What tells a later request whether the feed has changed.
    validators: dict[str, str]


def transactions(box: Box, days: int) -> int:
    """What a request to the area API costs of the key's quota."""
    box = _rounded_outwards(box)
    columns = math.ceil((box.east - box.west) / 60)
    rows = math.ceil((box.north - box.south) / 60)
    return 2 * days * columns * rows


def _rounded_outwards(box: Box) -> Box:
    west, south = (math.floor(round(d * 100, 6)) / 100 for d in (box.west, box.south))
    east, north = (math.ceil(round(d * 100, 6)) / 100 for d in (box.east, box.north))
    return Box(west, south, east, north)


class Firms:
    def __init__(self, settings: Settings) -> None:
        self._key_is_accepted = False
        self._settings = settings
        self._url = settings.firms_url
        self._http = Http(settings, settings.firms_key)

    def feed(self, product: Product, span: str) -> Download:
        return self._http.fetch(*self._feed_file(product, span), _detections)

    def changed_feed(
        self, product: Product, span: str, validators: Mapping[str, str]
    ) -> Feed | None:
        """A feed, or None if it is the same as when it gave these validators."""

        def read(reply: Reply) -> Feed | None:
            if reply.status == 304 and conditions:
                return None
            # A server may ignore conditions. The digest then still saves reading the rows.
            digest = hashlib.sha256(reply.body()).hexdigest()
            if digest == validators.get("digest"):
                return None
            found = {
                "digest": digest,
                "If-None-Match": reply.headers.get("ETag", ""),
                "If-Modified-Since": reply.headers.get("Last-Modified", ""),
            }
            return Feed(_detections(reply), {name: text for name, text in found.items() if text})

        conditions = {name: text for name, text in validators.items() if name != "digest"}
        return self._http.fetch(*self._feed_file(product, span), read, headers=conditions)

    def listed_holes(self) -> set[SatelliteDay]:
        """Most of the days that standard processing lacks."""
        url = f"{self._url}/api/missing_data/?action=fetch_data"
        return self._http.fetch("FIRMS list of missing data", url, _listed_holes)

    def _feed_file(self, product: Product, span: str) -> tuple[str, str]:
        name = f"{product.feed_prefix}_{self._settings.firms_feed}_{span}.csv"
        return f"FIRMS {name}", f"{self._url}/data/active_fire/{product.feed_folder}/csv/{name}"

    def probe_keyless(self) -> None:
        """Read only the first lines of a feed and of the index of archives."""
        for what, url, read in (
            (*self._feed_file(PRODUCTS[0], "24h"), _detections),
            ("FIRMS index of archives", f"{self._url}/{_INDEX}", _index),
        ):
            reply = self._http.send(what, url, _PROBE_KILOBYTES)
            read(replace(reply, content=reply.content.rpartition(b"\n")[0] or reply.content))

    def archive_index(self) -> dict[tuple[str, int], set[str]]:
        """The countries that have a file, for each product's archive name and year."""
        return self._http.fetch("FIRMS index of archives", f"{self._url}/{_INDEX}", _index)

    def archive(self, product: Product, year: int, country: str) -> Download:
        name = f"{product.archive}_{year}_{country}.csv"
        url = f"{self._url}/data/country/{product.archive}/{year}/{quote(name)}"
        return self._http.fetch(f"FIRMS {name}", url, _detections)

    def availability(self) -> dict[str, DayRange]:
        """The days that each API source, such as `VIIRS_NOAA20_SP`, holds now."""
        url = f"{self._url}/api/data_availability/csv/{self._key()}/ALL"
        held = self._with_key("FIRMS availability", url, _availability)
        self._key_is_accepted = True
        return held

    def area(self, source: str, box: Box, days: DayRange) -> Download:
        """The detections of one API source in a box, over at most `MAX_API_DAYS` days."""
        box = _rounded_outwards(box)
        # The service refuses encoded commas.
        edges = f"{box.west:g},{box.south:g},{box.east:g},{box.north:g}"
        url = f"{self._url}/api/area/csv/{self._key()}/{source}/{edges}/{len(days)}/{days.first}"
        try:
            return self._with_key(f"FIRMS {source}, {days}", url, _detections)
        except FirmsQuotaError:
            if not self._key_is_accepted:
                self.availability()  # it raises if the key is wrong
            raise

    def _key(self) -> str:
        key = self._settings.firms_key.get_secret_value() if self._settings.firms_key else ""
        if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
            raise RefusedKeyError("The setting firms_key holds characters that no FIRMS key has.")
        return key

    def _with_key(self, what: str, url: str, read: Callable[[Reply], T]) -> T:
        def checked(reply: Reply) -> T:
            start = reply.content[:200]
            # FIRMS also calls a key invalid when it is over quota. A wrong one alone gets a 401.
            if reply.status == 401 and b"MAP_KEY" in start:
                raise RefusedKeyError(f"{reply.error()}. Check the setting firms_key.")
            if _OVER_QUOTA.search(start) or b"Invalid MAP_KEY" in start:
                raise FirmsQuotaError(f"The FIRMS key is over its quota ({reply.error()})")
            return read(reply)

        return self._http.fetch(what, url, checked)


def _listed_holes(reply: Reply) -> set[SatelliteDay]:
    """Each row of the table starts with a date and a satellite that standard processing lacks."""
    try:
        table = str(json.loads(reply.body())["html"])
    except (ValueError, LookupError, TypeError):
        raise reply.error() from None
    holes = set()
    for row in re.split(r"<tr\b", table):
        cells = [re.sub(r"<.*?>", "", c).strip() for c in re.findall(r"(?s)<td.*?>(.*?)</td>", row)]
        with suppress(IndexError, ValueError):
            for satellite, pattern in _LISTED_SATELLITES.items():
                if re.search(pattern, cells[1].lower()):
                    holes.add(SatelliteDay(satellite, date.fromisoformat(cells[0])))
    return holes


def _detections(reply: Reply) -> Download:
    header = reply.body()[:1000].partition(b"\n")[0].lower().split(b",")
    if not {b"latitude", b"longitude"} <= {name.strip(b'\xef\xbb\xbf" \r') for name in header}:
        if not reply.content:
            raise TransientError(f"{reply.what}: an empty reply")
        raise reply.error()
    # A reply can break off into an error page, which would pass for one bad row.
    if reply.content.rstrip().rpartition(b"\n")[2].count(b",") < len(header) - 1:
        raise TransientError(f"{reply.what}: the reply is cut short")
    try:
        return read_csv(reply.what, reply.content)
    except CutShortError:
        raise TransientError(f"{reply.what}: the reply is cut short") from None
    except InputError as error:
        raise ServiceError(str(error)) from None


def _index(reply: Reply) -> dict[tuple[str, int], set[str]]:
    index: dict[tuple[str, int], set[str]] = {}
    pattern = r"(modis|viirs-[a-z0-9]+)_(\d{4})_([^\s/\"]+?)\.csv"
    for archive, year, country in re.findall(pattern, reply.body().decode(errors="replace")):
        index.setdefault((archive, int(year)), set()).add(country)
    if not index:
        raise reply.error()
    return index


def _availability(reply: Reply) -> dict[str, DayRange]:
    available = {}
    for row in csv.DictReader(reply.body().decode("utf-8-sig", "replace").splitlines()):
        with suppress(KeyError, ValueError, TypeError):
            first, last = date.fromisoformat(row["min_date"]), date.fromisoformat(row["max_date"])
            available[row["data_id"]] = DayRange(first, last)
    if not available:
        raise reply.error()
    return available
