"""Gather the fires that targets may have to hear of, as they are now."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import shapely

from firesift.alerts.news import Fire
from firesift.alerts.sites import unusual_sites
from firesift.core import schema
from firesift.core.alerts import severity_rank
from firesift.core.coverage import DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.fires import FIRE_TYPES, WATCHED_FOR, Status
from firesift.core.ids import among
from firesift.core.region import Region
from firesift.features.fires.merged import merged_ids
from firesift.features.fires.threat import NEAR_TOWN_KM, WEAKEST_THREAT, scan_severity
from firesift.fires.assets import areas_of_assets_near
from firesift.fires.decisions import dismissals
from firesift.fires.facts.conditions import outlooks
from firesift.fires.facts.listed import with_facts
from firesift.fires.facts.places import areas_touched, place_names
from firesift.fires.facts.threat import Threats
from firesift.fires.record import FireRecord, birthday
from firesift.fires.wording import one_line
from firesift.storage.corrections import Decision
from firesift.storage.notes import NEWS_FOR
from firesift.storage.received import FireState, Ledger

_log = logging.getLogger(__name__)
# A warning or a critical fire is told even this late.
_FOLLOWED_NEWS_FOR = timedelta(days=7)
# After this, a fire's status no longer changes.
PAST_AFTER = WATCHED_FOR + timedelta(days=1)
# The centre of a fire that touches a region can lie outside it.
_BEYOND_DEGREES = 0.2
# Meteosat's take half an hour to appear.
_SCAN_IS_CURRENT_FOR = timedelta(hours=1)
_NOTE_LENGTH = 500
_VANISHED = "It is now taken for a plant or other heat, or FIRMS has withdrawn its detections."


@dataclass(frozen=True)
class RegionView:
    """What a run knows of one region."""

    region: Region
    record: FireRecord
    now: datetime
    # Later detections may be stored, but have not been scored and tracked.
    scored_until: datetime
    # The recent detections that have a `site_id` and are in no fire.
    at_sites: pd.DataFrame = field(default_factory=pd.DataFrame)
    awaits_data: bool = False
    # If given, only these fires are looked at.
    ids: Sequence[str] | None = None


def current_fires(view: RegionView, ledgers: Sequence[Ledger]) -> list[Fire]:
    """The region's fires, less the small ones of which every ledger has the latest."""
    record, now, settings = view.record, view.now, view.record.workspace.settings
    days = DayRange((now - PAST_AFTER).date(), now.date())
    fires = record.without_status(now, view.region, None if view.ids else days, view.ids)
    scanned = record.scanned(now)
    provisional = scanned.provisional(view.region, None, view.ids)
    fires = pd.concat([fires, provisional], ignore_index=True)
    # To whoever heard of a provisional fire, it is one that has merged into this.
    if scanned.other_ids:
        others = fires["id"].map(scanned.other_ids).astype("str")
        fires["merged"] = (fires["merged"] + "," + others).fillna(fires["merged"]).fillna(others)
    missing = {} if view.ids else _told_but_missing(view, fires, ledgers)
    if missing:
        older = record.without_status(now, view.region, ids=missing)
        fires = pd.concat([fires, older], ignore_index=True).drop_duplicates("id")
    latest = scanned.by_fire.reindex(fires["id"]).set_axis(fires.index)
    is_scanned = latest["scanned_at"] > fires["last_seen"]
    is_scanned &= latest["scanned_at"] > now - _SCAN_IS_CURRENT_FOR
    fires["scan_frp"] = latest["scan_frp"].where(is_scanned).fillna(0)
    is_open = _are_open(fires, ledgers) | is_scanned
    age = (now - fires["last_seen"]).mask(is_scanned, timedelta(0))
    # Most of a busy region's fires are weak, and told or long out. Their towns are not looked up.
    is_weak = fires["peak_frp"] < WEAKEST_THREAT * settings.threat_megawatts
    is_weak &= fires["area_km2"] < min(settings.alert_area_km2, settings.alert_growth_km2)
    is_weak &= fires["peak_frp"] < settings.alert_megawatts
    is_old = (age > _FOLLOWED_NEWS_FOR) | (is_weak & (age > NEWS_FOR))
    fires = fires.assign(is_open=is_open)[is_open | ~is_old]
    threats = Threats(record, fires)
    fires = fires.assign(severity=threats.severity, is_large=threats.is_large)
    is_minor, age = fires["severity"] == "info", age[fires.index]
    fires["is_recent"] = (age <= NEWS_FOR) | (~is_minor & (age <= _FOLLOWED_NEWS_FOR))
    may_be_news = fires["is_recent"] & ~(is_minor & _are_told(fires, ledgers))
    fires = fires[fires["is_open"] | may_be_news].drop(columns="is_open")
    fires = record.with_status(fires, now, view.scored_until)
    return [*_as_fires(view, fires, threats.assets), *_vanished(view, missing), *_sites(view)]


def add_facts(views: Sequence[RegionView], fires: Sequence[Fire]) -> None:
    """Only fires with news are looked up, since the list of towns is slow to load."""
    if not fires:
        return
    record, plain = views[0].record, pd.DataFrame([fire.row for fire in fires])
    plain["first_seen"] = plain["first_seen"].fillna(plain["last_seen"])
    facts = with_facts(record, plain, views[0].now).drop(columns=plain.columns)
    middles = shapely.get_coordinates([view.region.area.point_on_surface() for view in views])
    at_home = place_names(
        record.workspace, pd.DataFrame(middles, columns=["longitude", "latitude"])
    )
    abroad = facts["country"].mask(facts["country"].isin(at_home["country"]))
    for fire, more in zip(fires, facts.assign(abroad=abroad).to_dict("records"), strict=True):
        fire.row.update(more)


def _are_open(fires: pd.DataFrame, ledgers: Sequence[Ledger]) -> np.ndarray:
    """Which fires some target has had more of than that they were seen, or must see withdrawn."""
    told = pd.concat([ledger.fires for ledger in ledgers], ignore_index=True)
    merged = merged_ids(fires)

    def have_an_id_among(ids: pd.Series) -> np.ndarray:
        return among(fires["id"], pd.concat([ids, merged["id"][among(merged["old"], ids)]]))

    has_more = (told["severity"] != "info") | (told["status"] != Status.BURNING)
    has_more |= told["is_provisional"]
    is_dismissed = (fires["status"] == Status.DISMISSED).to_numpy()
    is_open = have_an_id_among(told["id"][has_more | told["is_unconfirmed"]])
    return np.asarray(is_open | (is_dismissed & have_an_id_among(told["id"])))


def _are_told(fires: pd.DataFrame, ledgers: Sequence[Ledger]) -> np.ndarray:
    """Which fires every target has had since they were last seen."""
    are_told = np.ones(len(fires), bool)
    for told in (ledger.fires.set_index("id") for ledger in ledgers):
        are_told &= (told["last_seen"].reindex(fires["id"]).array >= fires["last_seen"]).to_numpy()
    return are_told


def _told_but_missing(
    view: RegionView, fires: pd.DataFrame, ledgers: Sequence[Ledger]
) -> dict[str, FireState]:
    """Fires of the region that a target may know by name, and that are not among these."""
    present = pd.concat([fires["id"], merged_ids(fires)["old"]])
    missing: dict[str, FireState] = {}
    for ledger in ledgers:
        told = ledger.fires[ledger.fires["is_named"] | ledger.fires["is_unconfirmed"]]
        told = told[~among(told["id"], present) & ~told["is_provisional"]]
        missing |= ledger.of(told["id"][_lie_in(view.region, told)])
    return {name: state for name, state in missing.items() if birthday(name)}


def _by_id(pairs: pd.DataFrame) -> dict[str, frozenset[str]]:
    areas = defaultdict(set)
    for name, area in zip(pairs["event_id"], pairs["area"], strict=True):
        areas[name].add(area)
    return {name: frozenset(each) for name, each in areas.items()}


def _rows_by_id(near: pd.DataFrame) -> dict[str, list[Mapping[Any, Any]]]:
    rows: dict[str, list[Mapping[Any, Any]]] = defaultdict(list)
    for row in near.to_dict("records"):
        rows[row["event_id"]].append(row)
    return rows


def _as_fires(view: RegionView, fires: pd.DataFrame, near: pd.DataFrame) -> list[Fire]:
    if fires.empty:
        return []
    workspace, near = view.record.workspace, near[among(near["event_id"], fires["id"])]
    areas = _by_id(areas_touched(workspace, fires))
    asset_areas = _by_id(areas_of_assets_near(workspace, fires, near))
    assets = _rows_by_id(near.sort_values(["km", "asset"]))
    towns = _rows_by_id(Threats(view.record, fires).towns)
    winds = outlooks(view.record, fires, view.now)
    # A shift of the wind is no news over embers.
    least_to_turn = WEAKEST_THREAT * workspace.settings.threat_megawatts
    decisions, found = dismissals(workspace), []
    for row in fires.to_dict("records"):
        name, merged = (
            row["id"],
            sorted(set(row["merged"].split(","))) if pd.notna(row["merged"]) else [],
        )
        severity, outlook, is_recent = row.pop("severity"), winds.get(name), row.pop("is_recent")
        is_provisional, scan_frp = pd.isna(row["area_km2"]), row.pop("scan_frp")
        if scan_frp:
            km = min((each["km"] for each in (*towns[name], *assets[name])), default=np.inf)
            by_scan = scan_severity(scan_frp, km, workspace.settings.threat_megawatts)
            severity = max(severity, by_scan, key=severity_rank)
        turning_to = outlook.downwind_then if outlook and row["frp"] >= least_to_turn else []
        state = FireState(
            at=view.now,
            **{key: row[key] for key in ("last_seen", "peak_frp", "frp", "detections")},
            area_km2=0 if is_provisional else row["area_km2"],
            is_provisional=is_provisional,
            scan_frp=scan_frp,
            status=Status(row["status"]),
            severity=severity,
            is_large=row.pop("is_large"),
            is_field_burn=row["agricultural"] and severity != "critical",
            assets={each["asset"]: each["km"] for each in assets[name]},
            towns={each["town"]: each["km"] for each in towns[name]},
            turning_to=frozenset(each.name for each in turning_to if each.km <= NEAR_TOWN_KM),
            areas=areas.get(name, frozenset()),
            asset_areas=asset_areas.get(name, frozenset()),
            longitude=row["longitude"],
            latitude=row["latitude"],
        )
        decided = [decisions[each] for each in (name, *merged) if each in decisions]
        found.append(
            Fire(
                name,
                state,
                row,
                merged,
                assets[name],
                towns[name],
                outlook,
                view.region.name,
                is_recent=is_recent,
                is_past=view.now - row["last_seen"] > PAST_AFTER,
                withdrawal=_in_words(decided[0]) if decided else None,
                awaits_data=view.awaits_data,
            )
        )
    return found


def _in_words(decision: Decision) -> str:
    words = f"{one_line(decision.by)} marked it as {decision.new_class.replace('_', ' ')}."
    return f"{words} Note: {one_line(decision.note, _NOTE_LENGTH)}" if decision.note else words


def _bare_row(name: str, state: FireState) -> dict[str, Any]:
    figures = ("last_seen", "status", "area_km2", "peak_frp", "frp", "longitude", "latitude")
    point = shapely.Point(state.longitude, state.latitude)
    row = dict.fromkeys(FIRE_TYPES) | {"id": name, "active": False, "geometry": point}
    return row | {key: getattr(state, key) for key in figures}


def _vanished(view: RegionView, missing: Mapping[str, FireState]) -> list[Fire]:
    """All that is left of such a fire is what was last told of it."""
    try:
        ids = view.record.vanished(missing) if missing else set()
    except WorkspaceError as error:  # it must not cost a night its alerts
        _log.warning("The next run looks for fires that have left the record: %s", error)
        return []
    fires = []
    for name in sorted(ids):
        state = replace(missing[name], at=view.now, status=Status.DISMISSED)
        state = replace(state, is_named=True, is_unconfirmed=False)
        is_past = view.now - state.last_seen > PAST_AFTER
        fires.append(
            Fire(name, state, _bare_row(name, state), is_past=is_past, withdrawal=_VANISHED)
        )
    return fires


def _sites(view: RegionView) -> list[Fire]:
    workspace = view.record.workspace
    fierce = workspace.settings.alert_megawatts
    sites = unusual_sites(view.at_sites, view.now - NEWS_FOR, fierce)
    areas, found = _by_id(areas_touched(workspace, sites)) if len(sites) else {}, []
    for site in sites.to_dict("records"):
        state = FireState(
            at=view.now,
            last_seen=site["last_seen"],
            area_km2=0,
            peak_frp=site["frp"],
            frp=site["frp"],
            severity="warning" if site["frp"] >= fierce else "info",
            areas=areas.get(site["id"], frozenset()),
            longitude=site["longitude"],
            latitude=site["latitude"],
        )
        row = _bare_row(site["id"], state) | {"usual_frp": site["usual_frp"]}
        found.append(Fire(site["id"], state, row, is_site=True))
    return found


def forget_past(view: RegionView, ledger: Ledger, live: Sequence[Fire]) -> None:
    """Drop the region's fires that are long over. A clock that runs fast drops nothing."""
    told = ledger.fires
    is_old = told["last_seen"] < min(told["last_seen"].max(), view.now) - PAST_AFTER
    if is_old.any() and not view.ids:
        ids = pd.Series([name for fire in live for name in (fire.id, *fire.merged)], dtype="str")
        old = told[is_old & ~among(told["id"], ids)]
        ledger.update({}, gone=list(old["id"][_lie_in(view.region, old)]))


def _lie_in(region: Region, told: pd.DataFrame) -> np.ndarray:
    points = shapely.points(*schema.coordinates(told))
    return np.asarray(shapely.dwithin(region.area, points, _BEYOND_DEGREES))
