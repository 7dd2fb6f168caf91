"""How fresh each region's data and layers are, from the workspace alone."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any

import shapely

from firesift.core.coverage import ALL_DAYS, DayRange
from firesift.core.region import Region, folder_name
from firesift.dataset.lists import lists_at_hand
from firesift.flows.context.join import with_context
from firesift.flows.context.sources import SOURCES
from firesift.flows.modelling.registry import list_models
from firesift.storage.detections import DetectionStore
from firesift.storage.disk_use import bytes_by_folder, damaged_files
from firesift.storage.publication import RegionState
from firesift.storage.received import contacts
from firesift.storage.season_files import SeasonFiles
from firesift.storage.selection import Selection
from firesift.storage.watch_log import WatchLog
from firesift.storage.watched import NEARLY_ALL, unwatched_days
from firesift.storage.workspace import Workspace

# Clocks of two machines may differ by this much.
_CLOCK_TOLERANCE = timedelta(minutes=10)


@dataclass(frozen=True)
class Freshness:
    newest_detection: datetime | None
    # By the days fetched, and not by the newest detection, so that a quiet day is not stale.
    detections_stale: bool
    fetched_until: dict[str, date]
    # For each source, the share of the newest week's detections that it has been asked about.
    context_filled: dict[str, float]


@dataclass(frozen=True)
class RegionStatus(Freshness):
    layer_as_of: datetime | None
    layers_stale: bool
    last_run: dict[str, Any]
    # In words, if the sharpest sensor had stopped by the last run.
    blind_spell: str | None
    # Of the last pull of geostationary scans.
    scan_failures: list[str]
    gaps: list[str]
    agreement: dict[str, Any]


@dataclass(frozen=True)
class Status(Freshness):
    problems: list[str]
    # What the operator should know, though the layers and alerts are up to date.
    warnings: list[str]
    disk_bytes: dict[str, int]
    damaged_files: list[str]
    serving_model: str
    # The published lists that are at hand, in words.
    lists: str
    alerts_pending: int
    regions: dict[str, RegionStatus]
    # How far the database has got, in words, if one is set.
    postgis: str | None


def _freshness(workspace: Workspace, region: Region | None, now: datetime) -> Freshness:
    store, fetched = DetectionStore(workspace), dict[str, date]()
    for part in store.coverage.read(ALL_DAYS):
        if part.days.last > fetched.get(part.satellite, date.min) and (
            region is None
            or shapely.intersection(part.area, region.area).area > NEARLY_ALL * region.area.area
        ):
            fetched[part.satellite] = part.days.last
    oldest_fresh = (now - timedelta(hours=workspace.settings.stale_hours)).date()
    stale = max(fetched.values(), default=date.min) < oldest_fresh
    selection = Selection(workspace, region, ALL_DAYS, now)
    for _, month in selection.months("Reading", newest_first=True):
        newest = month["acquired_at"].max()
        week = with_context(
            workspace, selection.read(DayRange((newest - timedelta(days=6)).date(), newest.date()))
        )
        statuses = week.reindex(columns=[source.status_column for source in SOURCES])
        filled = {s.name: float(statuses[s.status_column].notna().mean()) for s in SOURCES}
        return Freshness(newest.to_pydatetime(), stale, fetched, filled)
    return Freshness(None, stale, fetched, {})


def _region_status(workspace: Workspace, state: RegionState, now: datetime) -> RegionStatus:
    region, published, settings = state.region(), state.read("published"), workspace.settings
    as_of = datetime.fromisoformat(published["as_of"]) if published else None
    days = DayRange(now.date() - timedelta(days=settings.history_days), now.date())
    return RegionStatus(
        **vars(_freshness(workspace, region, now)),
        layer_as_of=as_of,
        layers_stale=as_of is None or now - as_of > timedelta(hours=settings.stale_hours),
        last_run=state.read("run"),
        blind_spell=WatchLog(workspace).blind_spell(region, state.last_run_at() or now),
        scan_failures=state.read("scans").get("failures", []),
        gaps=[str(gap) for gap in unwatched_days(workspace, region, days, as_of or now)],
        agreement=state.read("grades"),
    )


def workspace_status(workspace: Workspace, now: datetime) -> Status:
    # Matched by how they were written, since finding a country's outline can take the network.
    wanted = {folder_name(text) for text in workspace.settings.region}
    names = {
        s: {s.name, folder_name(s.read("run").get("region", ""))}
        for s in RegionState.all(workspace)
    }
    regions = {
        s.name: _region_status(workspace, s, now) for s in names if names[s] & wanted or not wanted
    }
    whole = _freshness(workspace, None, now)
    problems = [
        f"{name}: no run has succeeded yet" for name in sorted(wanted.difference(*names.values()))
    ]
    if not regions and not wanted:
        problems.append("no run has succeeded yet")
    failures = [contact.failure for contact in contacts(workspace).values() if contact.failure]
    if any(now - each.since > timedelta(hours=workspace.settings.stale_hours) for each in failures):
        problems.append("alerts are not getting through")
    for name, region in regions.items():
        if region.blind_spell:
            problems.append(f"{name}: {region.blind_spell}")
        if region.detections_stale:
            problems.append(f"{name}: the detections are stale")
        if region.layer_as_of is None:
            problems.append(f"{name}: no run has succeeded yet")
        elif region.layer_as_of > now + _CLOCK_TOLERANCE:
            problems.append(f"{name}: the layers are dated in the future, so check the clock")
        elif region.layers_stale:
            problems.append(f"{name}: the layers are stale")
    stale = whole.detections_stale or any(region.detections_stale for region in regions.values())
    warnings = [
        f"{name}: the last run failed" for name in regions if regions[name].last_run.get("error")
    ]
    warnings += [f"{each.label} failed: {each.cause}" for each in failures]
    for name, region in regions.items():
        warnings += [f"{name}: scans are missing: {each}" for each in region.scan_failures]
    damaged = damaged_files(workspace)
    if damaged:
        warnings.append("damaged files were set aside")
    serving_model = next(card.id for card, serves in list_models(workspace) if serves)
    at_hand = lists_at_hand(workspace.settings)
    if at_hand.faults:
        warnings.append("some of the lists can't be read")
    postgis = None
    if workspace.settings.postgis:
        state = SeasonFiles(workspace).postgis_state()
        postgis = "not yet written."
        if state.current_at:
            postgis = f"as of {state.current_at:%Y-%m-%d %H:%M} UTC."
        if state.error:
            postgis += f" {state.error}"
            warnings.append("the database is behind")
    warnings += workspace.notices.values()
    return Status(
        **vars(replace(whole, detections_stale=stale)),
        problems=problems,
        warnings=warnings,
        disk_bytes=bytes_by_folder(workspace),
        damaged_files=damaged,
        serving_model=serving_model,
        lists=at_hand.lists.summary(),
        alerts_pending=sum(each.waiting for each in failures),
        regions=regions,
        postgis=postgis,
    )


def prometheus_text(status: Status) -> bytes:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, values: dict[str, float | datetime | None]) -> None:
        metric = Gauge(f"firesift_{name}", meaning, ["region"], registry=registry)
        for region, value in values.items():
            if value is not None:
                metric.labels(region).set(
                    value.timestamp() if isinstance(value, datetime) else value
                )

    Gauge("firesift_healthy", "Whether status found no problem.", registry=registry).set(
        not status.problems
    )
    Gauge("firesift_alerts_pending", "Alerts not yet delivered.", registry=registry).set(
        status.alerts_pending
    )
    Gauge("firesift_damaged_files", "Damaged files that were set aside.", registry=registry).set(
        len(status.damaged_files)
    )
    disk = Gauge("firesift_disk_bytes", "The size of a folder.", ["folder"], registry=registry)
    for folder, size in status.disk_bytes.items():
        disk.labels(folder).set(size)
    for name, field, meaning in (
        ("newest_detection_timestamp_seconds", "newest_detection", "The newest detection."),
        ("layer_timestamp_seconds", "layer_as_of", "When the layers were published."),
        ("detections_stale", "detections_stale", "Whether recent days are unfetched."),
        ("layers_stale", "layers_stale", "Whether the layers are overdue."),
    ):
        gauge(
            name, meaning, {region: getattr(each, field) for region, each in status.regions.items()}
        )
    failed: dict[str, float | datetime | None] = {
        n: bool(r.last_run.get("error")) for n, r in status.regions.items()
    }
    gauge("last_run_failed", "Whether the last run failed.", failed)
    return generate_latest(registry)
