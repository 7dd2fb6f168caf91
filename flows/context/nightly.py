"""The context that a nightly run adds, within its time and its budget."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from firesift.flows.context.source import ContextProgress, ContextSource
from firesift.flows.tasks import Tasks
from firesift.storage.selection import Selection

_FAILURES_IN_A_ROW = 2
_COLUMNS = ("id", "acquired_at", "longitude", "latitude", "satellite", "frp")


@dataclass
class ContextResult:
    new: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def add_context(
    selection: Selection, sources: Sequence[ContextSource], tasks: Tasks, deadline: float
) -> ContextResult:
    """Each source has `context_minutes`, and all end by `deadline`, as `time.time()` gives it."""
    result = ContextResult()
    if not sources:
        return result
    detections = selection.read(columns=_COLUMNS)
    if detections.empty:
        return result
    for source in sources:
        own_deadline = time.time() + 60 * selection.workspace.settings.context_minutes
        progress = ContextProgress(_FAILURES_IN_A_ROW, min(deadline, own_deadline))
        with progress.recording_bad_settings():
            source.fill_nightly(selection, detections, progress, tasks)
        result.new += progress.new
        result.failures += [f"{source.name}, {text}" for text in progress.failures[:1]]
        result.notes += [f"{source.name}, {text}" for text in progress.notes]
    return result
