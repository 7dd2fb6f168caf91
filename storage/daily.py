"""A table that is stored as one Parquet file a day."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from firesift.core.coverage import ALL_DAYS, DayRange
from firesift.core.tables import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.stamps import file_stamp
from firesift.storage.workspace import Workspace

# Each stage of a night reads the same days, and a map its year. Days go when both are passed.
_DAYS_HELD, _ROWS_HELD = 16, 200_000
# An empty table takes the memory of about this many rows.
_ROWS_LIKE_A_DAY = 200


def stored_days(folder: Path, suffix: str) -> list[date]:
    """The days that files in a folder are named for, in order."""
    days = []
    for path in folder.glob(f"*{suffix}"):
        with suppress(ValueError):
            days.append(date.fromisoformat(path.stem))
    return sorted(days)


class DailyTable:
    """A damaged day is set aside, and is then missing. A draft's writes stay in memory."""

    def __init__(
        self,
        workspace: Workspace,
        folder: str,
        types: Mapping[str, Any],
        keys: Iterable[str] = ("id",),
        is_draft: bool = False,
    ) -> None:
        self._workspace, self._folder = workspace, workspace.root / folder
        self._types, self._keys, self.is_draft = types, tuple(keys), is_draft
        # By day, a stamp and the rows.
        self._drafted: dict[date, tuple[str, pd.DataFrame]] = {}
        self._held: dict[date, tuple[str, pd.DataFrame]] = {}
        self._sizes: dict[date, int] = {}

    def days(self, within: DayRange = ALL_DAYS) -> list[date]:
        days = {*stored_days(self._folder, ".parquet"), *self._drafted}
        return sorted(day for day in days if day in within)

    def stamp(self, day: date) -> str:
        return self._drafted[day][0] if day in self._drafted else file_stamp(self._path(day))

    def read(self, day: date) -> pd.DataFrame:
        if day in self._drafted:
            return self._drafted[day][1]
        stamp = self.stamp(day)
        if day not in self._held or self._held[day][0] != stamp:
            read = partial(read_parquet, types=self._types, keys=self._keys)
            rows = read_or_set_aside(self._workspace, self._path(day), read)
            self._hold(day, stamp, as_table([], self._types) if rows is None else rows)
        return self._held[day][1]

    def _hold(self, day: date, stamp: str, rows: pd.DataFrame) -> None:
        self._held[day] = stamp, rows
        self._sizes[day] = len(rows) + _ROWS_LIKE_A_DAY
        while len(self._held) > _DAYS_HELD and sum(self._sizes.values()) > _ROWS_HELD:
            oldest = next(each for each in self._held if each != day)
            del self._held[oldest], self._sizes[oldest]

    def read_days(self, days: DayRange) -> pd.DataFrame:
        parts = [self.read(day) for day in self.days(days)]
        return pd.concat(parts, ignore_index=True) if parts else as_table([], self._types)

    def write(self, day: date, rows: pd.DataFrame) -> None:
        rows = as_table(rows, self._types).reset_index(drop=True)
        if self.is_draft:
            self._drafted[day] = uuid.uuid4().hex, rows
        else:
            write_parquet(self._path(day), rows)

    def _path(self, day: date) -> Path:
        return self._folder / f"{day}.parquet"
