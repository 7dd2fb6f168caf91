"""Bring the season's GeoPackage up to date with the scored detections, fires and sites.

Only a source whose stamp differs is read, and only a row that differs is written.
"""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import END_OF_TIME, DayRange, runs_of
from firesift.core.fires import LINK_DAYS, WATCHED_FOR
from firesift.core.ids import among
from firesift.core.tables import as_table
from firesift.features.fires.figures import as_of
from firesift.features.fires.overpasses import with_fronts
from firesift.features.sites import SITE_TYPES
from firesift.fires.facts.listed import fact_columns, facts_stamp, lasting_facts, with_facts
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.fires.sites import site_ids
from firesift.outputs.gis.styles import styled_tables
from firesift.outputs.gis.tables import (
    DETECTIONS,
    FRONTS,
    PERIMETERS,
    SITES,
    fires_table,
)
from firesift.storage.files import DamagedError
from firesift.storage.fires import FireStore
from firesift.storage.publication import RegionState
from firesift.storage.scars import ScarStore
from firesift.storage.season import SeasonUpdate, opened
from firesift.storage.season_files import SeasonFiles
from firesift.storage.workspace import Workspace

_LONGEST_OVERPASS = timedelta(hours=1)
_PARTS_OF_A_DAY = "fires", "overpasses", "members"
_GONE = "gone"
_DAYS_AT_A_TIME = 31
# Fires that ended longer ago keep the facts that they had, unless a scar comes.
_FACTS_FOLLOWED_FOR = timedelta(days=10)
# A fire is drawn for as long as new heat would still join it, and so for as long as it burns.
_DRAWN_FOR = timedelta(days=LINK_DAYS)


def update_season(workspace: Workspace, now: datetime, keep_statuses: bool = False) -> None:
    """In one transaction. The caller holds the lock `season`.

    With `keep_statuses`, they are worked out again only if a day has changed.
    """
    files = SeasonFiles(workspace)
    styles = styled_tables()
    files.prepare(styles)
    damage = _update_unless_damaged(workspace, files, now, keep_statuses)
    if damage and files.has_upload():
        files.restore_upload(styles)
        damage = _update_unless_damaged(workspace, files, now)
    if damage:
        files.replace_damaged(damage, styles)
        _update(workspace, files, now)
    files.upload_if_due()


def _update_unless_damaged(
    workspace: Workspace, files: SeasonFiles, now: datetime, keep_statuses: bool = False
) -> DamagedError | None:
    try:
        _update(workspace, files, now, keep_statuses)
    except DamagedError as error:
        if error.path != files.geopackage:
            raise
        return error
    return None


def _update(
    workspace: Workspace, files: SeasonFiles, now: datetime, keep_statuses: bool = False
) -> None:
    with opened(files.geopackage, writing=True) as database:
        files.bring_up_to_date(database, styled_tables())
        season = SeasonUpdate(database)
        stamps = season.stamps()
        new_days = _take_detections(workspace, season, stamps)
        fire_days = _take_fires(workspace, season, stamps, new_days, now)
        if new_days or fire_days or not keep_statuses:
            _take_statuses(workspace, season, [*new_days, *fire_days], now)
        _take_sites(workspace, season, stamps)


def _take_detections(
    workspace: Workspace, season: SeasonUpdate, stamps: dict[str, str]
) -> list[int]:
    """Gives the numbers of the days that were taken in."""
    scored, record, taken = ScoredDetections(workspace), FireRecord(workspace), []
    for day, stamp in scored.stamps().items():
        if stamps.get(f"scored/{day}") == stamp:
            continue
        rows = scored.with_superseded(DayRange(day, day))
        known = season.digests_on(DETECTIONS, "acquired_at", day)
        season.delete(DETECTIONS, known.keys() & set(rows["id"][rows["superseded"]]))
        rows = rows[~rows["superseded"]]
        rows = rows.assign(event_id=record.event_ids(rows), site_id=site_ids(workspace, rows))
        season.upsert(DETECTIONS, _changed(rows[list(DETECTIONS.own_columns)], known))
        season.keep_stamps({f"scored/{day}": stamp})
        taken.append(schema.day_number(day))
        record.release(before=day - timedelta(LINK_DAYS))
    return taken


def _take_sites(workspace: Workspace, season: SeasonUpdate, stamps: dict[str, str]) -> None:
    for state in RegionState.all(workspace):
        name, stamp = f"sites/{state.name}", state.table_stamp("sites")
        if stamps.get(name) != stamp and (sites := state.table("sites")) is not None:
            known = season.digests_of(SITES, "id", sites["id"])
            season.upsert(SITES, _changed(as_table(sites, SITE_TYPES), known))
            season.keep_stamps({name: stamp})


def _take_fires(
    workspace: Workspace,
    season: SeasonUpdate,
    stamps: dict[str, str],
    new_days: list[int],
    now: datetime,
) -> list[int]:
    """Gives the numbers of the days that were taken in."""
    store, table = FireStore(workspace), fires_table()
    store.catch_up()
    facts, recent = facts_stamp(workspace, now, lasting_facts()), (now - _FACTS_FOLLOWED_FOR).date()
    current = {name: _GONE for name in stamps if name.startswith("fires/")}
    scars = ScarStore(workspace).stamps()
    for day, of_fires in store.stamps().items():
        name, stamp = f"fires/{day}", f"{scars.get(day)} {of_fires}"
        is_settled = day < recent and stamps.get(name, "").startswith(stamp)
        current[name] = stamps[name] if is_settled else f"{stamp} {facts}"
    changed = {name: stamp for name, stamp in current.items() if stamps.get(name) != stamp}

    before, after = set[str](), set[str]()
    for name in sorted(changed):
        day = date.fromisoformat(name.removeprefix("fires/"))
        store.release()
        fires, overpasses, members = (store.table(each, [day]) for each in _PARTS_OF_A_DAY)
        if store.lost():  # the next night rebuilds them, and until then the season keeps its own
            return []
        known = season.digests_on(table, "last_seen", day)
        before.update(known)
        after.update(fires["id"].tolist())
        fires = fires.assign(valid_until=fires["last_seen"] + _DRAWN_FOR)
        # With the facts' stamp in its digest, a fire's facts are looked up only if either changed.
        fires = _changed(fires.assign(facts=facts), known)
        if len(fires):
            season.upsert(table, _described(workspace, fires, overpasses, now))
            _write_overpasses(season, fires, overpasses, members)
            members = members[among(members["event_id"], fires["id"])]
            season.set_event_ids(members[~np.isin(schema.days(members), new_days)])
    gone = before - after
    season.delete(table, gone)
    for each in (PERIMETERS, FRONTS):
        season.delete(each, season.digests_of(each, "event_id", gone))
    season.keep_stamps(changed)
    return [schema.day_number(date.fromisoformat(name.removeprefix("fires/"))) for name in changed]


def _take_statuses(
    workspace: Workspace, season: SeasonUpdate, new_days: list[int], now: datetime
) -> None:
    """A status changes with the time, and with the detections of the days after the fire."""
    record = FireRecord(workspace)
    last_days = {now.date(), *map(schema.day_of, new_days), *season.days_of_burning_fires()}
    days = {day for last in last_days for day in DayRange(last - WATCHED_FOR, last)}
    for span in runs_of(days, _DAYS_AT_A_TIME):
        fires = record.without_status(END_OF_TIME, days=span)
        fires = fires[fires["last_seen"].dt.date <= span.last]
        season.set_statuses(record.with_status(fires, now), span)
        record.release(before=span.last)


def _described(
    workspace: Workspace, stored: pd.DataFrame, overpasses: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    fires = with_facts(FireRecord(workspace), as_of(stored, overpasses, now), now, lasting_facts())
    return stored.join(fires[[*fact_columns(lasting_facts()), "status"]])


def _write_overpasses(
    season: SeasonUpdate, fires: pd.DataFrame, overpasses: pd.DataFrame, members: pd.DataFrame
) -> None:
    overpasses = overpasses[among(overpasses["event_id"], fires["id"])].drop_duplicates("id")
    ids, wanted = set(overpasses["id"].tolist()), fires["id"].tolist()

    known = season.digests_of(PERIMETERS, "event_id", wanted)
    until = overpasses.groupby("event_id")["acquired_at"].shift(-1)
    until = until.fillna(overpasses["event_id"].map(fires.set_index("id")["valid_until"]))
    season.delete(PERIMETERS, known.keys() - ids)
    season.upsert(PERIMETERS, _changed(overpasses.assign(valid_until=until), known))

    known = season.digests_of(FRONTS, "event_id", wanted)
    season.delete(FRONTS, known.keys() - ids)
    fronts = _changed(overpasses.drop(columns=["geometry", "area_km2", "pixels"]), known)
    if len(fronts):
        earliest = fronts.groupby("event_id")["acquired_at"].min() - _LONGEST_OVERPASS
        since = earliest.reindex(members["event_id"]).set_axis(members.index)
        fronts = with_fronts(fronts, members[members["acquired_at"] >= since])
        shapes = np.where(fronts["front"].isna(), np.array(None), fronts["front"].to_numpy())
        season.upsert(FRONTS, fronts.assign(geometry=shapely.to_wkb(shapes)))


def _changed(rows: pd.DataFrame, known: dict[str, int]) -> pd.DataFrame:
    """The rows that are not among the `known` digests, each with its own. An id is part of it."""
    digests = pd.util.hash_pandas_object(rows, index=False).to_numpy().view(np.int64)
    is_known = pd.Index(digests).isin(np.fromiter(known.values(), np.int64, len(known)))
    return rows.assign(digest=digests)[~is_known]
