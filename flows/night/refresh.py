"""Bring a region's scores, events, alerts and layers up to date with what is stored."""

import logging
from datetime import timedelta

import pandas as pd

from firesift.alerts import delivery
from firesift.alerts.fires import announce
from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.region import Region
from firesift.fires.record import FireRecord
from firesift.fires.sites import record_sites, site_ids
from firesift.fires.user_places import places_fingerprint
from firesift.flows.context.source import ContextSource
from firesift.flows.context.sources import nightly_sources
from firesift.flows.modelling.registry import load_model
from firesift.flows.night.days import open_days
from firesift.flows.night.report import NightReport
from firesift.flows.night.scores import NightScores
from firesift.flows.scoring.score import class_counts
from firesift.flows.tasks import Tasks
from firesift.outputs.layers.snapshot import Snapshot, placed_photos, week_of_photos
from firesift.outputs.publish import is_published, publish_night
from firesift.storage.answers import answers_table
from firesift.storage.files import fingerprint
from firesift.storage.publication import Publication
from firesift.storage.selection import Selection
from firesift.storage.watched import watched_days
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# The layer of events shows the fires that were seen within this time.
_EVENTS_SHOWN_FOR = timedelta(days=10)
# Under this many in a week, building everything again takes about a second.
_BUSY_DETECTIONS = 20_000
# Fires grow old even when nothing is new, so their layers are not left for longer than this.
_QUIET_FOR = timedelta(hours=3)


def sources_read_by_model(workspace: Workspace) -> list[ContextSource]:
    inputs = set(load_model(workspace).card.inputs)
    return [each for each in nightly_sources(workspace.settings) if inputs & set(each.inputs)]


def refresh(
    workspace: Workspace,
    region: Region,
    publication: Publication,
    night: NightReport,
    tasks: Tasks,
    danger: pd.DataFrame | None = None,
    alerts_only: bool = False,
) -> None:
    """The caller holds the region's lock. Without `danger`, the stored forecast is used."""
    now = night.as_of
    days = open_days(publication, now)
    watched = watched_days(
        workspace, region, DayRange(min([days.first, *publication.gaps]), days.last)
    )
    # Days of an old gap that has since been filled get their layers too.
    days = DayRange(min([days.first, *(publication.gaps & watched)]), days.last)
    since_last_run = DayRange((publication.previous or now).date(), now.date())
    publication.gaps = publication.gaps.union(since_last_run) - watched

    selection = Selection(workspace, region, days, now)
    scores = NightScores(selection, publication)
    scored = tasks.run("score", scores.update)
    is_live = not publication.is_replay
    photos = week_of_photos(now, is_live)
    photo_count = len(placed_photos(workspace, region, photos))
    places = places_fingerprint(workspace)
    basis = fingerprint(
        f"{scores.basis} {places} {photo_count} {len(watched)} {workspace.settings!r}"
    )
    # In a busy region, a run with nothing new only moves the rolling windows on.
    is_quiet = (
        len(scored) > _BUSY_DETECTIONS
        and not scores.has_changed
        and danger is None
        and is_published(publication, basis, since=now - _QUIET_FOR)
    )
    record = FireRecord(workspace, keep=is_live)
    danger = _stored_forecast(selection, publication) if danger is None else danger
    if not is_quiet:
        tasks.run("track", record.update, scored, region, days, now)
    if is_live:
        previous, changed = publication.previous, not is_quiet
        night.new_events += announce(
            workspace, region, record, scored, now, previous, danger, changed
        )
        night.warn(*tasks.run("alert", delivery.deliver, workspace, skip_silent=True))
    if alerts_only:
        return

    if is_live and not is_quiet:
        record_sites(selection, scored)
    scored = scored.assign(site_id=site_ids(workspace, scored), event_id=record.event_ids(scored))
    events = pd.DataFrame()
    if not is_quiet:
        shown = DayRange((now - _EVENTS_SHOWN_FOR).date(), now.date())
        events = record.fires(now, region, shown)
        _log.info("Fires tracked: %d", len(events))
    dated = frozenset(watched.intersection(days))
    snapshot = Snapshot(
        workspace,
        region,
        now,
        scored,
        events,
        danger,
        photos,
        dated,
        is_live=is_live,
        record=record,
    )
    tasks.run("publish", publish_night, publication, snapshot, basis, only_detections=is_quiet)
    if is_live:
        provisional = scores.fresh[scores.fresh["processing"] != "standard"]
        answers_table(workspace).add(provisional, schema.days(provisional))
        scores.keep()
    publication.finish()

    latest = scored[scored["acquired_at"] > now - timedelta(hours=workspace.settings.latest_hours)]
    night.model = scores.model.card.id
    night.classes = class_counts(latest)
    night.to_review = int(latest["review"].sum())
    night.layer = str(publication.layer("latest"))
    night.map = str(publication.page)


def _stored_forecast(selection: Selection, publication: Publication) -> pd.DataFrame | None:
    """The danger grid from today on, as it was last fetched. An alert waits for no weather."""
    grid = publication.state.table("danger") if selection.workspace.settings.danger else None
    today = str(selection.now.date())
    if grid is None or not (grid["date"] == today).any():
        return None
    return grid[grid["date"] >= today]
