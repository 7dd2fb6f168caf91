"""Map the scars of the fires that have ended, the largest first."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

import pandas as pd

from firesift.connectors.services.deadlines import with_time_left
from firesift.core.coverage import DayRange
from firesift.core.errors import ServiceError
from firesift.core.region import Region
from firesift.fires.record import FireRecord
from firesift.fires.unmapped import due_fires, fires_around, neighbours_of
from firesift.flows.tasks import IncompleteError, Progress, Tasks
from firesift.storage.scars import ScarStore
from firesift.storage.workspace import Workspace

Outcome = dict[str, object] | ServiceError


def map_scars(
    record: FireRecord,
    region: Region | None,
    days: DayRange,
    now: datetime,
    progress: Progress,
    tasks: Tasks,
    most: int | None = None,
) -> None:
    """A night gives the `most` that it maps, and a backfill none."""
    workspace, due = record.workspace, due_fires(record, region, days, now, most is None)[:most]
    if due.empty:
        return
    others = fires_around(record, region, due, now)

    def steps() -> Iterator[tuple[str, Callable[[], Outcome]]]:
        for _, fire in due.iterrows():
            if progress.should_stop():
                return
            settings = with_time_left(workspace.settings.for_workers(), progress.deadline)
            portable = Workspace(workspace.address, settings)
            yield (
                f"scar {fire['id']}",
                partial(_map, portable, fire, neighbours_of(fire, others), now),
            )

    for outcome in tasks.distribute(steps()):
        if isinstance(outcome, ServiceError):
            progress.record(0, [outcome])
        else:
            progress.record(int(ScarStore(workspace).add(outcome)))


def _map(workspace: Workspace, fire: pd.Series, neighbours: pd.DataFrame, now: datetime) -> Outcome:
    from firesift.fires.scars import scar_from_scenes  # GDAL is slow to load
    from firesift.flows.context.ndvi_search import catalogue

    try:
        if not workspace.exists():
            raise ServiceError(f"a worker can't reach {workspace.root}")
        return scar_from_scenes(workspace, catalogue(workspace.settings), fire, neighbours, now)
    except ServiceError as error:
        failure = type(error)(f"{fire['id']}: {error}")
        raise IncompleteError(str(failure), failure) from None
