"""Which detections the record of fires has taken in, so that a report scores none of them again."""

from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.context import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import replacing
from firesift.storage.parquet import read_parquet
from firesift.storage.workspace import Workspace

_TYPES = {"hash": "uint64", "user_class": "int64", "is_burning": "bool"}


class TrackedRows:
    """A file for each day. `user_class` is what the user's sites and corrections say of each row.

    The caller holds the lock `fires` to add rows, and adds them after the record has them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def add(self, rows: pd.DataFrame, user_class: Ints, is_burning: NDArray[np.bool_]) -> None:
        table = pd.DataFrame(
            {"hash": _hashes(rows), "user_class": user_class, "is_burning": is_burning}
        )
        numbers = schema.days(rows)
        for number in np.unique(numbers):
            day, fresh = schema.day_of(number), table[numbers == number]
            stored = self._read(day)
            both = pd.concat([stored, fresh])
            both = both.drop_duplicates("hash", keep="last").sort_values("hash", ignore_index=True)
            if not both.equals(stored):
                with replacing(self._path(day)) as file:
                    both.to_parquet(file, index=False, compression="zstd")

    def holds(
        self, rows: pd.DataFrame, user_class: Ints, is_member: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Which rows were taken in as they are now. One that was burning must still be a member."""
        days = map(schema.day_of, np.unique(schema.days(rows)))
        stored = pd.concat([as_table([], _TYPES), *map(self._read, days)])
        before = stored.drop_duplicates("hash").set_index("hash").reindex(_hashes(rows))
        is_lost = before["is_burning"].to_numpy(bool, na_value=False) & ~is_member
        return np.asarray((before["user_class"].to_numpy() == user_class) & ~is_lost)

    def _read(self, day: date) -> pd.DataFrame:
        read = partial(read_parquet, columns=list(_TYPES))
        stored = read_or_set_aside(self._workspace, self._path(day), read)
        return as_table([] if stored is None else stored, _TYPES)

    def _path(self, day: date) -> Path:
        return self._workspace.root / "fires" / "tracked" / f"{day}.parquet"


def _hashes(rows: pd.DataFrame) -> NDArray[np.uint64]:
    values = rows[["longitude", "latitude", "satellite", "frp"]].assign(minute=schema.minutes(rows))
    return np.asarray(pd.util.hash_pandas_object(values, index=False), np.uint64)
