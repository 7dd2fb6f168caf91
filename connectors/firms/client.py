"""The FIRMS web service: the area API with a key, and the feeds and archives without one.

Near-real-time rows arrive within about 3 hours, and standard ones, with labels, 2 to 5 months
later. A key may spend 5,000 transactions in 10 minutes.
"""

import csv
import json
import logging
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar
from urllib.parse import quote

from firesift.connectors.files.tables import CutShortError
from firesift.connectors.firms.records import Download, read_csv
from firesift.connectors.services.http import Http, Reply
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError, RefusedKeyError, ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.settings import Settings

MAX_API_DAYS = 5
# Each feed, by the number of UTC dates before today that it touches. The first is partial.
FEED_SPANS = {1: "24h", 2: "48h", 7: "7d"}
_QUOTA_POLLS = 12
_PROBE_KILOBYTES = 16
_INDEX = "data/country/yearly_summary_files.txt"
_log = logging.getLogger(__name__)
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


class _OverQuotaError(ServiceError):
    pass


class Firms:
    def __init__(self, settings: Settings, wait_for_quota: bool = True) -> None:
        self._wait_for_quota = wait_for_quota
        self._settings = settings
        self._url = settings.firms_url
        self._http = Http(settings, settings.firms_key)

    def feed(self, product: Product, span: str) -> Download:
        return self._http.fetch(*self._feed_file(product, span), _detections)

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
        return self._within_quota("FIRMS availability", url, _availability)

    def area(self, source: str, box: Box, days: DayRange) -> Download:
        """The detections of one API source in a box, over at most `MAX_API_DAYS` days."""
        # Rounded outwards. The service refuses encoded commas.
        west, south = (math.floor(round(d * 100, 6)) / 100 for d in (box.west, box.south))
        east, north = (math.ceil(round(d * 100, 6)) / 100 for d in (box.east, box.north))
        path = f"{source}/{west:g},{south:g},{east:g},{north:g}/{len(days)}/{days.first}"
        url = f"{self._url}/api/area/csv/{self._key()}/{path}"
        return self._within_quota(f"FIRMS {source}, {days}", url, _detections)

    def _key(self) -> str:
        key = self._settings.firms_key.get_secret_value() if self._settings.firms_key else ""
        if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
            raise RefusedKeyError("The setting firms_key holds characters that no FIRMS key has.")
        return key

    def _within_quota(self, what: str, url: str, read: Callable[[Reply], T]) -> T:
        def checked(reply: Reply) -> T:
            if b"Exceeding allowed transaction limit" in reply.content[:200]:
                raise _OverQuotaError(str(reply.error()))
            if b"Invalid MAP_KEY" in reply.content[:200]:
                if self._quota_left() == 0:  # FIRMS has been seen to say this when over quota
                    raise _OverQuotaError(str(reply.error()))
                raise RefusedKeyError(f"{reply.error()}. Check the setting firms_key.")
            return read(reply)

        for _ in range(_QUOTA_POLLS):
            with suppress(_OverQuotaError):
                return self._http.fetch(what, url, checked)
            if not self._wait_for_quota:
                break
            _log.info("The FIRMS key is over its quota. Waiting for it to clear.")
            time.sleep(self._settings.retry_seconds * 30)
        raise ServiceError(f"{what}: the key is over its quota. Is another program using it?")

    def _quota_left(self) -> int | None:
        url = f"{self._url}/mapserver/mapkey_status/?MAP_KEY={self._key()}"
        try:
            status = json.loads(self._http.fetch("FIRMS key status", url, Reply.body))
            return max(int(status["transaction_limit"]) - int(status["current_transactions"]), 0)
        except (ServiceError, ValueError, LookupError, TypeError):
            return None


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
