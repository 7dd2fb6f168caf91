"""The workspace's one record of fires."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.context import as_table
from firesift.core.coverage import DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.fires import LINK_DAYS, MEMBER_TYPES, OVERPASS_TYPES
from firesift.core.ids import among, positions
from firesift.core.region import Region
from firesift.core.twins import twins
from firesift.features.fires.claims import merged_ids
from firesift.features.fires.figures import GROWTH_SPAN, as_of
from firesift.features.fires.overpasses import with_fronts
from firesift.features.fires.tracking import (
    Tracked,
    from_regions,
    is_burning,
    track,
    with_published_ids,
)
from firesift.fires.changes import change_of
from firesift.fires.decisions import dismissed_fires
from firesift.flows.scoring.stored import (
    around,
    scored_again,
    stored_months,
    user_classes,
    with_whole_fires,
)
from firesift.storage.damage import Notices
from firesift.storage.detections import ALL_DAYS
from firesift.storage.fires import FireStore
from firesift.storage.held_ids import has_dated_layers, published_fires, regions_members
from firesift.storage.tracked import TrackedRows
from firesift.storage.workspace import Workspace

_LINK = timedelta(days=LINK_DAYS)


class FireRecord:
    def __init__(self, workspace: Workspace, keep: bool = True) -> None:
        """Without `keep`, it starts from the stored record and changes only in memory."""
        self._workspace, self._keep = workspace, keep
        self._store = FireStore(workspace)
        self._store.catch_up()

    def update(self, scored: pd.DataFrame, region: Region, days: DayRange, now: datetime) -> None:
        """Take in a night's answers for all of a region's detections on those days, up to `now`."""
        self._catch_up()
        if self._keep:
            self._days_near(days)  # reading them shows any that are damaged
            self._rebuild_lost(now)
        self._take_over()
        is_lost = self._keep and not self._store.days() and has_dated_layers(self._workspace)
        if is_lost:  # some of these fires may have begun before these days
            scored = with_whole_fires(self._workspace, scored, days, around(region), now)
        by_user = user_classes(self._workspace, scored) if self._keep else None
        with self._changing():
            known = self._known(days)
            is_covered = _lie_in(known, region, days)
            is_later = (known["acquired_at"] > now).to_numpy()
            # A replay knows nothing of what came after it.
            is_covered = is_covered & ~is_later if self._keep else is_covered | is_later
            self._apply(self._tracked(known, scored, is_covered, is_lost), days)
            if by_user is not None:
                TrackedRows(self._workspace).add(scored, by_user, is_burning(scored))

    def add(self, scored: pd.DataFrame, are_stored: bool = False) -> None:
        """Take in answers for any detections. Others of their place and time stay as they are."""
        if len(scored):
            self._take_over()
            with self._changing():
                days = _days_of(scored)
                known = self._known(days)
                self._apply(self._tracked(known, scored, None, are_stored), days)

    def ids_if_added(self, scored: pd.DataFrame, are_stored: bool = False) -> pd.Series:
        """What `event_ids` would give after `add`. It changes nothing and draws no shapes."""
        if scored.empty:
            return pd.Series(index=scored.index, dtype="str")
        if self._store.days():
            known = self._known(_days_of(scored))
        elif len(of_regions := regions_members(self._workspace)):
            known = from_regions(of_regions).members
        else:
            known = as_table([], MEMBER_TYPES)
        tracked = self._tracked(known, scored, None, are_stored)
        unchanged = known[~among(known["event_id"], tracked.replaced)]
        ids = ["id", "event_id"]
        members = pd.concat([tracked.members[ids], unchanged[ids]], ignore_index=True)
        found = positions(scored["id"], members["id"])
        return members["event_id"].reindex(found).set_axis(scored.index)

    def rebuild(self, region: Region | None, days: DayRange) -> None:
        """Take in the stored detections of these days, in and around the region.

        Only those are scored that are new, changed or corrected since the record last took them in.
        """
        self._take_over()
        area, taken = around(region), TrackedRows(self._workspace)
        for month, rows in stored_months(self._workspace, area, days):
            by_user = user_classes(self._workspace, rows)
            self._catch_up()
            known = self._known(month)
            is_settled = taken.holds(rows, by_user, among(rows["id"], known["id"]))
            is_withdrawn = _lie_in(known, area, month) & ~among(known["id"], rows["id"])
            if is_settled.all() and not is_withdrawn.any():
                continue
            scored = scored_again(self._workspace, rows[~is_settled])
            # What a night adds in the meantime is not among these rows, and must stay.
            unsettled = pd.concat([known["id"][is_withdrawn], scored["id"]])
            with self._changing():
                known = self._known(month)
                is_covered = among(known["id"], unsettled)
                self._apply(self._tracked(known, scored, is_covered, True), month)
                if self._keep:
                    in_order = by_user[positions(scored["id"], rows["id"])]
                    taken.add(scored, in_order, is_burning(scored))

    def vanished(self, ids: Collection[str]) -> set[str]:
        """The ids that no fire has or had, since all its detections have left the record."""
        with self._changing():
            found = _current_ids(self._find(ids)).index
            if self._store.lost_days():  # they may yet be rebuilt
                return set()
        return set(ids) - set(found)

    def refresh_dismissed(self, ids: Collection[str]) -> None:
        """Bring these fires' status into line with people's decisions."""
        with self._changing():
            fires = self._find(ids)
            if fires.empty:
                return
            members = self._of(fires, "members")
            current = _current_ids(fires)
            members["dismissed"] = False
            for name, until in dismissed_fires(self._workspace).items():
                is_of_fire = members["event_id"] == current.get(name, "")
                members["dismissed"] |= is_of_fire & (members["acquired_at"] <= until)
            same = fires["id"].set_axis(fires["id"])
            self._apply(Tracked(members, fires["id"], same), _days_of(members))

    def fires(
        self,
        now: datetime,
        region: Region | None = None,
        days: DayRange | None = None,
        ids: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """Whole fires that had begun by `now`, touch the region, and burnt during the days."""
        self._catch_up()
        days = days or ALL_DAYS
        if ids is None:
            stored = self._store.table("fires", self._days_from(days.first))
        else:
            stored = self._find(ids)
        is_chosen = stored["first_seen"] <= now
        is_chosen &= _day(stored["first_seen"]) <= schema.day_number(days.last)
        is_chosen &= _day(stored["last_seen"]) >= schema.day_number(days.first)
        stored = stored[is_chosen].drop_duplicates("id", keep="last")
        growing = stored[stored["last_seen"] > now - GROWTH_SPAN]
        fires = as_of(stored, self._of(growing, "overpasses"), now)
        if region:
            touches = region.holds(fires)
            outside = fires["geometry"].to_numpy()[~touches]
            touches[~touches] = shapely.intersects(region.area, outside)
            fires = fires[touches]
        return fires.sort_values("id", ignore_index=True)

    def overpasses(self, ids: Collection[str], fronts: bool = True) -> pd.DataFrame:
        """By fire and in order of time. The `fronts` are slow to draw, and can be left null."""
        self._catch_up()
        fires = self._find(ids)
        table = self._of(fires, "overpasses")
        table["geometry"] = shapely.from_wkb(table["geometry"].to_numpy())
        if fronts:
            table = with_fronts(table, self._of(fires, "members"))
        table = table.sort_values("event_id", kind="stable", ignore_index=True)
        return as_table(table, OVERPASS_TYPES)

    def members(self, ids: Collection[str]) -> pd.DataFrame:
        self._catch_up()
        return self._of(self._find(ids), "members")

    def current_id(self, id: str) -> str | None:
        """The id that a fire has now. One that only a dated layer knows is put on record first."""
        self._catch_up()
        fires = self._find([id])
        if fires.empty:
            self._take_over()
            fires = self._find([id])
        if fires.empty and (born := _birthday(id)):
            nights = DayRange(born, born + 2 * _LINK)
            published = published_fires(self._workspace, nights)
            if len(published := published[published["id"] == id]):
                self._rebuild_whole(_days_of_fire(published), datetime.now(UTC))
                fires = self._find([id])
        return str(fires["id"].iloc[0]) if len(fires) else None

    def event_ids(self, detections: pd.DataFrame) -> pd.Series:
        """The fire of each detection, or null. A detection may since have been reprocessed."""
        if detections.empty:
            return pd.Series(index=detections.index, dtype="str")
        self._catch_up()
        members = self._known(_days_of(detections))
        found = positions(detections["id"], members["id"])
        unmatched = np.flatnonzero(~among(members["id"], detections["id"]))
        if len(unmatched):
            strays = detections[found < 0].astype({"satellite": schema.DTYPES["satellite"]})
            twin = twins(strays, members.iloc[unmatched])
            found[found < 0] = np.where(twin >= 0, unmatched[twin], -1)
        return members["event_id"].reindex(found).set_axis(detections.index)

    def _catch_up(self) -> None:
        if self._keep:
            self._store.catch_up()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if not self._keep:
            yield
            return
        with self._workspace.lock("fires"):
            self._store.catch_up()
            self._store.save()
            yield

    def _take_over(self) -> None:
        """Start an empty record from the regions' events of 0.1.0."""
        if self._store.days() or (members := regions_members(self._workspace)).empty:
            return
        with self._changing():
            if not self._store.days():
                self._apply(from_regions(members), _days_of(members))

    def _rebuild_lost(self, now: datetime) -> None:
        for day in self._store.lost_days():
            try:
                self._rebuild_whole(DayRange(day, day), now)
            except WorkspaceError as error:  # it must not cost a night its alerts
                Notices(self._workspace).add(f"The fires of {day} can't be rebuilt yet: {error}")
            else:
                self._store.mark_rebuilt(day)

    def _rebuild_whole(self, days: DayRange, now: datetime) -> None:
        for month, rows in stored_months(self._workspace, None, days, now):
            scored = scored_again(self._workspace, rows)
            self.add(with_whole_fires(self._workspace, scored, month, None, now), are_stored=True)

    def _tracked(
        self,
        known: pd.DataFrame,
        scored: pd.DataFrame,
        is_covered: np.ndarray | None,
        look_back: bool,
    ) -> Tracked:
        """With `look_back`, fires take the ids under which dated layers once showed them."""
        tracked = track(known, scored, is_covered, dismissed_fires(self._workspace))
        if not look_back or tracked.members.empty:
            return tracked
        days = _days_of(tracked.members)
        published = published_fires(self._workspace, DayRange(days.first, days.last + _LINK))
        if published.empty:
            return tracked
        on_record = _current_ids(self._find(published["id"].tolist())).index.to_series()
        return with_published_ids(tracked, published[~among(published["id"], on_record)])

    def _apply(self, tracked: Tracked, days: DayRange) -> None:
        if tracked.members.empty and tracked.replaced.empty:
            return
        fires = self._store.table("fires", self._days_near(days))
        replaced = fires[among(fires["id"], tracked.replaced)]
        change = change_of(self._workspace, tracked, replaced, self._of(replaced, "overpasses"))
        if self._keep:
            self._store.commit(change)
        else:
            self._store.apply(change)

    def _known(self, days: DayRange) -> pd.DataFrame:
        return self._store.table("members", self._days_near(days))

    def _days_near(self, days: DayRange) -> list[date]:
        """The days that hold the fires which a detection of these days could join."""
        latest = schema.day_number(days.last) + LINK_DAYS
        return [
            day
            for day in self._days_from(max(days.first, ALL_DAYS.first + _LINK) - _LINK)
            if (_day(self._store.table("fires", [day])["first_seen"]) <= latest).any()
        ]

    def _days_from(self, first: date) -> list[date]:
        return [day for day in self._store.days() if day >= first]

    def _find(self, ids: Collection[str]) -> pd.DataFrame:
        """The stored fires that have these ids, or have merged with fires that had."""
        wanted = pd.Series(list(ids), dtype="str")
        births = [born for born in map(_birthday, wanted.str[:8].unique()) if born]
        found = [self._store.table("fires", [])]
        for day in self._days_from(min(births) - _LINK) if births else []:
            fires = self._store.table("fires", [day])
            current = _current_ids(fires)
            names = current.index.to_series()
            found.append(fires[among(fires["id"], current[among(names, wanted)])])
            wanted = wanted[~among(wanted, names)]
            if wanted.empty:
                break
        return pd.concat(found, ignore_index=True)

    def _of(self, fires: pd.DataFrame, table: str) -> pd.DataFrame:
        days = map(schema.day_of, np.unique(_day(fires["last_seen"])))
        rows = self._store.table(table, days)
        return rows[among(rows["event_id"], fires["id"])].reset_index(drop=True)


def _current_ids(fires: pd.DataFrame) -> pd.Series:
    """The fires' ids, by each id that they or their parts have had."""
    merged = merged_ids(fires)
    own = fires["id"].set_axis(fires["id"])
    return pd.Series(pd.concat([own, merged["id"].set_axis(merged["old"])]))


def _birthday(id: str) -> date | None:
    try:
        born = date.fromisoformat(id[:8])
    except ValueError:
        return None
    return born if schema.EPOCH < born < ALL_DAYS.last - 2 * _LINK else None


def _day(times: pd.Series) -> np.ndarray:
    return np.asarray(times.to_numpy("datetime64[D]")).astype(np.int64)


def _days_of(rows: pd.DataFrame) -> DayRange:
    return DayRange(rows["acquired_at"].min().date(), rows["acquired_at"].max().date())


def _days_of_fire(fire: pd.DataFrame) -> DayRange:
    return DayRange(fire["first_seen"].min().date(), fire["last_seen"].max().date())


def _lie_in(rows: pd.DataFrame, region: Region | None, days: DayRange) -> np.ndarray:
    day = schema.days(rows)
    inside = (day >= schema.day_number(days.first)) & (day <= schema.day_number(days.last))
    return inside & region.holds(rows) if region else inside
