"""The context that a nightly run adds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from firesift.flows.backfill import fill_context
from firesift.flows.context.source import ContextSource
from firesift.flows.detections.selection import Selection
from firesift.flows.orchestration.tasks import Progress, Tasks

_FAILURES_IN_A_ROW = 2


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
    for source in sources:
        own_deadline = time.time() + 60 * selection.workspace.settings.context_minutes
        progress = Progress(_FAILURES_IN_A_ROW, min(deadline, own_deadline))
        fill_context(source, selection, progress, tasks)
        result.new += progress.new
        result.failures += [f"{source.name}, {text}" for text in progress.failures[:1]]
        result.notes += [f"{source.name}, {text}" for text in progress.notes]
    return result
