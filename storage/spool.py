"""Detections that wait on disk, so that files of any size can be stored some days at a time."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.storage.files import replacing
from firesift.storage.parquet import read_parquet

_ROWS_AT_A_TIME = 500_000


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rows_by_day: Counter[int] = Counter()
        self._days_by_file: dict[Path, set[int]] = {}

    def add(self, rows: pd.DataFrame) -> None:
        rows = rows.assign(day=schema.days(rows)).sort_values("day", kind="stable")
        counts = dict(zip(*np.unique(rows["day"], return_counts=True), strict=True))
        self._rows_by_day.update(counts)
        path = self._folder / str(len(self._days_by_file))
        self._days_by_file[path] = set(counts)
        with replacing(path) as file:
            rows.to_parquet(file, index=False, use_dictionary=False, row_group_size=20_000)

    def __len__(self) -> int:
        return len(self._batches())

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Yield the rows in batches of whole days, since superseding compares a day's rows."""
        for days in self._batches():
            between = [("day", ">=", days[0]), ("day", "<=", days[-1])]
            paths = [path for path, held in self._days_by_file.items() if held.intersection(days)]
            parts = [read_parquet(path, schema.DTYPES, filters=between) for path in paths]
            yield pd.concat(parts, ignore_index=True)

    def _batches(self) -> list[list[int]]:
        counts = pd.Series(self._rows_by_day, dtype=int).sort_index()
        return [list(days.index) for _, days in counts.groupby(counts.cumsum() // _ROWS_AT_A_TIME)]


@contextmanager
def spooled() -> Iterator[Spool]:
    with tempfile.TemporaryDirectory(prefix="firesift-") as folder:
        yield Spool(Path(folder))
