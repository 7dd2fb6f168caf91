"""What each target of alerts is known to have received. A writer holds the lock `alerts`."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import AwareDatetime, BaseModel

from firesift.core import schema
from firesift.core.alerts import Severity
from firesift.core.fires import Status
from firesift.core.ids import among
from firesift.core.tables import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import read_shaped, write_bytes
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.workspace import Workspace

# These are stored as JSON.
_MAPPINGS, _SETS = ("assets", "towns"), ("areas", "asset_areas", "turning_to")
_TYPES = {
    **dict.fromkeys(("id", "status", "severity", *_MAPPINGS, *_SETS), "str"),
    "detections": "int64",
    **dict.fromkeys(("at", "last_seen"), schema.DTYPES["acquired_at"]),
    **dict.fromkeys(
        ("area_km2", "peak_frp", "frp", "scan_frp", "longitude", "latitude"), "float64"
    ),
    **dict.fromkeys(("is_large", "is_named", "is_unconfirmed", "is_field_burn"), "bool"),
    "is_provisional": "bool",
}


@dataclass(frozen=True)
class FireState:
    """A fire, or a site with unusual heat, as it was `at` the time of a run."""

    at: datetime
    last_seen: datetime
    area_km2: float
    peak_frp: float
    frp: float
    status: Status = Status.BURNING
    # The highest so far, so that whoever heard of the fire also hears of its end.
    severity: Severity = "info"
    is_large: bool = False
    is_field_burn: bool = False
    # Only geostationary satellites have seen it, and so it has no area.
    is_provisional: bool = False
    # Of a fire with an area: its power in a scan of the last hour, after its last overpass.
    scan_frp: float = 0
    detections: int = 0
    # The distance to each, in km.
    assets: Mapping[str, float] = field(default_factory=dict)
    towns: Mapping[str, float] = field(default_factory=dict)
    # The towns and assets that a shift of the wind is to put downwind.
    turning_to: frozenset[str] = frozenset()
    areas: frozenset[str] = frozenset()
    # The areas in which an asset is near the fire. The fire itself may be in another.
    asset_areas: frozenset[str] = frozenset()
    # To name its place, should it leave the record.
    longitude: float = 0
    latitude: float = 0
    # If not, the target has had it only in a count, or not at all.
    is_named: bool = True
    # A later message was begun, and may or may not have arrived.
    is_unconfirmed: bool = False

    @property
    def is_followed(self) -> bool:
        """Whether it gets messages of its own, until its end."""
        return self.severity != "info"


class Failure(BaseModel):
    label: str
    cause: str
    since: AwareDatetime
    # The fires and notes that the target has yet to hear of.
    waiting: int

    def __str__(self) -> str:
        return f"{self.label} failed: {self.cause}. The next run tries again."


class Contact(BaseModel):
    # By each note's key, when it was received.
    notes: dict[str, AwareDatetime] = {}
    failure: Failure | None = None


class Ledger:
    """One target's record. Changes stay in memory until they are saved.

    A damaged file is set aside, and the target is then told again of what is current.
    """

    def __init__(self, workspace: Workspace, target: str | None, address: str = "") -> None:
        """A target with no record yet starts from any that is kept for its whole `address`.

        With no `target`, nothing is stored.
        """
        folder = workspace.root / "alerts" / "targets"
        self._path = folder / target if target and workspace.exists() else None
        is_own = any((folder / f"{target}{end}").exists() for end in (".json", ".parquet"))
        source = target if is_own or not address else address
        read = partial(read_parquet, types=_TYPES, keys=["id", "last_seen", "status", "severity"])
        fires = read_or_set_aside(workspace, folder / f"{source}.parquet", read)
        self.fires = as_table([], _TYPES) if fires is None else fires
        self.contact = _read_contact(workspace, folder / f"{source}.json") or Contact()
        self._saved_fires = self.fires if is_own or fires is None else None
        has_contact = (folder / f"{target}.json").exists()
        self._saved_contact = self.contact.model_dump_json() if has_contact else None

    @property
    def is_unsaved(self) -> bool:
        is_saved = self.fires is self._saved_fires
        return not is_saved or self.contact.model_dump_json() != self._saved_contact

    def of(self, ids: Collection[str]) -> dict[str, FireState]:
        rows = self.fires[among(self.fires["id"], pd.Series(list(ids), dtype="str"))]
        return {row["id"]: _state(row) for row in rows.to_dict("records")}

    def update(self, states: Mapping[str, FireState], gone: Collection[str] = ()) -> None:
        if states or gone:
            kept = ~among(self.fires["id"], pd.Series([*states, *gone], dtype="str"))
            fresh = as_table([_row(name, state) for name, state in states.items()], _TYPES)
            self.fires = pd.concat([self.fires[kept], fresh], ignore_index=True)

    def save(self, even_if_unchanged: bool = False) -> None:
        if self._path is None:
            return
        if even_if_unchanged or self.fires is not self._saved_fires:
            write_parquet(self._path.with_suffix(".parquet"), self.fires)
            self._saved_fires = self.fires
        if (contact := self.contact.model_dump_json()) != self._saved_contact:
            write_bytes(self._path.with_suffix(".json"), contact.encode())
            self._saved_contact = contact


def contacts(workspace: Workspace) -> dict[str, Contact]:
    """Of every target that has been configured, by its id."""
    paths = sorted(workspace.root.glob("alerts/targets/*.json"))
    return {path.stem: found for path in paths if (found := _read_contact(workspace, path))}


def _read_contact(workspace: Workspace, path: Path) -> Contact | None:
    return read_or_set_aside(workspace, path, partial(read_shaped, shape=Contact))


def _state(row: dict[Any, Any]) -> FireState:
    decoded: dict[str, Any] = {name: json.loads(row[name]) for name in _MAPPINGS}
    decoded |= {name: frozenset(json.loads(row[name])) for name in _SETS}
    decoded["status"] = Status(row["status"])
    return FireState(**{name: value for name, value in row.items() if name != "id"} | decoded)


def _row(name: str, state: FireState) -> dict[str, object]:
    encoded = {name: json.dumps(getattr(state, name)) for name in _MAPPINGS}
    encoded |= {name: json.dumps(sorted(getattr(state, name))) for name in _SETS}
    return vars(state) | encoded | {"id": name, "status": state.status.value}
