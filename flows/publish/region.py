"""Turn a night's scored detections into its layers, events, map and messages."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import pandas as pd

from firesift.core import schema
from firesift.flows.alerting import messages as alerts
from firesift.flows.danger.layer import with_danger
from firesift.flows.detections.selection import Selection
from firesift.flows.detections.tracking import track
from firesift.flows.map.page import map_page
from firesift.flows.publish.snapshot import CLOCK_ERROR, WEEK, Snapshot, heat_sites, with_photos
from firesift.storage.answers import answers_table
from firesift.storage.files import write_bytes
from firesift.storage.layers import write_geopackage, write_layer
from firesift.storage.publication import Layers, Publication
from firesift.storage.workspace import Workspace

# After a long stop, fires that ended before this go in the layers and raise nothing.
_OLD_NEWS = timedelta(days=3)


def write_snapshot(workspace: Workspace, into: Layers, snapshot: Snapshot) -> None:
    """The files that a new photo changes."""
    layers = snapshot.layers()
    for kind in ("events", "photos"):
        write_layer(into.layer(kind), layers[kind], kind)
    write_geopackage(into.geopackage, layers)
    write_bytes(into.page, map_page(workspace, snapshot))


def publish(
    publication: Publication,
    night: Selection,
    scored: pd.DataFrame,
    dated: set[date],
    danger: pd.DataFrame | None,
) -> int:
    """Gives the number of new events. Only `dated` days get a layer: others were never fetched."""
    workspace, now, day = night.workspace, night.now, schema.days(scored)
    start = datetime.combine(night.days.first, time(), UTC)
    tracked = track(
        None if publication.is_replay else publication.state.table("events"), scored, start, now
    )

    tracked = replace(tracked, events=with_danger(tracked.events, danger, workspace.settings))

    def last(hours: float) -> pd.DataFrame:
        return scored[scored["acquired_at"] > now - timedelta(hours=hours)]

    sites = heat_sites(workspace, night.region, now)
    snapshot = Snapshot(publication.state.name, now, last(7 * 24), tracked.events, sites, danger)
    until = now if publication.is_replay else datetime.now(UTC) + CLOCK_ERROR
    snapshot = with_photos(workspace, snapshot, night.region, now - WEEK, until)
    for each in sorted(dated):
        write_layer(publication.layer(each), scored[day == schema.day_number(each)])
    write_layer(publication.layer("last_24h"), last(24))
    write_layer(publication.layer("last_7d"), snapshot.detections)
    write_layer(
        publication.layer(f"events/{now.date()}"),
        snapshot.events[snapshot.events["active"]],
        "events",
    )
    write_layer(publication.layer("sites"), snapshot.sites, "sites")
    write_snapshot(workspace, publication, snapshot)
    hours = workspace.settings.latest_hours
    write_layer(publication.layer("latest"), last(hours))

    since = max((publication.previous or now) - timedelta(hours=hours), now - _OLD_NEWS)
    new = tracked.untold("listed", since)
    if not publication.is_replay:
        provisional = scored[scored["processing"] != "standard"]
        answers_table(workspace).add(provisional, schema.days(provisional))
        large = tracked.untold("alerted", since)
        large = large[alerts.is_large(large, workspace.settings)]
        # Queued first: a run that is stopped between the two may repeat an alert, but loses none.
        alerts.queue(workspace, alerts.event_messages(publication.state.name, new, large, now))
        publication.state.keep_table("events", tracked.told(listed=new, alerted=large))
    publication.finish()
    return len(new)
