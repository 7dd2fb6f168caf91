"""pygeoapi's reader of the season's GeoPackage.

Its own readers of GeoPackages ignore `datetime`, and need SpatiaLite or GDAL's bindings.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import shapely
from pygeoapi.plugin import PLUGINS
from pygeoapi.provider.base import (
    BaseProvider,
    ProviderConnectionError,
    ProviderInvalidQueryError,
    ProviderItemNotFoundError,
)

from firesift.core.errors import WorkspaceError
from firesift.core.season import meaning
from firesift.outputs.gis.tables import season_table
from firesift.storage.season import opened
from firesift.storage.season_search import Search, count_rows, find_rows

try:
    from pygeoapi.crs import crs_transform
except ImportError:  # 0.21, the last for Python 3.11
    from pygeoapi.util import crs_transform

# Its configuration can't replace this writer. It loads a provider before it looks for one.
PLUGINS["formatter"]["CSV"] = "firesift.outputs.gis.ogc_csv.SafeCsvFormatter"

_JSON_TYPES = {"text": "string", "time": "string", "real": "number"}
_LARGEST_OFFSET = 2**62


class SeasonProvider(BaseProvider):  # type: ignore[misc]
    def __init__(self, provider_def: dict[str, Any]) -> None:
        super().__init__(provider_def)
        self._table = season_table(provider_def["table"])
        self._fields = self.get_fields()

    def get_fields(self) -> dict[str, dict[str, str]]:
        fields = {}
        for name, kind in self._table.columns.items():
            fields[name] = {
                "type": _JSON_TYPES.get(kind, kind),
                "title": meaning(self._table, name),
            }
            if kind == "time":
                fields[name]["format"] = "date-time"
        return fields

    @crs_transform  # type: ignore[untyped-decorator]
    def query(
        self,
        offset: int = 0,
        limit: int = 10,
        resulttype: str = "results",
        bbox: Sequence[float] = (),
        datetime_: str | None = None,
        properties: Sequence[tuple[str, str]] = (),
        sortby: Sequence[dict[str, str]] = (),
        select_properties: Sequence[str] = (),
        skip_geometry: bool = False,
        filterq: object = None,
        **others: object,
    ) -> dict[str, Any]:
        if filterq is not None:
            raise ProviderInvalidQueryError(user_msg="CQL is not supported. Use ?PROPERTY=VALUE.")
        start, end = _span(datetime_)
        search = Search(
            self._table,
            equal={name: self._value(name, text) for name, text in properties},
            box=_box(bbox),
            start=start,
            end=end,
            descending={each["property"]: each["order"] == "-" for each in sortby},
        )
        with self._database() as database:
            matched = count_rows(database, search)
            limit = 0 if resulttype == "hits" else limit
            rows = find_rows(database, search, limit, min(offset, _LARGEST_OFFSET))
        return {
            "type": "FeatureCollection",
            "features": [_feature(row, select_properties, skip_geometry) for row in rows],
            "numberMatched": matched,
            "numberReturned": len(rows),
        }

    @crs_transform  # type: ignore[untyped-decorator]
    def get(self, identifier: str, **others: object) -> dict[str, Any]:
        with self._database() as database:
            rows = find_rows(database, Search(self._table, equal={"id": identifier}), 1, 0)
        if not rows:
            raise ProviderItemNotFoundError()
        return _feature(rows[0], (), False)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with opened(Path(self.data)) as database:
                yield database
        except WorkspaceError as error:
            raise ProviderConnectionError(str(error)) from None

    def _value(self, column: str, text: str) -> object:
        kind = self._table.columns[column]
        if kind == "time":
            return _time(text)
        if kind == "boolean":
            return text.lower() in ("true", "1")
        return text


def _feature(row: dict[str, Any], names: Sequence[str], skip_geometry: bool) -> dict[str, Any]:
    content, geometry = row.pop("geometry"), None
    if content and not skip_geometry:
        geometry = json.loads(shapely.to_geojson(shapely.from_wkb(content)))
    properties = {name: row[name] for name in names or row}
    return {"type": "Feature", "id": row["id"], "geometry": geometry, "properties": properties}


def _span(text: str | None) -> tuple[datetime | None, datetime | None]:
    """An instant, or two with `/` between, of which either may be `..`. A date is a whole day."""
    first, slash, last = (text or "").partition("/")
    last = last if slash else first
    start = None if first in ("", "..") else _time(first)
    if last in ("", ".."):
        return start, None
    if len(last) <= len("2026-08-01"):
        return start, _time(last) + timedelta(days=1, milliseconds=-1)
    return start, _time(last)


def _time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ProviderInvalidQueryError(user_msg="Write a time as 2026-08-01T03:00:00Z.") from None


def _box(bbox: Sequence[float]) -> tuple[float, float, float, float] | None:
    """Of two corners, each of which may have a height."""
    if not bbox:
        return None
    upper = len(bbox) // 2
    return bbox[0], bbox[1], bbox[upper], bbox[upper + 1]
