"""Detections, as one GeoParquet file a month. Adding a night touches that month alone."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange
from firesift.core.region import Box
from firesift.storage import superseding
from firesift.storage.coverage import CoverageStore, months_of
from firesift.storage.parquet import read_parquet, write_points
from firesift.storage.workspace import Workspace

ALL_DAYS = DayRange(date(2000, 1, 1), date(2099, 12, 31))
Keep = Callable[[pd.DataFrame], NDArray[np.bool_]]


class DetectionStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.coverage = CoverageStore(workspace)

    def add(self, rows: pd.DataFrame, coverage: Sequence[Coverage]) -> int:
        """Store rows with the record of their fetch, and count those that are new.

        A month's record is written after its rows, so a stopped write is fetched again.
        """
        self._workspace.refuse_mixing()
        day = schema.days(rows)
        hot = [DayRange(schema.day_of(day.min()), schema.day_of(day.max()))] if len(day) else []
        months = {
            n: m for d in {*hot, *(c.days for c in coverage)} for n, m in months_of(d).items()
        }
        added = 0
        with self._workspace.lock():
            for name, month in sorted(months.items()):
                first, last = schema.day_number(month.first), schema.day_number(month.last)
                fresh = rows[(day >= first) & (day <= last)]
                pull = [part for part in coverage if len(part.days & month)]
                if len(fresh) or pull:
                    added += self._merge(name, fresh, pull, self.coverage.read(month))
                    self.coverage.add(month, pull)
        return added

    def stored_months(self, days: DayRange = ALL_DAYS) -> dict[str, DayRange]:
        paths = self._workspace.root.glob("detections/month=*/part.parquet")
        stored = {path.parent.name.removeprefix("month=") for path in paths}
        return {name: month for name, month in months_of(days).items() if name in stored}

    def by_month(
        self, days: DayRange = ALL_DAYS, box: Box | None = None, keep: Keep | None = None
    ) -> Iterator[pd.DataFrame]:
        """The rows that count. `box` spares reading far rows, and `keep` spares holding them."""
        filters = box and [
            ("longitude", ">=", box.west),
            ("longitude", "<=", box.east),
            ("latitude", ">=", box.south),
            ("latitude", "<=", box.north),
        ]
        for name in self.stored_months(days):
            rows = _read(self._path("detections", name), filters)
            day = schema.days(rows)
            rows = rows[
                (day >= schema.day_number(days.first)) & (day <= schema.day_number(days.last))
            ]
            yield rows[keep(rows)] if keep and len(rows) else rows

    def read(
        self, days: DayRange = ALL_DAYS, box: Box | None = None, keep: Keep | None = None
    ) -> pd.DataFrame:
        return pd.concat(
            [schema.no_detections(), *self.by_month(days, box, keep)], ignore_index=True
        )

    def _path(self, table: str, month: str) -> Path:
        return self._workspace.root / table / f"month={month}" / "part.parquet"

    def _merge(
        self, month: str, fresh: pd.DataFrame, pull: list[Coverage], recorded: list[Coverage]
    ) -> int:
        counted_path, replaced_path = (
            self._path("detections", month),
            self._path("superseded", month),
        )
        stored = _read(counted_path)
        rows = _distinct(stored, fresh)
        if rows.empty:
            return 0
        replaced = (
            superseding.has_better_twin(rows)
            | superseding.fetched_as_standard(rows, [*recorded, *pull])
            | superseding.withdrawn(rows, fresh, pull)
        )
        if replaced.any():
            write_points(replaced_path, _distinct(_read(replaced_path), rows[replaced]))
        write_points(counted_path, rows[~replaced])
        return len(pd.Index(rows["id"][~replaced]).difference(pd.Index(stored["id"]), sort=False))


def _read(path: Path, filters: object = None) -> pd.DataFrame:
    if not path.exists():
        return schema.no_detections()
    return read_parquet(path, list(schema.DTYPES), filters).astype(schema.DTYPES)


def _distinct(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """One row for each id and processing, in order of latitude so that a box reads few groups."""
    rows = pd.concat([stored, fresh], ignore_index=True)
    rows = rows.assign(rank=superseding.ranks(rows), labelled=rows["type"].notna())
    rows = rows.sort_values("labelled", kind="stable").drop_duplicates(["id", "rank"], keep="last")
    return rows.sort_values(["latitude", "longitude", "acquired_at", "satellite", "rank"])[
        list(schema.DTYPES)
    ]
