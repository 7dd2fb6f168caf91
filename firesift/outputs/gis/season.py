"""Bring the season's GeoPackage up to date with the record of fires and the published layers.

The file remembers the size and time of each source. Only a source that differs is read, and only a
row that differs is written.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.fires import ACTIVE_HOURS, BURNING, DISMISSED
from firesift.core.ids import among
from firesift.core.season import DETECTIONS, FIRES, FRONTS, PERIMETERS, SITES, SeasonTable
from firesift.core.twins import twins
from firesift.features.fires.overpasses import with_fronts
from firesift.fires.facts.places import with_places
from firesift.fires.record import FireRecord
from firesift.fires.user_labels import UserFiles
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from firesift.outputs.gis.styles import STYLES
from firesift.storage.corrections import DecisionLog
from firesift.storage.damage import Notices
from firesift.storage.files import DamagedError
from firesift.storage.fires import FireStore
from firesift.storage.inventory import stamp_of
from firesift.storage.season import SeasonUpdate, opened
from firesift.storage.season_files import SeasonFiles, feature_lines, parse_points, written_at
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_LONGEST_OVERPASS = timedelta(hours=1)
_ANSWER = ["class", "p_fire", "review", "reason", "model", "inputs"]
_GONE = "gone"


def update_season(workspace: Workspace, now: datetime) -> None:
    """In one transaction. The caller holds the lock `season`."""
    files = SeasonFiles(workspace)
    files.prepare(STYLES)
    damage = _update_unless_damaged(workspace, files, now)
    if damage and files.has_upload():  # it holds days whose layers may be gone
        files.restore_upload(STYLES)
        damage = _update_unless_damaged(workspace, files, now)
    if damage:
        files.replace_damaged(damage, STYLES)
        _update(workspace, files, now)
    files.upload_if_due()


def _update_unless_damaged(
    workspace: Workspace, files: SeasonFiles, now: datetime
) -> DamagedError | None:
    try:
        _update(workspace, files, now)
    except DamagedError as error:
        if error.path != files.geopackage:
            raise
        return error
    return None


def _update(workspace: Workspace, files: SeasonFiles, now: datetime) -> None:
    with opened(files.geopackage, writing=True) as database:
        season = SeasonUpdate(database)
        stamps = season.stamps()
        _take_fires(workspace, season, stamps)
        season.end_fires(now - timedelta(hours=ACTIVE_HOURS))
        layers = files.dated_layers()
        for day, paths in sorted(layers.items()):
            _take_points(workspace, season, stamps, DETECTIONS, paths, day)
        _take_points(workspace, season, stamps, SITES, files.site_layers())
        _take_decisions(workspace, season, stamps, layers, now)
        _follow_merges(workspace, season)


def _take_fires(workspace: Workspace, season: SeasonUpdate, stamps: dict[str, str]) -> None:
    store = FireStore(workspace)
    if store.lost_days():  # the next night rebuilds them, and until then the season keeps its own
        return
    current = {name: _GONE for name in stamps if name.startswith("fires/")}
    current |= {f"fires/{day}": stamp for day, stamp in store.stamps().items()}
    changed = {name: stamp for name, stamp in current.items() if stamps.get(name) != stamp}
    days = sorted(date.fromisoformat(name.removeprefix("fires/")) for name in changed)
    before, after = set[str](), set[str]()
    for day in days:
        store = FireStore(workspace)  # it holds what it reads, and a season is too much
        fires = store.table("fires", [day])
        if store.lost_days():
            return
        known = season.digests_on(FIRES, "last_seen", day)
        before.update(known)
        after.update(fires["id"].tolist())
        fires = _changed(fires, known)
        if len(fires):
            overpasses, members = (store.table(name, [day]) for name in ("overpasses", "members"))
            _write_fires(workspace, season, fires)
            _write_overpasses(season, fires["id"], overpasses, members)
    gone = before - after
    season.delete(FIRES, gone)
    for table in (PERIMETERS, FRONTS):
        season.delete(table, season.digests_of(table, "event_id", gone))
    season.keep_stamps(changed)


def _write_fires(workspace: Workspace, season: SeasonUpdate, fires: pd.DataFrame) -> None:
    contents = fires["geometry"]
    fires = with_places(workspace, fires.assign(geometry=shapely.from_wkb(contents.to_numpy())))
    status = np.where(fires["dismissed"], DISMISSED, BURNING)  # until `end_fires`
    season.upsert(FIRES, fires.assign(status=status, geometry=contents))


def _write_overpasses(
    season: SeasonUpdate, fire_ids: pd.Series, overpasses: pd.DataFrame, members: pd.DataFrame
) -> None:
    overpasses = overpasses[among(overpasses["event_id"], fire_ids)].drop_duplicates("id")
    ids, wanted = set(overpasses["id"].tolist()), fire_ids.tolist()

    known = season.digests_of(PERIMETERS, "event_id", wanted)
    until = overpasses.groupby("event_id")["acquired_at"].shift(-1)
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


def _take_points(
    workspace: Workspace,
    season: SeasonUpdate,
    stamps: dict[str, str],
    table: SeasonTable,
    paths: list[Path],
    day: date | None = None,
) -> None:
    """Take in the regions' layers of one kind. A day's rows that none of them holds are deleted."""
    current = {f"layers/{path.parent.name}/{path.name}": stamp_of(path) for path in paths}
    if current.items() <= stamps.items():
        return
    lines: dict[str, bytes] = {}
    # The rows of a region whose folder was removed are in no layer, and must stay.
    taken_before = {name for name in stamps if name.endswith(f"/{paths[0].name}")}
    is_whole = taken_before <= current.keys()
    for path in sorted(paths, key=written_at):
        try:
            lines |= feature_lines(path)
        except DamagedError as error:
            Notices(workspace).add(f"The season can't take in {path}: {error.cause}.")
            is_whole = False
    if day is None:
        known = season.digests_of(table, "id", lines)
    else:
        known = season.digests_on(table, table.start, day)
    digests = pd.util.hash_array(np.array(list(lines.values()), object), categorize=False)
    digests = digests.view(np.int64)
    is_new = ~_is_among(digests, known)
    if is_new.any():
        try:
            rows = parse_points(list(compress(lines.values(), is_new)), table, paths[0])
        except DamagedError as error:
            Notices(workspace).add(f"The season can't take in {paths[0].name}: {error.cause}.")
            is_whole = False
        else:
            season.upsert(table, rows.assign(digest=digests[is_new]))
    if is_whole:
        season.delete(table, known.keys() - lines.keys())
    season.keep_stamps(current)


def _take_decisions(
    workspace: Workspace,
    season: SeasonUpdate,
    stamps: dict[str, str],
    layers: dict[date, list[Path]],
    now: datetime,
) -> None:
    """Score again the detections that were corrected after their day's layer was last written."""
    decisions = {each.number: each for each in DecisionLog(workspace).read()}
    new = [each for each in decisions.values() if f"decisions/{each.number}" not in stamps]
    if not new:
        return
    published = {day: max(map(written_at, paths)) for day, paths in layers.items()}
    late = []
    for decision in new:
        undone = [decisions[number] for number in decision.undoes if number in decisions]
        decided_by = decision.decided_at + timedelta(seconds=1)  # it is rounded down
        for detection in (each for one in (decision, *undone) for each in one.detections):
            if published.get(detection.acquired_at.date(), decision.decided_at) < decided_by:
                late.append(detection.model_dump())
    if late:
        named = pd.DataFrame(late).drop_duplicates("id")
        named = named.astype({name: schema.DTYPES[name] for name in named.columns})
        for answers in _answers(workspace, named, now):
            season.amend_detections(answers)
    season.keep_stamps({f"decisions/{each.number}": "taken" for each in new})


def _answers(workspace: Workspace, named: pd.DataFrame, now: datetime) -> Iterable[pd.DataFrame]:
    """Today's answers for these detections, which FIRMS may have reprocessed since."""
    model, user_files = load_model(workspace), UserFiles.for_night(workspace)
    for day in named["acquired_at"].dt.date.unique():
        stored = Selection(workspace, None, DayRange(day, day), now).read()
        if stored.empty:
            continue
        wanted = named[named["acquired_at"].dt.date == day]
        found = pd.Index(stored["id"]).get_indexer(pd.Index(wanted["id"]))
        found = np.where(found >= 0, found, twins(wanted, stored))
        pairs = pd.DataFrame({"named": wanted["id"].array[found >= 0]})
        pairs["id"] = stored["id"].array[found[found >= 0]]
        if len(pairs):
            rows = stored[among(stored["id"], pairs["id"])]
            scored = score(workspace, rows, model, user_files=user_files).merge(pairs, on="id")
            yield scored.assign(id=scored["named"])[["id", *_ANSWER]]


def _follow_merges(workspace: Workspace, season: SeasonUpdate) -> None:
    """Give the current id to detections whose layer is older than their fire's merge."""
    orphans = season.orphans()
    if len(orphans):
        orphans["acquired_at"] = pd.to_datetime(orphans["acquired_at"], utc=True)
        orphans = orphans.astype({name: schema.DTYPES[name] for name in orphans.columns})
        event_ids = FireRecord(workspace, keep=False).event_ids(orphans)
        season.amend_detections(orphans[["id"]].assign(event_id=event_ids))


def _changed(rows: pd.DataFrame, known: dict[str, int]) -> pd.DataFrame:
    """The rows that are not among the `known` digests, each with its own. An id is part of it."""
    digests = pd.util.hash_pandas_object(rows, index=False).to_numpy().view(np.int64)
    return rows.assign(digest=digests)[~_is_among(digests, known)]


def _is_among(digests: np.ndarray, known: dict[str, int]) -> np.ndarray:
    return np.asarray(pd.Index(digests).isin(np.fromiter(known.values(), np.int64, len(known))))
