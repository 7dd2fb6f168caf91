"""The stages of a night from the record of fires to the layers."""

import logging
from datetime import timedelta

import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.fires import WATCHED_FOR
from firesift.core.ids import among
from firesift.fires.site_figures import described_sites
from firesift.fires.sites import record_sites, site_ids, site_record, stored_year
from firesift.flows.night.alerting import fires_stamp
from firesift.flows.night.night import Night
from firesift.flows.scoring.score import class_counts
from firesift.outputs.gis.publish import publish_season
from firesift.outputs.layers.detections import DETECTIONS
from firesift.outputs.layers.layers import LAYERS
from firesift.outputs.layers.snapshot import Snapshot, week_of_photos
from firesift.outputs.publish import write_layers, write_pages
from firesift.storage.sites import SiteStore
from firesift.storage.stamps import stamp_of
from firesift.storage.watched import watched_days

_log = logging.getLogger(__name__)


def update_sites(night: Night) -> None:
    """Their figures take a year of detections, so they are renewed daily, or for a new site."""
    workspace, state, selection = night.workspace, night.publication.state, night.open_days()
    rows = night.scored.read(selection)
    record_sites(selection, rows)
    rows = rows[night.last_week().holds(rows)]
    rows = rows.assign(site_id=site_ids(workspace, rows))
    stamp = stamp_of(night.now.date(), sorted(rows["model_stamp"].dropna().unique()))
    stored = state.table("sites")
    has_all = stored is not None and among(rows["site_id"].dropna(), stored["id"]).all()
    if has_all and night.stamps.is_current("sites", stamp):
        return
    year = stored_year(workspace, night.region, night.now)
    with workspace.lock("sites"):
        found = described_sites(
            site_record(workspace), year, rows, night.scored.user_files, night.now
        )
        SiteStore(workspace).write(found.record)
    state.keep_table("sites", found.sites)
    night.stamps.record({"sites": stamp})


def publish(night: Night) -> None:
    workspace, now, publication = night.workspace, night.now, night.publication
    selection = night.open_days()
    watched = watched_days(workspace, night.region, selection.days)
    sources = fires_stamp(night), sorted(watched), publication.state.table_stamp("sites")
    of_fires = [layer for layer in LAYERS if layer is not DETECTIONS]

    def stamp() -> str:
        return stamp_of(sources, publication.stamp(layer.name for layer in of_fires))

    is_current = night.is_current("publish", stamp())
    if is_current and night.report.layer:  # this night has published it
        return
    rows = night.scored.read(selection)
    rows = rows.assign(site_id=site_ids(workspace, rows), event_id=night.record.event_ids(rows))
    shown = DayRange((now - WATCHED_FOR).date(), now.date())
    snapshot = Snapshot(
        workspace,
        night.region,
        now,
        detections=rows,
        events=pd.DataFrame() if is_current else night.record.fires(now, night.region, shown),
        record=night.record,
        photo_span=week_of_photos(now, is_live=not night.is_replay),
        scan_days=shown,
        dated_days=frozenset(watched),
        sites=None if night.is_replay else publication.state.table("sites"),
    )
    if not is_current:
        _log.info("Fires tracked: %d", len(snapshot.events))
        write_pages(publication, snapshot)
        write_layers(publication, snapshot, of_fires, night.stamps)
        if not publication.left_old:
            night.stamps.record({"publish": stamp()}, now)
    # Their windows move on with every run, and `latest.geojson` appears last.
    write_layers(publication, snapshot, [DETECTIONS], night.stamps)
    publication.finish(watched)

    latest = rows[rows["acquired_at"] > now - timedelta(hours=workspace.settings.latest_hours)]
    night.report.classes, night.report.to_review = class_counts(latest), int(latest["review"].sum())
    night.report.layer, night.report.map = str(publication.layer("latest")), str(publication.page)


def update_gis(night: Night) -> None:
    stamp = fires_stamp(night)
    keep_statuses = night.is_current("statuses", stamp)
    warnings = publish_season(night.workspace, night.now, keep_statuses)
    night.report.warn(*warnings)
    if not (keep_statuses or warnings):
        night.stamps.record({"statuses": stamp}, night.now)
