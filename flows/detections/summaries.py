"""Keep summaries of a large store's detections, so that scoring need not read them all."""

import logging
from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import BusyError, WorkspaceError
from firesift.features.history.pixels import PIXEL_COLUMNS, Pixels
from firesift.features.history.summary import LAYOUT, HistorySummary, summarise
from firesift.storage.detection_files import read_rows, row_count
from firesift.storage.detections import DetectionStore
from firesift.storage.summaries import SummarisedFile, SummaryEntry, SummaryStore
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Fewer rows than this are read about as quickly as a summary is.
_FEWEST_ROWS = 50_000
# This bounds the memory that making one takes.
_MOST_ROWS = 4_000_000
# Each summary costs a search, so a new one takes in those that are under this many times its size.
# A row is then summarised only a few times, however many nights add to the store.
_GROWTH = 3


@dataclass(frozen=True)
class Summarised:
    summaries: list[HistorySummary]
    # The files of detections that need not be read, for the days that were asked for.
    files: set[str]


def summarised(workspace: Workspace, days: DayRange) -> Summarised:
    """The stored summaries that still hold for some of these days."""
    found = Summarised([], set())
    stored = SummaryStore(workspace, LAYOUT).read()
    if not stored:
        return found
    files = DetectionStore(workspace).described_files(days)
    # A file that is restored from a backup may hold days that have been fetched again.
    holders = Counter(day for file in files.values() for day in file.days)
    files = {name: file for name, file in files.items() if all(holders[d] == 1 for d in file.days)}
    for summary in stored:
        names = summary.entry.unchanged(files).keys() - found.files
        held = [day for name in names for day in files[name].days if days.first <= day <= days.last]
        if held:
            numbers = np.unique([schema.day_number(day) for day in held])
            found.summaries.append(HistorySummary(summary.arrays, numbers))
            found.files.update(names)
    return found


def update_summaries(workspace: Workspace, before: date = date.max) -> None:
    """Summarise what is new or has changed, apart from files with days from `before` on."""
    try:
        with workspace.lock("summaries", wait=False):
            _update(workspace, before)
    except BusyError:
        _log.info("Another run is summarising the detections, and is left to it.")
    except (WorkspaceError, OSError, MemoryError) as error:
        cause = str(error) or "there is too little memory"
        _log.warning("Scoring will be slower, since the history can't be summarised: %s", cause)


def _update(workspace: Workspace, before: date) -> None:
    store, detections = SummaryStore(workspace, LAYOUT), DetectionStore(workspace)
    # Taken before any file is read, so that one which changes meanwhile counts as changed.
    files, paths = detections.described_files(), detections.files()
    ready = [name for name in paths if name in files and all(d < before for d in files[name].days)]

    def rows_waiting(kept: list[SummaryEntry]) -> dict[str, int]:
        done = {name for entry in kept for name in entry.files}
        return {name: row_count(paths[name]) for name in ready if name not in done}

    kept = []
    for summary in store.read():
        entry = summary.entry.model_copy(update={"files": summary.entry.unchanged(files)})
        if 2 * _rows_in(entry) > len(summary.arrays["place"]):  # or else it mostly wastes room
            kept.append(entry)
    if sum(rows_waiting(kept).values()) < _FEWEST_ROWS:
        return
    store.make_folder()  # before the work, which would be lost
    waiting = rows_waiting(kept)
    for entry in sorted(kept, key=_rows_in):
        rows = sum(waiting.values())
        if _rows_in(entry) < _GROWTH * rows and _rows_in(entry) + rows <= _MOST_ROWS:
            waiting |= {name: file.rows for name, file in entry.files.items()}
            kept.remove(entry)
    groups = _grouped(waiting)
    for done, names in enumerate(groups):
        _log.info("Summarising the history", extra={"done": done, "total": len(groups)})
        pixels = {name: Pixels.of(read_rows(paths[name], PIXEL_COLUMNS)) for name in names}
        # A file that has gone meanwhile reads as empty.
        whole = {
            name: SummarisedFile(stamp=files[name].stamp, rows=waiting[name])
            for name in names
            if len(pixels[name].place) == waiting[name]
        }
        if whole:
            arrays = summarise(Pixels.joined([pixels.pop(name) for name in whole]))
            kept.append(store.write(arrays, whole))
            store.keep_only(kept)


def _rows_in(entry: SummaryEntry) -> int:
    return sum(file.rows for file in entry.files.values())


def _grouped(rows_by_file: dict[str, int]) -> list[list[str]]:
    """The files in order of time, in groups that each make one summary."""
    groups: list[list[str]] = [[]]
    rows = 0
    for name, count in sorted(rows_by_file.items()):
        if groups[-1] and rows + count > _MOST_ROWS:
            groups.append([])
            rows = 0
        groups[-1].append(name)
        rows += count
    return groups
