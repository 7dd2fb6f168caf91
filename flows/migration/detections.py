"""Bring back the detections that 0.1.0 wrongly superseded."""

import logging
from contextlib import suppress
from pathlib import Path

import pandas as pd

from firesift.storage import superseding
from firesift.storage.coverage import month_named
from firesift.storage.detection_files import (
    DamagedDetectionsError,
    distinct,
    read_rows,
    read_superseded,
    superseded_path,
    write_rows,
)
from firesift.storage.detections import DetectionStore
from firesift.storage.inventory import Inventory
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def restore_superseded(workspace: Workspace) -> None:
    """0.2.0 did this for each month that it read, and then gave the month an inventory."""
    done = Inventory(workspace).months()
    with workspace.lock():
        for name, path in DetectionStore(workspace).files().items():
            month = name.partition("/")[0]
            if month not in done:
                with suppress(DamagedDetectionsError):  # the next pull fetches its days again
                    _restore(workspace, month, path)


def _restore(workspace: Workspace, month: str, path: Path) -> None:
    """Put a file's wrongly superseded rows back."""
    restored = _wrongly_superseded(workspace, month, path)
    if restored.empty:
        return
    rows = distinct(read_rows(path), restored)
    replaced = superseding.has_better_twin(rows)
    aside = distinct(read_superseded(workspace, path), rows[replaced])
    rows = rows[~replaced].reset_index(drop=True)
    # In this order, a stop at any point leaves each row in at least one of the files.
    write_rows(superseded_path(workspace, path), aside)
    write_rows(path, rows)
    DetectionStore(workspace).repair.move_holes(month, rows, ())
    keys = ["id", "version"]
    is_current = pd.MultiIndex.from_frame(aside[keys]).isin(pd.MultiIndex.from_frame(rows[keys]))
    write_rows(superseded_path(workspace, path), aside[~is_current])
    _log.info("Restored %d detections of %s from superseded/", len(restored), month)


def _wrongly_superseded(workspace: Workspace, month: str, path: Path) -> pd.DataFrame:
    """Rows that an empty standard reply replaced, or an older version of MODIS."""
    aside = read_superseded(workspace, path)
    aside = aside[~superseding.is_real_time(aside)]
    if aside.empty:
        return aside
    rows = pd.concat([aside, read_rows(path)], ignore_index=True)
    recorded = DetectionStore(workspace).coverage.read(month_named(month))
    replaced = superseding.has_better_twin(rows)
    replaced |= superseding.fetched_as_standard(rows, recorded)
    return aside[~replaced[: len(aside)]]
