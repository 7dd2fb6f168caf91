"""The tables of the season, which the GeoPackage, PostGIS and the OGC API all have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from firesift.core.columns import describe

ColumnKind = Literal["text", "time", "real", "integer", "boolean"]


@dataclass(frozen=True)
class SeasonTable:
    name: str
    description: str
    shape: Literal["Point", "MultiPolygon"]
    own_columns: Mapping[str, ColumnKind]
    # The columns of a row's time. With no end, it is an instant.
    start: str
    end: str | None = None

    @property
    def columns(self) -> dict[str, ColumnKind]:
        return {**self.own_columns, "changed_at": "time", "revision": "integer"}


@dataclass(frozen=True)
class Revision:
    """One transaction on the season. The token tells it from that of a rebuilt or restored file."""

    number: int
    token: str


def _all(kind: ColumnKind, *names: str) -> dict[str, ColumnKind]:
    return dict.fromkeys(names, kind)


FIRES = SeasonTable(
    "fires",
    "Each fire, with its newest perimeter. Other layers name it in event_id.",
    "MultiPolygon",
    _all("text", "id", "status")
    | _all("time", "first_seen", "last_seen")
    | _all("integer", "detections")
    | _all("real", "area_km2", "peak_frp", "frp", "direction", "speed_km_a_day", "p_fire")
    | _all("boolean", "review", "agricultural")
    | _all("text", "land_cover", "place", "province", "country", "areas", "site_id", "merged")
    | _all("real", "longitude", "latitude"),
    "first_seen",
    "last_seen",
)
PERIMETERS = SeasonTable(
    "perimeters",
    "All that a fire had burnt by each overpass.",
    "MultiPolygon",
    _all("text", "id", "event_id")
    | _all("time", "acquired_at", "valid_until")
    | _all("text", "satellite")
    | _all("integer", "detections")
    | _all("real", "frp", "area_km2"),
    "acquired_at",
    "valid_until",
)
FRONTS = SeasonTable(
    "fronts",
    "Where a fire was burning at each overpass. A front has the id of its perimeter.",
    "MultiPolygon",
    _all("text", "id", "event_id")
    | _all("time", "acquired_at")
    | _all("text", "satellite")
    | _all("integer", "detections")
    | _all("real", "frp"),
    "acquired_at",
)
DETECTIONS = SeasonTable(
    "detections",
    "Each hot pixel, with its class, and the fire or site that it belongs to.",
    "Point",
    _all("text", "id")
    | _all("time", "acquired_at")
    | _all("text", "class")
    | _all("real", "p_fire")
    | _all("boolean", "review")
    | _all("text", "reason", "model", "inputs", "satellite", "instrument")
    | _all("real", "frp")
    | _all("text", "confidence", "daynight", "land_cover", "event_id", "site_id")
    | _all("real", "longitude", "latitude"),
    "acquired_at",
)
SITES = SeasonTable(
    "sites",
    "Plants, flares and volcanoes that stay hot. Other layers name them in site_id.",
    "Point",
    _all("text", "id", "kind", "name")
    | _all("time", "first_seen", "last_seen")
    | _all("integer", "hot_days")
    | _all("real", "usual_frp")
    | _all("text", "history")
    | _all("real", "longitude", "latitude"),
    "first_seen",
    "last_seen",
)
TABLES = (FIRES, PERIMETERS, FRONTS, DETECTIONS, SITES)

_OWN_MEANINGS = {
    "changed_at": "When firesift last wrote this row, in UTC.",
    "revision": "The number of the update that last wrote this row.",
    "valid_until": "When the fire's next perimeter was seen, in UTC. Null for its newest.",
}


def meaning(table: SeasonTable, column: str) -> str:
    layer = {"fires": "events", "fronts": "perimeters"}.get(table.name, table.name)
    return _OWN_MEANINGS.get(column) or describe(layer, column)
