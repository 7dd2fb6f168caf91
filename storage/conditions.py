"""The conditions at the fires that are followed: the next hours' wind, and what is burning."""

from datetime import datetime, timedelta
from functools import partial

import pandas as pd

from firesift.core import schema
from firesift.core.ids import among
from firesift.core.tables import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.stamps import file_stamp
from firesift.storage.workspace import Workspace

_TIME = schema.DTYPES["acquired_at"]
_KEYS = {"event_id": "str", "fetched_at": _TIME}
_TYPES = {
    # One row for a fire and an hour.
    "wind": _KEYS
    | {"at": _TIME}
    | dict.fromkeys(("from_degrees", "kmh", "gust_kmh", "humidity"), "float64"),
    "fuel": _KEYS | {"fuel": "str"},
}
_KEPT_FOR = timedelta(days=2)


class Conditions:
    def __init__(self, workspace: Workspace, kind: str) -> None:
        self._workspace, self._types = workspace, _TYPES[kind]
        self._path = workspace.root / "conditions" / f"{kind}.parquet"

    def stamp(self) -> str:
        return file_stamp(self._path)

    def read(self) -> pd.DataFrame:
        read = partial(read_parquet, types=self._types, keys=list(_KEYS))
        rows = read_or_set_aside(self._workspace, self._path, read)
        return as_table([], self._types) if rows is None else rows

    def replace(self, rows: pd.DataFrame, now: datetime) -> None:
        """These take the place of their fires' earlier rows."""
        with self._workspace.lock("conditions"):
            kept = self.read()
            kept = kept[~among(kept["event_id"], rows["event_id"])]
            kept = kept[kept["fetched_at"] > now - _KEPT_FOR]
            fresh = as_table(rows.assign(fetched_at=now), self._types)
            write_parquet(self._path, pd.concat([kept, fresh], ignore_index=True))
