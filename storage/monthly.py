"""A keyed table, stored as one Parquet file a month."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core.tables import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.stamps import files_stamp
from firesift.storage.workspace import Workspace


def month_names(days: NDArray[np.int64]) -> NDArray[np.str_]:
    distinct, positions = np.unique(days, return_inverse=True)
    return distinct.astype("datetime64[D]").astype("datetime64[M]").astype(str)[positions]


class MonthlyTable:
    def __init__(
        self, workspace: Workspace, name: str, dtypes: Mapping[str, Any], key: list[str]
    ) -> None:
        self._workspace, self._name, self._dtypes, self._key = workspace, name, dtypes, key

    def stamp(self) -> str:
        return files_stamp(self._workspace.root.glob(f"{self._name}/month=*/part.parquet"))

    def exists(self) -> bool:
        return (self._workspace.root / self._name).exists()

    def read(self, days: NDArray[np.int64]) -> pd.DataFrame:
        """All rows of the months that these days lie in."""
        return self._read(np.unique(month_names(np.unique(days))))

    def read_all(self) -> pd.DataFrame:
        return self._read(self._months())

    def where(self, column: str, values: Iterable[str]) -> pd.DataFrame:
        """The rows of all months whose `column` has one of the values."""
        wanted = list(values)
        parts = [rows[rows[column].isin(wanted)] for rows in map(self._month, self._months())]
        return self._joined(parts)

    def matching(self, keys: pd.DataFrame, days: NDArray[np.int64]) -> pd.DataFrame:
        """The stored row for each of `keys`, on its index, with nulls where there is none."""
        parts = [
            part.merge(self._read([str(month)]), "left", self._key).set_axis(part.index)
            for month, part in keys.groupby(month_names(days))
        ]
        return pd.concat(parts).reindex(keys.index)

    def add(self, rows: pd.DataFrame, days: NDArray[np.int64]) -> None:
        """Each row goes to its day's month, in place of any with the same key."""
        for month, fresh in as_table(rows, self._dtypes).groupby(month_names(days)):
            with self._workspace.lock():
                merged = pd.concat([self._read([str(month)]), fresh])
                merged = merged.drop_duplicates(self._key, keep="last").sort_values(self._key)
                write_parquet(self._path(str(month)), merged)

    def _months(self) -> list[str]:
        folders = sorted(self._workspace.root.glob(f"{self._name}/month=*"))
        return [folder.name.removeprefix("month=") for folder in folders]

    def _read(self, months: Iterable[str]) -> pd.DataFrame:
        # An open span of days has a thousand months, and an empty table is slow to make.
        stored = [month for month in months if self._path(month).exists()]
        return self._joined([self._month(month) for month in stored])

    def _joined(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        return as_table(pd.concat(parts, ignore_index=True) if parts else [], self._dtypes)

    def _month(self, month: str) -> pd.DataFrame:
        """A month's rows. A damaged file is set aside, and its rows are then missing."""
        read = partial(read_parquet, types=self._dtypes, keys=self._key)
        rows = read_or_set_aside(self._workspace, self._path(month), read)
        return self._joined([]) if rows is None else rows

    def _path(self, month: str) -> Path:
        return self._workspace.root / self._name / f"month={month}" / "part.parquet"
