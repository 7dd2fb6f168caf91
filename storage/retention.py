"""Remove what has outlived its retention. Each function gives the number of things removed."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from firesift.storage.workspace import Workspace

_DATED_LAYER = re.compile(r"(\d{4}-\d\d-\d\d)\.(geojson|qml)")


def remove_dated_layers(workspace: Workspace, before: date) -> int:
    """The layers of detections and of events that are named for earlier days, and their styles."""
    removed = 0
    for pattern in ("layers/*/*", "layers/*/events/*"):
        for path in list(workspace.root.glob(pattern)):
            dated = _DATED_LAYER.fullmatch(path.name)
            if dated and dated[1] < before.isoformat():
                path.unlink(missing_ok=True)
                if dated[2] == "geojson":
                    removed += 1
    return removed


def remove_replays(workspace: Workspace, before: datetime) -> int:
    """Replays go by when they were run, since the nights that they show are old from the start."""
    removed = 0
    for folder in list(workspace.root.glob("layers/*/replays/*")):
        contents = sorted(folder.rglob("*"), key=str, reverse=True)
        files = [path for path in contents if path.is_file()]
        if files and all(_written_before(path, before) for path in files):
            for path in files:
                path.unlink(missing_ok=True)
            for path in (*contents, folder):
                _remove_if_empty(path)
            removed += 1
    return removed


def remove_tiles(workspace: Workspace, before: datetime, keep: Collection[str]) -> int:
    """The tiles that were fetched earlier, but for those whose references are in `keep`."""
    removed = 0
    for scene in list(workspace.root.glob("tiles/*")):
        old = [
            path
            for path in scene.glob("*.tif")
            if f"tiles/{scene.name}/{path.name}" not in keep and _written_before(path, before)
        ]
        for path in old:
            path.unlink(missing_ok=True)
        if old:
            _remove_if_empty(scene)
        removed += len(old)
    return removed


def _written_before(path: Path, moment: datetime) -> bool:
    try:
        return path.stat().st_mtime < moment.timestamp()
    except FileNotFoundError:
        return False


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
