"""The three layers of a place and time: detections, fire events and persistent heat sites."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import pandas as pd

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.region import Region
from firesift.features.sites import persistent_sites
from firesift.flows.choice import load_model
from firesift.flows.danger.layer import with_danger
from firesift.flows.events import track
from firesift.flows.knowledge import Knowledge
from firesift.flows.regions import find_region
from firesift.flows.score import score
from firesift.flows.selection import Selection, day_range
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace


@dataclass(frozen=True)
class Picture:
    title: str
    now: datetime
    detections: pd.DataFrame
    events: pd.DataFrame
    sites: pd.DataFrame
    danger: pd.DataFrame | None = None

    def layers(self) -> dict[str, pd.DataFrame]:
        return {"events": self.events, "sites": self.sites, "detections": self.detections}


def heat_sites(
    workspace: Workspace, region: Region | None, now: datetime, more: pd.DataFrame | None = None
) -> pd.DataFrame:
    """From the stored year up to `now`, and any `more` rows that are not stored."""
    start = now - timedelta(days=365)
    year = Selection(workspace, region, DayRange(start.date(), now.date()), now).read()
    year = (
        year
        if more is None
        else pd.concat([year, more[more["acquired_at"] >= start]], ignore_index=True)
    )
    sites = persistent_sites(year, pd.Timestamp(now))
    return sites.assign(name=Knowledge(workspace.settings).sites_at(sites)["name"].astype("str"))


def picture_of(workspace: Workspace, scored: pd.DataFrame, region: Region | None = None) -> Picture:
    """As of the newest row. Events keep the ids that nightly runs gave them."""
    now = scored["acquired_at"].max() if len(scored) else datetime.now(UTC)
    members = [
        m for state in RegionState.all(workspace) if (m := state.table("events")) is not None
    ]
    earlier = pd.concat(members, ignore_index=True).drop_duplicates("id") if members else None
    events = track(earlier, scored, None, now).events
    sites = heat_sites(workspace, region, now, scored[list(schema.DTYPES)])
    grids = [g for state in RegionState.all(workspace) if (g := state.table("danger")) is not None]
    current = [
        grid
        for grid in grids
        if abs(pd.Timestamp(grid["date"].min(), tz=UTC) - now) < timedelta(days=2)
    ]
    danger = pd.concat(current, ignore_index=True) if current else None
    events = with_danger(events, danger, workspace.settings)
    return Picture(region.name if region else "firesift", now, scored, events, sites, danger)


def stored_picture(
    workspace: Workspace,
    region: str | None,
    first: date | None,
    last: date | None,
    model: str | None,
) -> Picture:
    area = find_region(workspace, region) if region else None
    selection = Selection(workspace, area, day_range(first, last), datetime.now(UTC))
    newest = next(selection.months("Reading", newest_first=True), None)
    if newest is None:
        raise WorkspaceError(f"{workspace.root} has no detections of that place and time.")
    last = newest[1]["acquired_at"].max().date()
    rows = selection.read(DayRange(first or last - timedelta(days=6), last))
    return picture_of(workspace, score(workspace, rows, load_model(workspace, model)), area)
