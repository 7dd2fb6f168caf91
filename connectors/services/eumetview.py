"""Meteosat's fire pixels, from EUMETView's Web Feature Service."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd

from firesift.connectors.services.http import Http, Reply
from firesift.core.errors import ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.scans import PIXEL_TYPES
from firesift.core.settings import Settings
from firesift.core.tables import as_table

DISK = Box(-30, -60, 60, 70)
_MOST_FEATURES = 10_000
_SLOT = timedelta(minutes=10)
# Something always burns in Africa, so a disk with no pixel for this long is a stall.
_STALLED_AFTER = timedelta(hours=2)
_WHAT = "EUMETView"


class _CutError(Exception):
    """The reply lacks its newest features."""


class Eumetview:
    def __init__(self, settings: Settings) -> None:
        self._url, self._http = settings.eumetview_url, Http(settings)

    def pixels(self, box: Box, since: datetime, until: datetime) -> pd.DataFrame:
        """Of the slots after `since`. An empty table means that nothing was hot."""
        rows = self._between(box, since, until)
        is_recent = rows["acquired_at"] > until - _STALLED_AFTER
        if not is_recent.any() and not self._features(DISK, until - _STALLED_AFTER, until, 1):
            raise ServiceError(f"{_WHAT} has stalled: it has no pixel of the last two hours")
        return rows

    def _between(self, box: Box, since: datetime, until: datetime) -> pd.DataFrame:
        try:
            return _as_pixels(self._features(box, since, until, _MOST_FEATURES), box)
        except _CutError:
            if until - since <= _SLOT:
                raise ServiceError(f"{_WHAT} cuts its reply short, even for one scan") from None
            middle = since + (until - since) / 2
            halves = self._between(box, since, middle), self._between(box, middle, until)
            return pd.concat(halves, ignore_index=True)

    def _features(self, box: Box, since: datetime, until: datetime, count: int) -> list[object]:
        def read(reply: Reply) -> list[object]:
            try:
                collection = json.loads(reply.body())
                features = list(collection["features"])
            except (ValueError, LookupError, TypeError):  # an error can come as XML, with HTTP 200
                raise TransientError(str(reply.error())) from None
            matched = collection.get("numberMatched")
            is_cut = len(features) >= count or (
                isinstance(matched, int) and matched > len(features)
            )
            if is_cut and count > 1:
                raise _CutError
            return features

        # Both bounds are left out. Filters on the geometry have no agreed order of axes.
        conditions = (
            f"time AFTER {_utc(since)} AND time BEFORE {_utc(until + timedelta(seconds=1))} AND "
            f"Lat BETWEEN {box.south:g} AND {box.north:g} AND "
            f"Lon BETWEEN {box.west:g} AND {box.east:g}"
        )
        query = {
            "service": "WFS",
            "version": "2.0.0",
            "request": "GetFeature",
            "typeNames": "mtg_fd:frp",
            "outputFormat": "application/json",
            "count": count,
            "CQL_FILTER": conditions,
        }
        return self._http.fetch(_WHAT, self._url, read, params=query)


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _as_pixels(features: list[object], box: Box) -> pd.DataFrame:
    if not features:
        return as_table([], PIXEL_TYPES)
    try:
        found = pd.DataFrame([each["properties"] for each in features])  # type: ignore[index]
        columns = {"longitude": found["Lon"], "latitude": found["Lat"], "frp": found["FRP"]}
        slot = pd.to_datetime(found["time"], utc=True, format="ISO8601")
        rows = as_table(columns | {"acquired_at": slot, "satellite": "Met12"}, PIXEL_TYPES)
    except (ValueError, LookupError, TypeError):
        raise ServiceError(f"{_WHAT}: its features lack a place, a time or a power") from None
    if not box.holds(rows, margin=0.01).all() or rows["acquired_at"].isna().any():
        raise ServiceError(f"{_WHAT} answers for another place than was asked, or with no time")
    return rows.assign(frp=rows["frp"].where(rows["frp"] >= 0))
