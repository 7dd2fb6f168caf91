"""Detections, as GeoParquet files of whole days. Adding a night rewrites only those days' files."""

import itertools
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange
from firesift.core.region import Box
from firesift.storage import superseding
from firesift.storage.coverage import CoverageStore, months_of
from firesift.storage.files import replacing
from firesift.storage.parquet import read_parquet, write_points
from firesift.storage.workspace import Workspace

ALL_DAYS = DayRange(date(2000, 1, 1), date(2099, 12, 31))
# A file takes no further day once it holds this many. Most regions' months fit in one.
_FULL_ROWS = 50_000
_COLUMNS = tuple(schema.DTYPES)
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
        spans = {part.days for part in coverage}
        if len(day):
            spans.add(DayRange(schema.day_of(day.min()), schema.day_of(day.max())))
        months: dict[str, DayRange] = {}
        for span in spans:
            months |= months_of(span)
        added = 0
        with self._workspace.lock():
            for name, month in sorted(months.items()):
                first, last = schema.day_number(month.first), schema.day_number(month.last)
                fresh = rows[(day >= first) & (day <= last)]
                pull = [part for part in coverage if len(part.days & month)]
                if len(fresh) or pull:
                    recorded = self.coverage.read(month)
                    for path, part in self._rows_by_file(name, fresh, pull).items():
                        added += self._merge(path, part, pull, recorded)
                    self.coverage.add(month, pull)
        return added

    def stored_months(self, days: DayRange = ALL_DAYS) -> dict[str, DayRange]:
        stored = self._files(days).values()
        return {name: month for name, month in months_of(days).items() if name in stored}

    def _files(self, days: DayRange) -> dict[Path, str]:
        """The Parquet files of the months that the days touch, each with its month's name."""
        months, paths = months_of(days), self._workspace.root.glob("detections/month=*/*.parquet")
        named = {path: path.parent.name.removeprefix("month=") for path in sorted(paths)}
        return {path: month for path, month in named.items() if month in months}

    def read(
        self,
        days: DayRange = ALL_DAYS,
        box: Box | None = None,
        keep: Keep | None = None,
        columns: Sequence[str] = _COLUMNS,
    ) -> pd.DataFrame:
        """Read the detections of some days, without those that were superseded.

        `box` is applied while a file is read, and `keep` right after, which saves memory.
        """
        start, last = (datetime.combine(day, time(), UTC) for day in (days.first, days.last))
        bounds: dict[str, tuple[object, object]] = {
            "acquired_at": (start, last + timedelta(days=1, seconds=-1))
        }
        if box:
            bounds |= {"longitude": (box.west, box.east), "latitude": (box.south, box.north)}
        filters = [
            condition
            for name, (low, high) in bounds.items()
            for condition in ((name, ">=", low), (name, "<=", high))
        ]
        parts = [schema.no_detections()[list(columns)]]
        for path in self._files(days):
            rows = _read(path, filters, columns)
            parts.append(rows[keep(rows)] if keep and len(rows) else rows)
        return pd.concat(parts, ignore_index=True)

    def _rows_by_file(
        self, month: str, fresh: pd.DataFrame, pull: list[Coverage]
    ) -> dict[Path, pd.DataFrame]:
        """The files that may change, each with its fresh rows. A day stays in its one file."""
        superseding_days = {schema.day_number(d) for c in pull if c.settled for d in c.days}
        if fresh.empty and not superseding_days:
            return {}
        folder = self._workspace.root / "detections" / f"month={month}"
        paths = sorted(folder.glob("*.parquet"))
        file_of_day: dict[int, Path] = {}
        rows_in_last_file = 0
        for path in paths:
            stored = schema.days(read_parquet(path, ["acquired_at"]))
            file_of_day |= dict.fromkeys(np.unique(stored), path)
            rows_in_last_file = len(stored)

        day_of_row = schema.days(fresh)
        fresh_days, counts = np.unique(day_of_row, return_counts=True)
        for day, count in zip(fresh_days, counts, strict=True):
            if day not in file_of_day:
                if not paths or rows_in_last_file >= _FULL_ROWS:
                    names = (folder / f"part-{n:02}.parquet" for n in itertools.count())
                    paths.append(next(name for name in names if name not in paths))
                    rows_in_last_file = 0
                file_of_day[day] = paths[-1]
            if file_of_day[day] == paths[-1]:
                rows_in_last_file += count

        changed_days = file_of_day.keys() & {*fresh_days, *superseding_days}
        rows_by_file = {}
        for path in sorted({file_of_day[day] for day in changed_days}):
            days_in_file = [day for day, file in file_of_day.items() if file == path]
            rows_by_file[path] = fresh[np.isin(day_of_row, days_in_file)]
        return rows_by_file

    def _merge(
        self,
        path: Path,
        fresh: pd.DataFrame,
        pull: list[Coverage],
        recorded: list[Coverage],
    ) -> int:
        """Merge fresh rows into one file, move superseded ones aside, and count the new ones."""
        replaced_path = self._workspace.root.joinpath("superseded", *path.parts[-2:])
        real_time = superseding.is_real_time(fresh)
        if real_time.any() and all(part.source == "file" for part in pull):
            # A file must not bring back a row that FIRMS has since withdrawn.
            was_replaced = superseding.among(fresh["id"], _read(replaced_path)["id"])
            fresh = fresh[~(real_time & was_replaced)]
        stored = _read(path)
        rows = _distinct(stored, fresh)
        if rows.empty:
            return 0
        replaced = (
            superseding.has_better_twin(rows)
            | superseding.fetched_as_standard(rows, [*recorded, *pull])
            | superseding.withdrawn(rows, fresh, pull)
        )
        if replaced.any():
            _write(replaced_path, _distinct(_read(replaced_path), rows[replaced]))
        current = rows[~replaced].reset_index(drop=True)
        if not current.equals(stored):
            _write(path, current)
        return int((~superseding.among(current["id"], stored["id"])).sum())


def _write(path: Path, rows: pd.DataFrame) -> None:
    with replacing(path) as file:
        write_points(file, [rows])


def _read(path: Path, filters: object = None, columns: Sequence[str] = _COLUMNS) -> pd.DataFrame:
    if not path.exists():
        return schema.no_detections()
    return read_parquet(path, list(columns), filters).astype({n: schema.DTYPES[n] for n in columns})


def _distinct(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """One row for each id and processing, in order of latitude so that a box reads few groups."""
    rows = pd.concat([stored, fresh], ignore_index=True)
    rows = rows.assign(rank=superseding.ranks(rows), labelled=rows["type"].notna())
    rows = rows.sort_values("labelled", kind="stable").drop_duplicates(["id", "rank"], keep="last")
    rows = rows.sort_values(["latitude", "longitude", "acquired_at", "satellite", "rank"])
    return rows[list(schema.DTYPES)]
