"""How a table of the season is declared. The GeoPackage, PostGIS and the OGC API share them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
    # Of the columns that the layers' dictionary lacks.
    meanings: Mapping[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, ColumnKind]:
        return {**self.own_columns, "changed_at": "time", "revision": "integer"}


@dataclass(frozen=True)
class Revision:
    """One transaction on the season. The token tells it from that of a rebuilt or restored file."""

    number: int
    token: str


_OWN_MEANINGS = {
    "changed_at": "When firesift last wrote this row, in UTC.",
    "revision": "The number of the update that last wrote this row.",
    "valid_until": (
        "Until when to draw it, in UTC: the fire's next perimeter, or else 3 days after the fire "
        "was last seen."
    ),
}


def meaning(table: SeasonTable, column: str) -> str:
    layer = {"fires": "events", "fronts": "perimeters"}.get(table.name, table.name)
    return table.meanings.get(column) or _OWN_MEANINGS.get(column) or describe(layer, column)
