"""Migrate a workspace from format 1, which both 0.1.0 and 0.2.0 wrote.

Each step adds what is missing and can be repeated, and the old files go only after the marker has
changed. So a migration can be killed at any moment.
"""

import logging
import zlib
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date

import xxhash

from firesift.core.errors import BusyError, WorkspaceError
from firesift.features.history.summary import LAYOUT
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.flows.migration.alerts import keep_alerts
from firesift.flows.migration.detections import restore_superseded
from firesift.flows.migration.fires import keep_published_ids, keep_recorded_ids, keep_sites
from firesift.flows.migration.scored import seed_scored
from firesift.flows.migration.sources import published_fires, regions_members
from firesift.outputs.gis.styles import styled_tables
from firesift.storage.danger import forecast_table
from firesift.storage.files import remove_all
from firesift.storage.publication import RegionState
from firesift.storage.scratch import scratch_copy
from firesift.storage.season import opened
from firesift.storage.season_files import SeasonFiles
from firesift.storage.stamps import stamp_of
from firesift.storage.summaries import SummaryStore
from firesift.storage.workspace import FORMAT, Workspace

_log = logging.getLogger(__name__)
_LEFTOVERS = (
    *("answers", "fires/tracked", "fires/*.lost", "prefect/backlog"),
    *(f"alerts/{name}" for name in ("pending", "copies", "told", "untold")),
    *(f"alerts/{name}" for name in ("fires.parquet", "pace.json", "recipients.json")),
    *(f"regions/*/{name}.parquet" for name in ("scores", "events", "sites-layer", "danger")),
    *(f"regions/*/{name}.json" for name in ("written", "lists", "tidied", "danger")),
)


def migrated(workspace: Workspace) -> Workspace:
    """The workspace itself or, if it can't be written, a temporary copy."""
    writable = Workspace(workspace.address, workspace.settings)
    with ExitStack() as held:
        try:
            held.enter_context(writable.lock("migration"))
        except BusyError:
            raise
        except WorkspaceError:
            copy = Workspace(scratch_copy(workspace), workspace.settings)
            _migrate(copy)
            copy.read_only, copy.stands_in_for = True, workspace.address
            return copy
        _migrate(writable)
    return workspace


def _migrate(workspace: Workspace) -> None:
    marker = workspace.marker()  # another process may have got here first
    if marker.format < FORMAT:
        _log.info("Migrating the workspace to format %d", FORMAT)
        with ExitStack() as held:
            # A night of the older release may still be running.
            for state in RegionState.all(workspace):
                held.enter_context(workspace.lock(f"follow-up-{state.name}"))
                held.enter_context(workspace.lock(f"night-{state.name}"))
            _from_format_1(workspace)
            workspace.write_marker(replace(marker, format=FORMAT, has_leftovers=True))
    for pattern in _LEFTOVERS:
        for path in list(workspace.root.glob(pattern)):
            remove_all(path)
    workspace.write_marker(replace(marker, format=FORMAT, has_leftovers=False))


def _from_format_1(workspace: Workspace) -> None:
    restore_superseded(workspace)
    keep_sites(workspace)
    _keep_forecasts(workspace)
    _keep_summaries(workspace)

    published, regional = published_fires(workspace), regions_members(workspace)
    with workspace.lock("fires"):
        unrecorded = seed_scored(workspace, keep_recorded_ids(workspace), published, regional)
        keep_published_ids(workspace, unrecorded, published, regional)
    record = FireRecord(workspace)
    record.follow(ScoredDetections(workspace))
    keep_alerts(workspace, record, regional)

    # The OGC API reads the season before any night does. That night mends a damaged or busy one.
    with suppress(WorkspaceError), opened(SeasonFiles(workspace).geopackage, True) as season:
        SeasonFiles(workspace).bring_up_to_date(season, styled_tables())


def _keep_forecasts(workspace: Workspace) -> None:
    for state in RegionState.all(workspace):
        grid, job = state.table("danger"), state.read("danger")
        if grid is not None and {"today", "degrees", "bounds"} <= job.keys():
            grid = grid.assign(grid_stamp=stamp_of(float(job["degrees"]), tuple(job["bounds"])))
            forecast_table(workspace, state.name).write(date.fromisoformat(job["today"]), grid)


def _keep_summaries(workspace: Workspace) -> None:
    """Their checksums were CRC-32, which is too slow to verify before each scoring."""
    store = SummaryStore(workspace, LAYOUT)
    entries = store.entries()
    for entry in entries:
        with suppress(OSError):
            content = store.content(entry.name)
            if zlib.crc32(content) == entry.checksum:
                entry.checksum = xxhash.xxh3_64_intdigest(content)
    if entries:
        store.keep_only(entries)
