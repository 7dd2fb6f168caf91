"""A keyed table, stored as one Parquet file a month."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import context
from firesift.storage.files import replacing
from firesift.storage.parquet import read_parquet
from firesift.storage.workspace import Workspace


def month_names(days: NDArray[np.int64]) -> NDArray[np.str_]:
    distinct, positions = np.unique(days, return_inverse=True)
    return distinct.astype("datetime64[D]").astype("datetime64[M]").astype(str)[positions]


class MonthlyTable:
    def __init__(
        self, workspace: Workspace, name: str, dtypes: Mapping[str, Any], key: list[str]
    ) -> None:
        self._workspace, self._name, self._dtypes, self._key = workspace, name, dtypes, key

    def exists(self) -> bool:
        return (self._workspace.root / self._name).exists()

    def read(self, days: NDArray[np.int64]) -> pd.DataFrame:
        """All rows of the months that these days lie in."""
        return self._read(np.unique(month_names(np.unique(days))))

    def where(self, column: str, values: Iterable[str]) -> pd.DataFrame:
        """The rows of all months whose `column` has one of the values."""
        folders = sorted(self._workspace.root.glob(f"{self._name}/month=*"))
        months = (folder.name.removeprefix("month=") for folder in folders)
        return self._read(months, [(column, "in", list(values))])

    def matching(self, keys: pd.DataFrame, days: NDArray[np.int64]) -> pd.DataFrame:
        """The stored row for each of `keys`, on its index, with nulls where there is none."""
        parts = [
            part.merge(self._read([str(month)]), "left", self._key).set_axis(part.index)
            for month, part in keys.groupby(month_names(days))
        ]
        return pd.concat(parts).reindex(keys.index)

    def add(self, rows: pd.DataFrame, days: NDArray[np.int64]) -> None:
        """Each row goes to its day's month, in place of any with the same key."""
        for month, fresh in context.as_table(rows, self._dtypes).groupby(month_names(days)):
            with self._workspace.lock():
                merged = pd.concat([self._read([str(month)]), fresh])
                merged = merged.drop_duplicates(self._key, keep="last").sort_values(self._key)
                with replacing(self._path(str(month))) as file:
                    merged.to_parquet(file, index=False, compression="zstd")

    def _read(self, months: Iterable[str], filters: object = None) -> pd.DataFrame:
        paths = (self._path(month) for month in months)
        stored = [read_parquet(path, None, filters) for path in paths if path.exists()]
        return context.as_table(
            pd.concat(stored, ignore_index=True) if stored else [], self._dtypes
        )

    def _path(self, month: str) -> Path:
        return self._workspace.root / self._name / f"month={month}" / "part.parquet"
