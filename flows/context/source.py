"""What a context source declares. Scoring imports each source, so load its clients late."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from firesift.connectors.services.deadlines import seconds_left
from firesift.core.errors import InputError, ServiceError
from firesift.core.health import Check
from firesift.core.settings import Settings
from firesift.flows.tasks import Progress, Tasks
from firesift.storage.monthly import MonthlyTable
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

# About what a row of a context table takes on disk.
ROW_BYTES = 60


@dataclass
class ContextProgress(Progress):
    # The stored rows that `new` counts, by their status, such as `land` or `no_tile`.
    by_status: Counter[str] = field(default_factory=Counter)

    @contextmanager
    def recording_bad_settings(self) -> Iterator[None]:
        """One source's wrong setting is its own failure, and the others can go on."""
        try:
            yield
        except InputError as error:
            self.record(0, [ServiceError(error)])

    def note_if_late(self) -> None:
        """For after a step, which the deadline may have cut short."""
        if not seconds_left(self.deadline):
            self.note("Its time ran out, so the rest is left for the next run.")


class ContextSource(ABC):
    # Its word in `--only`, in the setting `context` and in `inputs`, and its table's folder.
    name: str
    # The columns that it adds to a detection, with their types.
    columns: Mapping[str, Any]
    # Those of the columns that models may read. They are numbers.
    inputs: tuple[str, ...]
    # The column that is null until the source has been asked about a detection.
    status_column: str
    # What `backfill` counts when it reports what was added.
    unit = "detections"
    # The figures that `estimate` gives, beside `disk_bytes`.
    costs: tuple[str, ...] = ()

    @abstractmethod
    def table(self, workspace: Workspace) -> MonthlyTable: ...

    @abstractmethod
    def look_up(self, workspace: Workspace, detections: pd.DataFrame) -> pd.DataFrame:
        """The stored row for each detection, on the same index, with nulls where there is none."""

    @abstractmethod
    def fill(self, selection: Selection, progress: ContextProgress, tasks: Tasks) -> None:
        """Fetch and store what the selected detections lack."""

    def fill_nightly(
        self,
        selection: Selection,
        detections: pd.DataFrame,
        progress: ContextProgress,
        tasks: Tasks,
    ) -> None:
        """As much of `fill` as a run that may come every hour should do.

        `detections` has the selection's ids, times, places, satellites and power.
        """
        self.fill(selection, progress, tasks)

    @abstractmethod
    def estimate(self, selection: Selection) -> Counter[str]:
        """What `fill` would cost, without asking the service."""

    @abstractmethod
    def checks(self, settings: Settings) -> Iterable[Check]:
        """One small request to each service that `fill` uses."""
