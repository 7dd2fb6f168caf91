"""What people were last told of each fire, and when each kind of message last went out."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

import pandas as pd

from firesift.core import schema
from firesift.core.alerts import Severity
from firesift.core.tables import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import read_shaped, write_json
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.workspace import Workspace

# Well past the days across which a fire can come back under its id.
KEPT_FOR = timedelta(days=14)
# A fire that is followed, or was dismissed, can go on for months with no news.
_OPEN_KEPT_FOR = timedelta(days=180)
_TYPES = {
    "id": "str",
    "at": schema.DTYPES["acquired_at"],
    "last_seen": schema.DTYPES["acquired_at"],
    "area_km2": "float64",
    "peak_frp": "float64",
    "frp": "float64",
    "state": "str",
    "severity": "str",
    "is_large": "bool",
    "assets": "str",
    "areas": "str",
    "asset_areas": "str",
    "longitude": "float64",
    "latitude": "float64",
}


@dataclass(frozen=True)
class LastAlert:
    """A fire, or a site with unusual heat, as the message that was queued `at` gave it."""

    at: datetime
    last_seen: datetime
    area_km2: float
    peak_frp: float
    frp: float
    state: Literal["burning", "ended", "withdrawn"] = "burning"
    # The highest so far, so that whoever heard of the fire also hears of its end.
    severity: Severity = "info"
    is_large: bool = False
    # The distance to each asset, in km.
    assets: Mapping[str, float] = field(default_factory=dict)
    areas: frozenset[str] = frozenset()
    # The areas in which an asset is near the fire.
    asset_areas: frozenset[str] = frozenset()
    # To name its place, should it leave the record.
    longitude: float = 0
    latitude: float = 0

    @property
    def is_followed(self) -> bool:
        """Whether it has had more than a line in a digest."""
        return self.severity != "info"


@dataclass
class AlertTimes:
    # By region: when its last digest went out.
    digests: dict[str, datetime] = field(default_factory=dict)
    # By audience: the times of its latest messages about single fires.
    singles: dict[str, list[datetime]] = field(default_factory=dict)


class AlertHistory:
    """The caller holds the workspace's `told` lock. A damaged file is set aside."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._table_path = workspace.root / "alerts" / "fires.parquet"
        self._times_path = workspace.root / "alerts" / "pace.json"
        read = partial(read_parquet, types=_TYPES, keys=["id"])
        stored = read_or_set_aside(workspace, self._table_path, read)
        self._rows = as_table([] if stored is None else stored, _TYPES)

    def of(self, ids: Collection[str]) -> dict[str, LastAlert]:
        rows = self._rows[self._rows["id"].astype(object).isin(ids)]
        return {row["id"]: _told(row) for row in rows.to_dict("records")}

    def oldest_open(self, after: datetime) -> datetime | None:
        """The earliest last sight of a fire that may yet end, or lose its dismissal."""
        times = self._rows.loc[self._is_open() & (self._rows["last_seen"] > after), "last_seen"]
        return times.min() if len(times) else None

    def followed(self) -> set[str]:
        """The ids of the fires whose end people are waiting to hear of."""
        return set(self._rows.loc[self._is_followed(), "id"])

    def _is_followed(self) -> pd.Series:
        return (self._rows["state"] == "burning") & (self._rows["severity"] != "info")

    def _is_open(self) -> pd.Series:
        return self._is_followed() | (self._rows["state"] == "withdrawn")

    def update(
        self, told: Mapping[str, LastAlert], now: datetime, gone: Collection[str] = ()
    ) -> None:
        """Store what was told, and forget the ids that are `gone` and fires that are long over."""
        if not told:
            return
        rows = self._rows
        is_replaced = rows["id"].astype(object).isin({*told, *gone})
        latest = rows[["at", "last_seen"]].max(axis=1)
        is_kept = (latest > now - KEPT_FOR) | (self._is_open() & (latest > now - _OPEN_KEPT_FOR))
        kept = rows[is_kept & ~is_replaced]
        fresh = as_table([_row(name, each) for name, each in told.items()], _TYPES)
        self._rows = pd.concat([kept, fresh], ignore_index=True)
        write_parquet(self._table_path, self._rows)

    def times(self) -> AlertTimes:
        read = partial(read_shaped, shape=AlertTimes)
        return read_or_set_aside(self._workspace, self._times_path, read) or AlertTimes()

    def keep_times(self, times: AlertTimes) -> None:
        write_json(
            self._times_path, json.loads(json.dumps(vars(times), default=datetime.isoformat))
        )


def _told(row: dict[Any, Any]) -> LastAlert:
    decoded: dict[str, Any] = {
        name: frozenset(json.loads(row[name])) for name in ("areas", "asset_areas")
    }
    decoded["assets"] = json.loads(row["assets"])
    return LastAlert(**{name: value for name, value in row.items() if name != "id"} | decoded)


def _row(name: str, told: LastAlert) -> dict[str, object]:
    encoded = {
        "assets": json.dumps(told.assets),
        "areas": json.dumps(sorted(told.areas)),
        "asset_areas": json.dumps(sorted(told.asset_areas)),
    }
    return vars(told) | encoded | {"id": name}
