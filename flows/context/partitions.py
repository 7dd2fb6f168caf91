"""Sources with a row for each detection, filled one month and block of the map at a time.

Steps may run on other machines. They write only tiles, and the table has one writer: the flow.
"""

import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.services.deadlines import with_time_left
from firesift.core import schema
from firesift.core.cells import Floats, Grid
from firesift.core.errors import ServiceError, TransientError
from firesift.flows.context.budget import within_budget
from firesift.flows.context.source import ROW_BYTES, ContextProgress, ContextSource
from firesift.flows.tasks import IncompleteError, Tasks
from firesift.storage.monthly import MonthlyTable, month_names
from firesift.storage.reprocessed import stored_rows
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_BLOCK_DEGREES = 5
_PLACE_COLUMNS = ["id", "acquired_at", "longitude", "latitude"]
_PlaceTest = Callable[[Floats, Floats], NDArray[np.bool_]]


@dataclass(frozen=True)
class Sampled:
    """The rows that a step could fill, on the index of the detections that it was given."""

    rows: pd.DataFrame
    failures: list[ServiceError]


class PerDetectionSource(ContextSource):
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
        # Older terrain rows have no `fetched_day`.
        types = {"id": "str", **self.columns, "fetched_day": "Int64"}
        return MonthlyTable(workspace, self.name, types, ["id"])

    def look_up(self, workspace: Workspace, detections: pd.DataFrame) -> pd.DataFrame:
        return stored_rows(workspace, self.table(workspace), detections)

    def estimate(self, selection: Selection) -> Counter[str]:
        costs = Counter[str]()
        for _, detections in self._unfilled(selection):
            costs.update(self.partition_costs(detections), disk_bytes=len(detections) * ROW_BYTES)
        return costs

    def raster_costs(
        self, selection: Selection, skips: _PlaceTest, tile: float, block: float, cached: int
    ) -> Counter[str]:
        """For tiles and blocks of these degrees, of which GDAL keeps the last `cached` blocks."""
        read_block, tiles, rows = lru_cache(cached)(lambda _: None), set(), 0
        for _, detections in self._unfilled(selection):
            rows += len(detections)
            longitude, latitude = schema.coordinates(detections)
            places = np.stack([longitude, -latitude], axis=1)[~skips(longitude, latitude)]
            for key in np.unique(np.hstack([places // tile, places % tile // block]), axis=0):
                tiles.add(tuple(key[:2]))
                read_block(tuple(key))
        requests = 2 * len(tiles) + read_block.cache_info().misses  # a tile takes two to open
        return Counter({self.costs[0]: requests, "disk_bytes": rows * ROW_BYTES})

    def fill(self, selection: Selection, progress: ContextProgress, tasks: Tasks) -> None:
        self._fetch(selection, self._unfilled(selection), progress, tasks)

    def fill_nightly(
        self,
        selection: Selection,
        detections: pd.DataFrame,
        progress: ContextProgress,
        tasks: Tasks,
    ) -> None:
        workspace, today = selection.workspace, selection.now.date()
        places = detections[_PLACE_COLUMNS]
        stored = places.join(self.look_up(workspace, detections).drop(columns="id"))
        has_row = stored[self.status_column].notna().to_numpy()
        first_time = within_budget(workspace, detections, has_row, selection.now)
        left_out = int((~has_row & ~first_time).sum())
        if left_out:
            progress.note(
                f"{left_out:,} weaker detections are over context_detections_per_day. "
                "`firesift backfill` fetches theirs."
            )
        # A row that may still change is asked for once a day, and not by every hourly run.
        fetched_day = stored["fetched_day"].fillna(0).to_numpy(np.int64)
        earlier = stored[has_row & (fetched_day < schema.day_number(today))]
        again = earlier.index[self.is_due_again(workspace, earlier, today)]
        # A backfill may have stored far more of these than a night can fetch.
        is_again = detections.index.isin(again)
        nothing_spent = np.zeros(len(again), bool)
        fits = within_budget(workspace, detections[is_again], nothing_spent, selection.now)
        wanted = pd.concat([places[first_time], places[is_again][fits]])
        months = wanted.groupby(month_names(schema.days(wanted)))
        partitions = [each for month, rows in months for each in _blocks(str(month), rows)]
        # The strongest first here too, in case the time runs out.
        partitions.sort(key=lambda each: -detections["frp"][each[1].index].sum())
        self._fetch(selection, partitions, progress, tasks)

    def is_due_again(
        self, workspace: Workspace, stored: pd.DataFrame, today: date
    ) -> NDArray[np.bool_]:
        """Given detections joined to their stored rows: which of those a night asks for again."""
        return ~self.is_final(workspace, stored, today)

    def _fetch(
        self,
        selection: Selection,
        partitions: Iterable[tuple[str, pd.DataFrame]],
        progress: ContextProgress,
        tasks: Tasks,
    ) -> None:
        workspace = selection.workspace

        def steps() -> Iterator[tuple[str, Callable[[], Sampled]]]:
            for partition, detections in partitions:
                if progress.should_stop():
                    return
                settings = with_time_left(workspace.settings.for_workers(), progress.deadline)
                portable = Workspace(workspace.address, settings)
                step = partial(self._run_step, portable, partition, detections, progress.deadline)
                yield f"{self.name} {partition}", step

        for sampled in tasks.distribute(steps()):
            rows = sampled.rows.assign(fetched_day=schema.day_number(selection.now.date()))
            self.table(workspace).add(rows, schema.days(rows))
            progress.record(len(rows), sampled.failures)
            progress.note_if_late()
            if len(rows) and self.columns[self.status_column] == "str":
                progress.by_status.update(rows[self.status_column])

    def _unfilled(self, selection: Selection) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each partition's name, and its detections that have no final row."""
        workspace = selection.workspace
        for month, detections in selection.months(self.name.capitalize(), newest_first=True):
            stored = self.look_up(workspace, detections).drop(columns="id")
            places = detections[_PLACE_COLUMNS]
            is_final = self.is_final(workspace, places.join(stored), selection.now.date())
            yield from _blocks(month, places[~is_final])

    def _run_step(
        self, workspace: Workspace, partition: str, detections: pd.DataFrame, deadline: float
    ) -> Sampled:
        if workspace.exists():
            sampled = self.sample(workspace, detections, deadline)
        else:
            unreachable = ServiceError(f"a worker can't reach {workspace.root}")
            sampled = Sampled(pd.DataFrame(), [unreachable])
        rows = detections.join(sampled.rows, how="inner")
        failures = sampled.failures
        if not failures and rows.empty and time.time() >= deadline:
            failures = [TransientError("no answer in time")]
        if failures:
            first = failures[0]
            failure = type(first)(f"{partition}: {first}")
            raise IncompleteError(str(failure), Sampled(rows, [failure]))
        return Sampled(rows, [])


def _blocks(month: str, places: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    west = places["longitude"] // _BLOCK_DEGREES * _BLOCK_DEGREES
    south = places["latitude"] // _BLOCK_DEGREES * _BLOCK_DEGREES
    for (x, y), block in places.groupby([west, south]):
        yield f"{month} at {x:g},{y:g}", block


def count_places(detections: pd.DataFrame, km: float, days: int) -> int:
    """The cells of this size that hold a detection, counted anew in each span of `days`."""
    cells = Grid(km).cells(*schema.coordinates(detections))
    seen = pd.DataFrame({"cell": cells, "day": schema.days(detections)}).sort_values("day")
    # Spans may start on any day, so a gap of two days in five is two fifths of a new one.
    gaps = seen.groupby("cell")["day"].diff().fillna(days).clip(upper=days)
    return round(float(gaps.sum()) / days)
