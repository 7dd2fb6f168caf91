"""The stored detections that a job works on, read a month at a time to bound memory."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, DayRange
from firesift.core.errors import InputError, WorkspaceError
from firesift.core.region import Box, Region
from firesift.core.schema import DTYPES
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def day_range(first: date | None, last: date | None) -> DayRange:
    if first and last and first > last:
        raise InputError(f"--from {first} is after --to {last}.")
    return DayRange(first or ALL_DAYS.first, last or ALL_DAYS.last)


def require_detections(workspace: Workspace, days: DayRange = ALL_DAYS) -> None:
    if not DetectionStore(workspace).stored_months(days):
        raise WorkspaceError(
            f"{workspace.root} has no detections{'' if days == ALL_DAYS else ' of those days'}. "
            "Add some with `firesift ingest`, or `firesift backfill --region R --from DATE`."
        )


@dataclass(frozen=True)
class Selection:
    workspace: Workspace
    region: Region | None
    days: DayRange
    now: datetime

    def read(
        self, days: DayRange = ALL_DAYS, columns: Sequence[str] = tuple(DTYPES)
    ) -> pd.DataFrame:
        box, keep = None, None
        if self.region:
            box, keep = Box(*self.region.area.bounds), self.region.holds
        rows = DetectionStore(self.workspace).read(self.days & days, box, keep, columns)
        return rows[rows["acquired_at"] <= self.now].reset_index(drop=True)

    def holds(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        day = schema.days(rows)
        held = (day >= schema.day_number(self.days.first)) & (
            day <= schema.day_number(self.days.last)
        )
        held &= (rows["acquired_at"] <= self.now).to_numpy()
        return held & self.region.holds(rows) if self.region else held

    def months(self, doing: str, newest_first: bool = False) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each month's name and rows. `doing` labels the progress that is logged."""
        months = sorted(
            DetectionStore(self.workspace).stored_months(self.days).items(), reverse=newest_first
        )
        for done, (name, month) in enumerate(months):
            _log.info("%s %s", doing, name, extra={"done": done, "total": len(months)})
            if len(rows := self.read(month)):
                yield name, rows
