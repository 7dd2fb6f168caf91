"""Keep a workspace from growing without end. Layers and tiles go only if the user asks for it."""

import logging
from datetime import datetime, timedelta

import numpy as np

from firesift.core import schema
from firesift.core.errors import WorkspaceError
from firesift.flows.context.ndvi import Ndvi
from firesift.flows.night.night import Night
from firesift.storage import retention
from firesift.storage.files import remove_stale_drafts
from firesift.storage.reprocessed import places_of
from firesift.storage.scans import ScanStore
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def tidy_once_a_day(night: Night) -> None:
    today = str(night.now.date())
    if night.stamps.is_current("tidy", today):
        return
    try:
        remove_stale_drafts(night.workspace.root)
        prune(night.workspace, night.now)
    except (OSError, WorkspaceError) as error:
        night.report.warn(f"Old files could not be removed: {error}")
    night.stamps.record({"tidy": today})


def prune(workspace: Workspace, now: datetime) -> None:
    """Remove scans, dated layers, replays and NDVI tiles that are older than their retention."""
    settings = workspace.settings
    with workspace.lock("scans"):
        ScanStore(workspace).prune(now)
    if settings.keep_layers_days:
        cutoff = now - timedelta(days=settings.keep_layers_days)
        layers = retention.remove_dated_layers(workspace, cutoff.date())
        replays = retention.remove_replays(workspace, cutoff)
        _log.info("Removed %d old layers and %d old replays", layers, replays)
    if settings.keep_tiles_days:
        cutoff = now - timedelta(days=settings.keep_tiles_days)
        tiles = retention.remove_tiles(workspace, cutoff, _tiles_in_use(workspace, cutoff, now))
        _log.info("Removed %d old NDVI tiles", tiles)


def _tiles_in_use(workspace: Workspace, since: datetime, now: datetime) -> set[str]:
    days = np.arange(schema.day_number(since.date()), schema.day_number(now.date()) + 1)
    rows = Ndvi().table(workspace).read(days).dropna(subset="ndvi_tile")
    if rows.empty:
        return set()
    return set(rows["ndvi_tile"][schema.days(places_of(rows["id"])) >= days[0]])
