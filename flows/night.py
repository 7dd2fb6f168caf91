"""One night's work. Its first part alerts and publishes, and its follow-up adds context."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import pandas as pd

from firesift.connectors.services.notify import call_heartbeat
from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError, ServiceError, WorkspaceError
from firesift.core.region import Region
from firesift.flows.alerting import delivery
from firesift.flows.alerting.failures import cause_of, failure_reported
from firesift.flows.alerting.fires import event_messages, is_large
from firesift.flows.backfill import fill_context
from firesift.flows.context.source import ContextSource
from firesift.flows.context.sources import nightly_sources
from firesift.flows.danger.layer import publish_danger, with_danger
from firesift.flows.detections.pull import FirmsPull, unwatched_days, watched_days
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection
from firesift.flows.detections.tracking import track
from firesift.flows.modelling.registry import load_model
from firesift.flows.orchestration.tasks import Progress, Tasks
from firesift.flows.publish.region import publish
from firesift.flows.publish.snapshot import Snapshot, week_of_photos
from firesift.flows.score import class_counts, score
from firesift.storage.answers import answers_table
from firesift.storage.publication import Publication
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Rows can still arrive for as long as the longest feed reaches back.
_REPUBLISHED = timedelta(days=7)
_FAILURES_IN_A_ROW = 2
# FIRMS runs about three hours behind. Much more than that is a stall, and not a quiet night.
_LONGEST_DELAY = timedelta(hours=6)
# After a long stop, fires that ended before this go in the layers and raise nothing.
_OLD_NEWS = timedelta(days=3)


@dataclass(frozen=True)
class Night:
    region: str
    as_of: datetime
    model: str
    new_detections: int
    new_events: int
    # In `latest.geojson`.
    classes: dict[str, int]
    to_review: int
    layer: str
    map: str
    gaps: list[str]
    warnings: list[str]
    # Those of the warnings that are about a failed partition.
    failures: list[str] = field(default_factory=list)


def run_night(workspace: Workspace, region: str, as_of: datetime | None, tasks: Tasks) -> Night:
    return follow_up(workspace, region, alert_and_publish(workspace, region, as_of, tasks), tasks)


def alert_and_publish(
    workspace: Workspace, region_text: str, as_of: datetime | None, tasks: Tasks
) -> Night:
    workspace.refuse_mixing()
    with failure_reported(workspace, f"nightly run of {region_text}", as_of or datetime.now(UTC)):
        region = find_region(workspace, region_text)
        with workspace.lock(f"night-{region.name}"):
            now = (as_of or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
            publication = Publication(workspace, region, now)
            try:
                night = _work(workspace, region, now, publication, tasks)
            except Exception as error:
                with suppress(WorkspaceError):
                    publication.record_run(region_text, cause_of(error))
                raise
            publication.record_run(region_text, None)
    if not publication.is_replay:
        night.warnings.extend(tasks.run("alert", delivery.deliver, workspace))
        try:
            call_heartbeat(workspace.settings)
        except ServiceError as error:
            night.warnings.append(str(error))
    return night


def follow_up(workspace: Workspace, region_text: str, night: Night, tasks: Tasks) -> Night:
    """Add the context that the model doesn't read, which later trainings may."""
    days = DayRange((night.as_of - _REPUBLISHED).date(), night.as_of.date())
    selection = Selection(workspace, find_region(workspace, region_text), days, night.as_of)
    inputs = set(load_model(workspace).card.inputs)
    sources = [s for s in nightly_sources(workspace.settings) if inputs.isdisjoint(s.inputs)]
    failures, notes = _add_context(sources, selection, tasks)
    return replace(
        night, warnings=night.warnings + failures + notes, failures=night.failures + failures
    )


def _work(
    workspace: Workspace, region: Region, now: datetime, publication: Publication, tasks: Tasks
) -> Night:
    settings = workspace.settings
    recent = DayRange(((publication.previous or now) - _REPUBLISHED).date(), now.date())
    history_start = now.date() - timedelta(days=settings.history_days)
    days = DayRange(min(history_start, recent.first), now.date())
    pulled = Progress(_FAILURES_IN_A_ROW)
    pull = FirmsPull(workspace, region, days, now, pulled)
    pull.run(tasks)

    watched = watched_days(workspace, region, days)
    is_live = pull.newest_day and pull.newest_day >= (now - _LONGEST_DELAY).date()
    # A replayed night is settled, and so there is nothing to pull.
    if not is_live and (pulled.failures or now.date() not in watched):
        causes = "; ".join([*pulled.failures, *pulled.notes][:2]) or "it holds none"
        raise ServiceError(
            f"FIRMS gave no detections of {now.date()}, so the last layer stays: {causes}"
        )

    # Days of an old gap that this pull has filled get their layers too.
    recent = DayRange(min([recent.first, *(publication.gaps & watched)]), recent.last)
    since_last_run = DayRange((publication.previous or now).date(), now.date())
    publication.gaps = publication.gaps.union(since_last_run) - watched
    model = load_model(workspace)
    selection = Selection(workspace, region, recent, now)
    sources = [s for s in nightly_sources(settings) if set(s.inputs) & set(model.card.inputs)]
    failures, notes = _add_context(sources, selection, tasks)
    danger = None
    if settings.danger:
        try:
            danger, _ = tasks.run(
                "danger", publish_danger, workspace, region, now.date(), publication.folder
            )
        except (ServiceError, InputError) as error:
            failures.append(f"danger, {error}")
    scored = tasks.run("score", lambda: score(workspace, selection.read(), model))
    events, new_events = tasks.run("track", _track, publication, selection, scored, danger)
    photos = week_of_photos(now, is_live=not publication.is_replay)
    dated = frozenset(watched.intersection(recent))
    snapshot = Snapshot(workspace, region, now, scored, events, danger, photos, dated)
    tasks.run("publish", publish, publication, snapshot)
    publication.finish()
    latest = scored[scored["acquired_at"] > now - timedelta(hours=settings.latest_hours)]
    return Night(
        region=region.name,
        as_of=now,
        model=model.card.id,
        new_detections=pulled.new,
        new_events=new_events,
        classes=class_counts(latest),
        to_review=int(latest["review"].sum()),
        layer=str(publication.layer("latest")),
        map=str(publication.page),
        gaps=[str(run) for run in unwatched_days(workspace, region, days, now)],
        warnings=[*pulled.failures, *pulled.notes, *failures, *notes],
        failures=pulled.failures + failures,
    )


def _track(
    publication: Publication, night: Selection, scored: pd.DataFrame, danger: pd.DataFrame | None
) -> tuple[pd.DataFrame, int]:
    """Queue the messages, and give the events and the number of new ones."""
    workspace, now = night.workspace, night.now
    start = datetime.combine(night.days.first, datetime.min.time(), UTC)
    earlier = None if publication.is_replay else publication.state.table("events")
    tracked = track(earlier, scored, start, now)
    tracked = replace(tracked, events=with_danger(tracked.events, danger, workspace.settings))
    latest = timedelta(hours=workspace.settings.latest_hours)
    since = max((publication.previous or now) - latest, now - _OLD_NEWS)
    new = tracked.untold("listed", since)
    _log.info("Tracked %d events, of which %d are new", len(tracked.events), len(new))
    if not publication.is_replay:
        provisional = scored[scored["processing"] != "standard"]
        answers_table(workspace).add(provisional, schema.days(provisional))
        large = tracked.untold("alerted", since)
        large = large[is_large(large, workspace.settings)]
        # Queued first: a run that is stopped between the two may repeat an alert, but loses none.
        delivery.queue(workspace, event_messages(publication.state.name, new, large, now))
        publication.state.keep_table("events", tracked.told(listed=new, alerted=large))
    return tracked.events, len(new)


def _add_context(
    sources: list[ContextSource], selection: Selection, tasks: Tasks
) -> tuple[list[str], list[str]]:
    """Failures and notes. The next run fills what a source that fails or is slow has left."""
    failures, notes = [], []
    for source in sources:
        deadline = time.time() + 60 * selection.workspace.settings.context_minutes
        progress = fill_context(source, selection, Progress(_FAILURES_IN_A_ROW, deadline), tasks)
        failures += [f"{source.name}, {text}" for text in progress.failures[:1]]
        notes += [f"{source.name}, {text}" for text in progress.notes]
    return failures, notes
