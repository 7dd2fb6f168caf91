"""One night's work: pull what is missing, score the recent days, publish their layers."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import pandas as pd

from firesift.core import context, schema
from firesift.core.coverage import DayRange
from firesift.core.errors import ServiceError
from firesift.flows.backfill import fill_context
from firesift.flows.choice import load_model
from firesift.flows.pull import FirmsPull, unwatched_days, watched_days
from firesift.flows.regions import find_region
from firesift.flows.score import class_counts, score
from firesift.flows.selection import Selection
from firesift.flows.tasks import Outcome, Tasks
from firesift.storage.layers import Publication, write_layer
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
    # In `latest.geojson`.
    classes: dict[str, int]
    to_review: int
    layer: str
    gaps: list[str]
    warnings: list[str]


def run_night(
    workspace: Workspace, region_text: str | None, as_of: datetime | None, tasks: Tasks
) -> Night:
    workspace.refuse_mixing()
    region = find_region(workspace, region_text)
    with workspace.lock(f"night-{region.name}"):
        now = (as_of or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
        publication = Publication(workspace, region, now)
        recent = DayRange(((publication.previous or now) - _REPUBLISHED).date(), now.date())
        history_start = now.date() - timedelta(days=workspace.settings.history_days)
        days = DayRange(min(history_start, recent.first), now.date())
        pull = FirmsPull(workspace, region, days, now, pulled := Outcome(_FAILURES_IN_A_ROW))
        pull.run(tasks)

        watched = watched_days(workspace, region, days)
        since = now - timedelta(hours=workspace.settings.latest_hours)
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
        warnings = [*pulled.failures, *pulled.notes, *_add_context(selection, tasks)]
        scored = tasks.run("score", lambda: score(workspace, selection.read(), model))
        latest = scored[scored["acquired_at"] > since]
        dated = sorted(watched.intersection(recent))
        tasks.run("publish", _publish, publication, scored, dated, latest)
    return Night(
        region=region.name,
        as_of=now,
        model=model.card.id,
        new_detections=pulled.new,
        classes=class_counts(latest),
        to_review=int(latest["review"].sum()),
        layer=str(publication.latest),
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


def _publish(
    publication: Publication, scored: pd.DataFrame, dated: list[date], latest: pd.DataFrame
) -> None:
    """A day that was never fetched gets no layer, since an empty one would say "no fires"."""
    day = schema.days(scored)
    for each in dated:
        write_layer(publication.dated(each), scored[day == schema.day_number(each)])
    write_layer(publication.latest, latest)
    publication.finish()
