"""Detections, as GeoParquet files of whole days. Adding a night rewrites only those days' files."""

import itertools
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import ids, schema
from firesift.core.coverage import ALL_DAYS, Coverage, DayRange, SatelliteDay
from firesift.core.errors import WorkspaceError
from firesift.core.ids import among
from firesift.core.region import Box
from firesift.storage import superseding
from firesift.storage.coverage import CoverageStore, months_of
from firesift.storage.detection_files import (
    COLUMNS,
    FULL_ROWS,
    DamagedDetectionsError,
    days_of,
    distinct,
    read_rows,
    read_superseded,
    superseded_path,
    write_rows,
)
from firesift.storage.holes import split_off_holes
from firesift.storage.inventory import Inventory, StoredFile
from firesift.storage.repair import Repair
from firesift.storage.stamps import file_stamp, files_stamp
from firesift.storage.workspace import Workspace

Keep = Callable[[pd.DataFrame], NDArray[np.bool_]]


class DetectionStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.coverage = CoverageStore(workspace)
        # Days that were asked for, and on which FIRMS had nothing of the satellite.
        self.holes = CoverageStore(workspace, "coverage/holes")
        self._inventory = Inventory(workspace)
        self.repair = Repair(workspace, self.coverage, self.holes)

    def add(
        self,
        rows: pd.DataFrame,
        coverage: Sequence[Coverage],
        listed_holes: Collection[SatelliteDay] = (),
    ) -> int:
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
                    added += self._add_to_month(name, month, fresh, pull, listed_holes)
        return added

    def add_holes(self, parts: list[Coverage]) -> None:
        """Record days that were asked for, but on which the satellite may not have watched."""
        months: dict[str, DayRange] = {}
        for part in parts:
            months |= months_of(part.days)
        for month in months.values():
            with self._workspace.lock():
                self.holes.add(month, parts)

    def _add_to_month(
        self,
        name: str,
        month: DayRange,
        fresh: pd.DataFrame,
        pull: list[Coverage],
        listed_holes: Collection[SatelliteDay],
    ) -> int:
        files = self.repair.check_month(name)
        holes: list[Coverage] = []
        if any(part.is_standard_fetch for part in pull):
            known = pd.concat([self.repair.places_of(name), fresh], join="inner")
            pull, holes = split_off_holes(pull, known, listed_holes)
        recorded, added = self.coverage.read(month), 0
        for path, part in self._rows_by_file(name, fresh, pull).items():
            stored = read_rows(path)
            current = self._merge(path, stored, part, pull, recorded)
            if not current.equals(stored):
                write_rows(path, current)
                files[path.name] = StoredFile.of(path, days_of(current))
                self._inventory.write(name, files)
                added += int((~among(current["id"], stored["id"])).sum())
        self.coverage.add(month, pull)
        self.holes.add(month, holes)
        return added

    def stored_months(self, days: DayRange = ALL_DAYS) -> dict[str, DayRange]:
        stored = self._files(days).values()
        return {name: month for name, month in months_of(days).items() if name in stored}

    def files(self, days: DayRange = ALL_DAYS) -> dict[str, Path]:
        """The files of the months that the days touch, by names like `2026-08/part-00.parquet`."""
        return {f"{month}/{path.name}": path for path, month in self._files(days).items()}

    def stamp(self, days: DayRange) -> str:
        return files_stamp(self._files(days))

    def superseded(self, days: DayRange) -> pd.DataFrame:
        """The rows that FIRMS has replaced or withdrawn, in the months that the days touch."""
        parts = [read_superseded(self._workspace, path) for path in self._files(days)]
        return pd.concat([schema.no_detections(), *parts], ignore_index=True)

    def described_files(self, days: DayRange = ALL_DAYS) -> dict[str, StoredFile]:
        """What each of `files` holds now. Only one that is not as firesift left it is opened."""
        inventories = {month: self._inventory.read(month) for month in self.stored_months(days)}
        described = {}
        for path, month in self._files(days).items():
            file, stamp = (inventories.get(month) or {}).get(path.name), file_stamp(path)
            if file is None or file.stamp != stamp:
                held = days_of(read_rows(path, ["acquired_at"]))
                file = StoredFile(stamp=stamp, days=sorted(held))
            described[f"{month}/{path.name}"] = file
        return described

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
        columns: Sequence[str] = COLUMNS,
        without_files: Collection[str] = (),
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
        self.repair.warn_of_missing_files(days)
        files = self._files(days)
        listed = {month: self._inventory.read(month) or {} for month in set(files.values())}
        for path, month in files.items():
            if f"{month}/{path.name}" in without_files:
                continue
            known = listed[month].get(path.name)
            if known and known.lacks(days) and known.stamp == file_stamp(path):
                continue
            try:
                rows = read_rows(path, columns, filters)
            except DamagedDetectionsError:
                with suppress(WorkspaceError):
                    self.repair.suspect(month, path)
                raise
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
            stored = schema.days(read_rows(path, ["acquired_at"]))
            file_of_day |= dict.fromkeys(np.unique(stored), path)
            rows_in_last_file = len(stored)

        day_of_row = schema.days(fresh)
        fresh_days, counts = np.unique(day_of_row, return_counts=True)
        for day, count in zip(fresh_days, counts, strict=True):
            if day not in file_of_day:
                if not paths or rows_in_last_file >= FULL_ROWS:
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
        stored: pd.DataFrame,
        fresh: pd.DataFrame,
        pull: list[Coverage],
        recorded: list[Coverage],
    ) -> pd.DataFrame:
        """The rows that one file should now hold. Superseded ones are moved aside."""
        real_time = superseding.is_real_time(fresh)
        if real_time.any() and all(part.source == "file" for part in pull):
            # A file must not bring back a row that FIRMS has since withdrawn.
            withdrawn = read_superseded(self._workspace, path)["id"]
            fresh = fresh[~(real_time & among(fresh["id"], withdrawn))]
        if not any(part.settled for part in pull) and _holds(stored, fresh):
            return stored
        rows = distinct(stored, fresh)
        if rows.empty:
            return stored
        replaced = (
            superseding.has_better_twin(rows)
            | superseding.fetched_as_standard(rows, [*recorded, *pull])
            | superseding.withdrawn(rows, fresh, pull)
        )
        if replaced.any():
            earlier = read_superseded(self._workspace, path)
            write_rows(superseded_path(self._workspace, path), distinct(earlier, rows[replaced]))
        return rows[~replaced].reset_index(drop=True)


def _holds(stored: pd.DataFrame, fresh: pd.DataFrame) -> bool:
    """Whether every fresh row is stored already, with the same values."""
    positions = ids.positions(fresh["id"], stored["id"])
    if (positions < 0).any():
        return False
    same = stored.iloc[positions].reset_index(drop=True)
    return same.equals(fresh[list(COLUMNS)].reset_index(drop=True))
