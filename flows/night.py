"""One night's work: pull what is missing, score the recent days, publish their layers."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange, runs_of
from firesift.core.errors import ServiceError
from firesift.core.region import Box, Region
from firesift.flows.choice import load_model
from firesift.flows.pull import FirmsPull
from firesift.flows.regions import find_region
from firesift.flows.score import class_counts, score
from firesift.flows.tasks import Tasks
from firesift.storage.detections import DetectionStore
from firesift.storage.layers import Publication, write_layer
from firesift.storage.workspace import Workspace

# Rows can still arrive for as long as the longest feed reaches back.
_REPUBLISHED = timedelta(days=7)
# Coastlines and countries without an archive leave slivers that nothing will ever fill.
_NEARLY_ALL = 0.95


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
        publication = Publication(workspace, region.name, now)
        recent = DayRange(((publication.previous or now) - _REPUBLISHED).date(), now.date())
        history_start = now.date() - timedelta(days=workspace.settings.history_days)
        days = DayRange(min(history_start, recent.first), now.date())
        pulled = FirmsPull(workspace, region, days, now).run(tasks)

        watched = watched_days(workspace, region, days)
        since = now - timedelta(hours=workspace.settings.latest_hours)
        is_live = pulled.newest_day and pulled.newest_day >= since.date()
        # A replayed night is settled, and so there is nothing to pull.
        if not is_live and (pulled.failures or now.date() not in watched):
            causes = "; ".join([*pulled.failures, *pulled.notes][:2]) or "it holds none"
            raise ServiceError(
                f"FIRMS gave no detections of {now.date()}, so the last layer stays: {causes}"
            )

        model = load_model(workspace)
        scored = tasks.run(
            "score", lambda: score(workspace, stored_rows(workspace, region, recent, now), model)
        )
        latest = scored[scored["acquired_at"] > since]
        dated = sorted(watched.intersection(recent))
        tasks.run("publish", _publish, publication, scored, dated, latest)
    unwatched = set(DayRange(days.first, now.date() - timedelta(days=1))) - watched
    return Night(
        region=region.name,
        as_of=now,
        model=model.card.id,
        new_detections=pulled.new,
        classes=class_counts(latest),
        to_review=int(latest["review"].sum()),
        layer=str(publication.latest),
        gaps=[str(run) for run in runs_of(unwatched)],
        warnings=[*pulled.failures, *pulled.notes],
    )


def watched_days(workspace: Workspace, region: Region, days: DayRange) -> set[date]:
    """Days for which some satellite's detections were fetched over the region."""
    coverage = [c for c in DetectionStore(workspace).coverage.read(days) if c.source != "file"]
    enough = _NEARLY_ALL * region.area.area
    areas = {
        a for a in {c.area for c in coverage} if shapely.intersection(a, region.area).area > enough
    }
    return {day for part in coverage if part.area in areas for day in part.days & days}


def stored_rows(
    workspace: Workspace, region: Region, days: DayRange, until: datetime
) -> pd.DataFrame:
    rows = DetectionStore(workspace).read(days, Box(*region.area.bounds), region.holds)
    return rows[rows["acquired_at"] <= until]


def _publish(
    publication: Publication, scored: pd.DataFrame, dated: list[date], latest: pd.DataFrame
) -> None:
    """A day that was never fetched gets no layer, since an empty one would say "no fires"."""
    day = schema.days(scored)
    for each in dated:
        write_layer(publication.dated(each), scored[day == schema.day_number(each)])
    write_layer(publication.latest, latest)
    publication.finish()
