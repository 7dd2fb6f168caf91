"""Fill a table that has a row for each detection, one month and block of the map at a time.

Steps may run on other machines. They write only tiles, and the table has one writer: this one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.errors import ServiceError
from firesift.flows.detections.selection import Selection
from firesift.flows.orchestration.tasks import Outcome, Tasks
from firesift.storage.context import MonthlyTable
from firesift.storage.workspace import Workspace

_BLOCK_DEGREES = 5
_PLACE = ["id", "acquired_at", "longitude", "latitude"]


@dataclass(frozen=True)
class Filled:
    """The rows that a step could fill, on the index of those that it was given."""

    rows: pd.DataFrame
    failures: list[ServiceError]


@dataclass(frozen=True)
class Source:
    name: str
    table: MonthlyTable
    # Given detections joined to their stored rows: which of those rows will not change.
    is_final: Callable[[pd.DataFrame], NDArray[np.bool_]]
    # Given a workspace, detections and the time by which to stop.
    step: Callable[[Workspace, pd.DataFrame, float], Filled]


def unfilled(selection: Selection, source: Source) -> Iterator[tuple[str, pd.DataFrame]]:
    for month, rows in selection.months(source.name.capitalize(), newest_first=True):
        joined = rows[_PLACE].merge(source.table.read(schema.days(rows)), "left", "id")
        missing = joined[_PLACE][~source.is_final(joined)]
        east, north = (d // _BLOCK_DEGREES * _BLOCK_DEGREES for d in schema.coordinates(missing))
        for (x, y), block in missing.groupby([east, north]):
            yield f"{source.name} {month} at {x:g},{y:g}", block


def _run_step(
    step: Callable[..., Filled],
    workspace: Workspace,
    name: str,
    rows: pd.DataFrame,
    deadline: float,
) -> Filled:
    if not workspace.exists():
        return Filled(rows[:0], [ServiceError(f"a worker can't reach {workspace.root}")])
    filled = step(workspace, rows, deadline)
    failures = [type(error)(f"{name.partition(' ')[2]}: {error}") for error in filled.failures[:1]]
    return Filled(rows.join(filled.rows, how="inner"), failures)


def fill(selection: Selection, source: Source, outcome: Outcome, tasks: Tasks) -> None:
    portable = Workspace(selection.workspace.address, selection.workspace.settings.for_workers())

    def steps() -> Iterator[tuple[str, Callable[[], Filled]]]:
        for name, rows in unfilled(selection, source):
            if outcome.should_stop():
                return
            yield name, partial(_run_step, source.step, portable, name, rows, outcome.deadline)

    for filled in tasks.spread(steps()):
        rows = filled.rows.assign(fetched_day=schema.day_number(selection.now.date()))
        source.table.add(rows, schema.days(rows))
        outcome.record(len(rows), filled.failures)
