"""One night's work: pull what is missing, add context, score the recent days, publish, alert."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from firesift.connectors.services.notify import call_heartbeat
from firesift.core import context
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError, ServiceError, WorkspaceError
from firesift.core.region import Region
from firesift.flows.alerting import messages as alerts
from firesift.flows.alerting.failures import cause_of, failure_reported
from firesift.flows.backfill import fill_context
from firesift.flows.danger.layer import publish_danger
from firesift.flows.detections.pull import FirmsPull, unwatched_days, watched_days
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection
from firesift.flows.modelling.registry import load_model
from firesift.flows.orchestration.tasks import Outcome, Tasks
from firesift.flows.publish.region import publish
from firesift.flows.score import class_counts, score
from firesift.storage.publication import Publication
from firesift.storage.workspace import Workspace

# Rows can still arrive for as long as the longest feed reaches back.
_REPUBLISHED = timedelta(days=7)
_FAILURES_IN_A_ROW = 2
# FIRMS runs about three hours behind. Much more than that is a stall, and not a quiet night.
_LONGEST_DELAY = timedelta(hours=6)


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


def run_night(
    workspace: Workspace, region_text: str | None, as_of: datetime | None, tasks: Tasks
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
        night.warnings.extend(tasks.run("alert", alerts.deliver, workspace))
        try:
            call_heartbeat(workspace.settings)
        except ServiceError as error:
            night.warnings.append(str(error))
    return night


def _work(
    workspace: Workspace, region: Region, now: datetime, publication: Publication, tasks: Tasks
) -> Night:
    recent = DayRange(((publication.previous or now) - _REPUBLISHED).date(), now.date())
    history_start = now.date() - timedelta(days=workspace.settings.history_days)
    days = DayRange(min(history_start, recent.first), now.date())
    pull = FirmsPull(workspace, region, days, now, pulled := Outcome(_FAILURES_IN_A_ROW))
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
    model, selection = load_model(workspace), Selection(workspace, region, recent, now)
    warnings = [*pulled.failures, *pulled.notes, *_add_context(selection, tasks)]
    danger = None
    if workspace.settings.danger:
        try:
            danger, _ = tasks.run(
                "danger", publish_danger, workspace, region, now.date(), publication.folder
            )
        except (ServiceError, InputError) as error:
            warnings.append(f"danger, {error}")
    scored = tasks.run("score", lambda: score(workspace, selection.read(), model))
    new_events = tasks.run(
        "publish", publish, publication, selection, scored, watched.intersection(recent), danger
    )
    latest = scored[scored["acquired_at"] > now - timedelta(hours=workspace.settings.latest_hours)]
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
        warnings=warnings,
    )


def _add_context(selection: Selection, tasks: Tasks) -> Iterator[str]:
    """A source that fails or is slow gives a warning, and the next run fills what it left."""
    settings = selection.workspace.settings
    for name in (name for name in context.SOURCES if name in settings.context):
        outcome = Outcome(_FAILURES_IN_A_ROW, time.time() + 60 * settings.context_minutes)
        fill_context(selection, name, outcome, tasks)
        yield from (f"{name}, {text}" for text in (*outcome.failures[:1], *outcome.notes))
