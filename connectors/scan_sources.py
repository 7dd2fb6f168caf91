"""The three sources of scans behind one interface, and which of them watches what."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import pandas as pd
import shapely

from firesift.connectors.services import eumetview, noaa
from firesift.core.coverage import DayRange
from firesift.core.errors import ServiceError
from firesift.core.health import Check, network_advice
from firesift.core.region import Box, Region
from firesift.core.settings import Settings

# The pixels in a box after a time and up to now, and the time from which to ask next.
Fetch = Callable[[Settings, Box, datetime, datetime], tuple[pd.DataFrame, datetime]]
# A scan can take this long to appear.
_DELAY = timedelta(minutes=70)
_PROBED = timedelta(minutes=30)
_WORLD = Box(-180, -90, 180, 90)
# A fire just outside a region is part of one inside it.
_MARGIN_DEGREES = 0.05


@dataclass(frozen=True)
class ScanSource:
    # As the setting `geostationary` spells it. Its address is the setting `NAME_url`.
    name: str
    covers: tuple[Box, ...]
    fetch: Fetch

    def is_usable(self, settings: Settings) -> bool:
        lacks_key = self is FIRMS and not settings.firms_key
        return not lacks_key and not settings.is_off_limits(f"{self.name}_url")


def _from_eumetview(
    settings: Settings, box: Box, since: datetime, now: datetime
) -> tuple[pd.DataFrame, datetime]:
    return eumetview.Eumetview(settings).pixels(box, since, now), now - _DELAY


def _from_noaa(
    settings: Settings, box: Box, since: datetime, now: datetime
) -> tuple[pd.DataFrame, datetime]:
    buckets = noaa.Noaa(settings)
    files = buckets.new_files(box, since, now)
    return buckets.pixels(box, files), max(files.values(), default=since)


def _from_firms(
    settings: Settings, box: Box, since: datetime, now: datetime
) -> tuple[pd.DataFrame, datetime]:
    from firesift.connectors.firms.client import Firms  # slow to load

    rows = Firms(settings).area("GOES_NRT", box, DayRange(since.date(), now.date())).scans
    if not box.holds(rows, margin=0.1).all():
        raise ServiceError("FIRMS GOES_NRT answers for another place than was asked")
    return rows[rows["acquired_at"].between(since, now)], now - _DELAY


FIRMS = ScanSource("firms", (_WORLD,), _from_firms)
SOURCES = [
    ScanSource("eumetview", (eumetview.DISK,), _from_eumetview),
    ScanSource("noaa", (noaa.WEST, noaa.EAST), _from_noaa),
    FIRMS,
]


def shares_of(region: Region, settings: Settings) -> Iterator[tuple[ScanSource, Box]]:
    """Each part of the region, with the first usable source that covers it."""
    left = region.area
    for source in SOURCES:
        if settings.geostationary not in ("auto", source.name) or not source.is_usable(settings):
            continue
        for cover in source.covers:
            sides = cover.west, cover.south, cover.east, cover.north
            share, left = left & shapely.box(*sides), left - shapely.box(*sides)
            for box in Region("", share).boxes() if share.area else []:
                low = (round(each - _MARGIN_DEGREES, 2) for each in (box.west, box.south))
                high = (round(each + _MARGIN_DEGREES, 2) for each in (box.east, box.north))
                yield source, Box(*map(max, low, sides[:2]), *map(min, high, sides[2:]))


def scan_checks(settings: Settings, find_region: Callable[[str], Region]) -> Iterator[Check]:
    """For `doctor`: one for each configured region."""

    def probe(text: str) -> str:
        now, found = datetime.now(UTC), []
        for source, box in shares_of(find_region(text), settings):
            pixels, _ = source.fetch(settings, box, now - _PROBED, now)
            found.append(f"{source.name} has {len(pixels):,} hot pixels of the last half hour")
        return "; ".join(found) or "none: a FIRMS key would bring them for this region"

    if settings.geostationary != "off":
        advice = network_advice("eumetview_url, noaa_url and geostationary")
        for text in settings.region:
            yield Check(f"scans of {text}", partial(probe, text), advice)
