"""The tables of the season."""

from dataclasses import replace

from firesift.core.season import ColumnKind, SeasonTable
from firesift.fires.facts.listed import fact_columns, lasting_facts

_KINDS: dict[str, ColumnKind] = {
    "str": "text",
    "float64": "real",
    "bool": "boolean",
    "boolean": "boolean",
    "Int64": "integer",
    "datetime64[ms, UTC]": "time",
}


def _all(kind: ColumnKind, *names: str) -> dict[str, ColumnKind]:
    return dict.fromkeys(names, kind)


_FIRES = SeasonTable(
    "fires",
    "Each fire, with its newest perimeter. Other layers name it in event_id.",
    "MultiPolygon",
    _all("text", "id", "status")
    | _all("time", "first_seen", "last_seen", "valid_until")
    | _all("integer", "detections")
    | _all("real", "area_km2", "peak_frp", "frp", "direction", "speed_km_a_day", "p_fire")
    | _all("boolean", "review", "agricultural")
    | _all("text", "land_cover", "site_id", "merged")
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


def fires_table() -> SeasonTable:
    """With a column for each lasting fact."""
    facts = fact_columns(lasting_facts())
    kinds = {name: _KINDS[column.dtype] for name, column in facts.items()}
    meanings = {name: column.description for name, column in facts.items()}
    return replace(_FIRES, own_columns={**_FIRES.own_columns, **kinds}, meanings=meanings)


def season_tables() -> list[SeasonTable]:
    return [fires_table(), PERIMETERS, FRONTS, DETECTIONS, SITES]


def season_table(name: str) -> SeasonTable:
    return next(table for table in season_tables() if table.name == name)
