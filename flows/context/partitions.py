"""Sources with a row for each detection, filled one month and block of the map at a time.

Steps may run on other machines. They write only tiles, and the table has one writer: the flow.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Grid
from firesift.core.errors import ServiceError
from firesift.flows.context.source import ROW_BYTES, ContextSource
from firesift.flows.detections.selection import Selection
from firesift.flows.orchestration.tasks import IncompleteError, Progress, Tasks
from firesift.storage.monthly import MonthlyTable
from firesift.storage.workspace import Workspace

_BLOCK_DEGREES = 5
_PLACE_COLUMNS = ["id", "acquired_at", "longitude", "latitude"]


@dataclass(frozen=True)
class Sampled:
    """The rows that a step could fill, on the index of the detections that it was given."""

    rows: pd.DataFrame
    failures: list[ServiceError]


class PerDetectionSource(ContextSource):
    # Columns that its table keeps for `is_final`, and that detections don't get.
    bookkeeping: Mapping[str, str] = {}

    @abstractmethod
    def sample(self, workspace: Workspace, detections: pd.DataFrame, deadline: float) -> Sampled:
        """Fetch one partition. A detection that gets no row is tried again by the next run."""

    def is_final(
        self, workspace: Workspace, stored: pd.DataFrame, today: date
    ) -> NDArray[np.bool_]:
        """Given detections joined to their stored rows: which of those rows will not change."""
        return stored[self.status_column].notna().to_numpy()

    def partition_costs(self, detections: pd.DataFrame) -> Counter[str]:
        return Counter()

    def table(self, workspace: Workspace) -> MonthlyTable:
        types = {"id": "str", **self.columns, **self.bookkeeping}
        return MonthlyTable(workspace, self.name, types, ["id"])

    def look_up(self, workspace: Workspace, detections: pd.DataFrame) -> pd.DataFrame:
        return self.table(workspace).matching(detections[["id"]], schema.days(detections))

    def estimate(self, selection: Selection) -> Counter[str]:
        costs = Counter[str]()
        for _, detections in self._unfilled(selection):
            costs.update(self.partition_costs(detections), disk_bytes=len(detections) * ROW_BYTES)
        return costs

    def fill(self, selection: Selection, progress: Progress, tasks: Tasks) -> None:
        workspace = selection.workspace
        portable = Workspace(workspace.address, workspace.settings.for_workers())

        def steps() -> Iterator[tuple[str, Callable[[], Sampled]]]:
            for partition, detections in self._unfilled(selection):
                if progress.should_stop():
                    return
                step = partial(self._run_step, portable, partition, detections, progress.deadline)
                yield f"{self.name} {partition}", step

        for sampled in tasks.distribute(steps()):
            rows = sampled.rows.assign(fetched_day=schema.day_number(selection.now.date()))
            self.table(workspace).add(rows, schema.days(rows))
            progress.record(len(rows), sampled.failures)

    def _unfilled(self, selection: Selection) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each partition's name, and its detections that have no final row."""
        workspace = selection.workspace
        for month, detections in selection.months(self.name.capitalize(), newest_first=True):
            stored = self.look_up(workspace, detections).drop(columns="id")
            places = detections[_PLACE_COLUMNS]
            missing = places[~self.is_final(workspace, places.join(stored), selection.now.date())]
            west = missing["longitude"] // _BLOCK_DEGREES * _BLOCK_DEGREES
            south = missing["latitude"] // _BLOCK_DEGREES * _BLOCK_DEGREES
            for (x, y), block in missing.groupby([west, south]):
                yield f"{month} at {x:g},{y:g}", block

    def _run_step(
        self, workspace: Workspace, partition: str, detections: pd.DataFrame, deadline: float
    ) -> Sampled:
        if workspace.exists():
            sampled = self.sample(workspace, detections, deadline)
        else:
            unreachable = ServiceError(f"a worker can't reach {workspace.root}")
            sampled = Sampled(pd.DataFrame(), [unreachable])
        rows = detections.join(sampled.rows, how="inner")
        if sampled.failures:
            first = sampled.failures[0]
            failure = type(first)(f"{partition}: {first}")
            raise IncompleteError(str(failure), Sampled(rows, [failure]))
        return Sampled(rows, [])


def count_places(detections: pd.DataFrame, km: float, days: int | None = None) -> int:
    """The cells of this size that hold a detection, counted anew in each span of `days`."""
    places = pd.DataFrame({"cell": Grid(km).cells(*schema.coordinates(detections))})
    if days:
        places["span"] = schema.days(detections) // days
    return len(places.drop_duplicates())
