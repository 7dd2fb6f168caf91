"""The workspace's one record of fires."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import Protocol

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, END_OF_TIME, Coverage, DayRange, span_of
from firesift.core.fires import (
    FIRE_TYPES,
    LINK_DAYS,
    OVERPASS_TYPES,
    UNSEEN_HOURS,
    WATCHED_FOR,
    Status,
)
from firesift.core.ids import among, positions
from firesift.core.region import Box, Region
from firesift.core.tables import as_table
from firesift.core.watch import BLIND_AFTER
from firesift.features.fires.figures import GROWTH_SPAN, as_of
from firesift.features.fires.merged import merged_ids
from firesift.features.fires.overpasses import with_fronts
from firesift.features.fires.status import statuses
from firesift.features.fires.tracking import Tracked, is_burning, track
from firesift.features.scans.matching import confirming
from firesift.fires.changes import change_of
from firesift.fires.decisions import dismissals
from firesift.fires.scanned import Scanned
from firesift.storage.detections import DetectionStore
from firesift.storage.fire_ids import FireIds
from firesift.storage.fires import FireStore
from firesift.storage.scans import ScanStore
from firesift.storage.scored import SCORED_TYPES
from firesift.storage.stamps import stamp_of
from firesift.storage.watch_log import WatchLog
from firesift.storage.workspace import Workspace

_LINK = timedelta(days=LINK_DAYS)
# This bounds the memory that following many days takes.
_AT_A_TIME = timedelta(days=31)
_HEAT = ["acquired_at", "longitude", "latitude"]
# In degrees.
_NEAR = 0.5


class ScoredSource(Protocol):
    def stamps(self, days: DayRange) -> dict[date, str]: ...

    def with_superseded(self, days: DayRange) -> pd.DataFrame: ...


class FireRecord:
    def __init__(self, workspace: Workspace, is_draft: bool = False) -> None:
        """A draft starts from the stored record, and changes only in memory."""
        self.workspace, self._is_draft = workspace, is_draft
        # What came later is left out, as in a replay.
        self.until = END_OF_TIME
        self._store, self._ids = FireStore(workspace), FireIds(workspace)
        self.scans = ScanStore(workspace, is_draft)
        self._scanned: tuple[object, Scanned] | None = None
        self._store.catch_up()
        self._followed = self._store.followed()
        if is_draft:
            self._followed.detach()
        self._unstored_heat: list[pd.DataFrame] = []
        self._unstored_coverage: list[Coverage] = []
        # The ids that were given since this was opened.
        self.new_ids: set[str] = set()

    def follow(self, scored: ScoredSource) -> None:
        """Take in each day of the scored detections that has changed since it was last taken in."""
        while self._follow_next_days(scored):
            self._store.release()

    def _follow_next_days(self, scored: ScoredSource) -> bool:
        """Gives whether more days are left."""
        with self._changing():
            stamps = scored.stamps(DayRange(ALL_DAYS.first, self.until.date()))
            while True:
                self._forget_lost_days()
                stale = [d for d in stamps if not self._followed.is_current(str(d), stamps[d])]
                if not stale:
                    return False
                batch = [day for day in stale if day < stale[0] + _AT_A_TIME]
                days = DayRange(batch[0], batch[-1])
                known = self._known(days)
                if not self._store.lost():  # reading shows damage
                    break
            rows = scored.with_superseded(days)
            rows = rows[rows["acquired_at"] <= self.until]
            is_covered = among(known["id"], rows["id"])
            self._apply(self._tracked(known, rows[~rows["superseded"]], is_covered, days), days)
            self._followed.record({str(day): stamps[day] for day in batch})
        return len(stale) > len(batch)

    def _forget_lost_days(self) -> None:
        """Their fires are then made again from the scored detections, under the same ids."""
        if lost := self._store.lost():
            self._followed.record({str(day): "lost" for days in lost for day in days})
            self._store.forget_lost(stored_too=not self._is_draft)

    def rewind(self, now: datetime) -> None:
        """Make a draft forget what came after `now`."""
        self.until, today = now, DayRange(now.date(), now.date())
        known = self._known(today)
        nothing = as_table([], SCORED_TYPES)
        is_later = (known["acquired_at"] > now).to_numpy()
        if is_later.any():
            self._apply(self._tracked(known, nothing, is_later, span_of(known)), today)

    def release(self, before: date) -> None:
        """Free the memory of the fires that had ended by then."""
        self._store.release(before)

    def stamp(self) -> str:
        return stamp_of(self._store.stamps(), self._store.changes_held)

    def add(self, scored: pd.DataFrame, observed: Sequence[Coverage] = ()) -> None:
        """Take answers for any detections into a draft. `observed` is what their file saw."""
        self._unstored_heat.append(scored[_HEAT])
        self._unstored_coverage += observed
        if len(scored):
            days = span_of(scored)
            self._apply(self._tracked(self._known(days), scored, None, days), days)

    def ids_if_added(self, scored: pd.DataFrame) -> pd.Series:
        """What `event_ids` would give after `add`. It changes nothing and draws no shapes."""
        if scored.empty:
            return pd.Series(index=scored.index, dtype="str")
        days = span_of(scored)
        known = self._known(days)
        tracked = self._tracked(known, scored, None, days)
        unchanged = known[~among(known["event_id"], tracked.replaced)]
        ids = ["id", "event_id"]
        members = pd.concat([tracked.members[ids], unchanged[ids]], ignore_index=True)
        found = positions(scored["id"], members["id"])
        return members["event_id"].reindex(found).set_axis(scored.index)

    def vanished(self, ids: Collection[str]) -> set[str]:
        """The ids that no fire has or had, since all its detections have left the record."""
        with self._changing():
            found = _current_ids(self._find(ids)).index
            if self._store.lost():  # they may yet be rebuilt
                return set()
        return set(ids) - set(found)

    def fires(
        self,
        now: datetime,
        region: Region | None = None,
        days: DayRange | None = None,
        ids: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """Whole fires that had begun by `now`, touch the region, and burnt during the days."""
        return self.with_status(self.without_status(now, region, days, ids), now)

    def with_status(
        self, fires: pd.DataFrame, now: datetime, scored_until: datetime = END_OF_TIME
    ) -> pd.DataFrame:
        """Overpasses after `scored_until` are no evidence, since they may show the fire."""
        unseen = fires[
            (fires["status"] == Status.BURNING) & (fires["last_seen"] < now - BLIND_AFTER)
        ]
        is_scanned = self.scanned(now).seen_since(now - timedelta(hours=UNSEEN_HOURS))
        unseen = unseen[~among(unseen["id"], is_scanned)]
        if unseen.empty:
            return fires
        last = min(unseen["last_seen"].max() + WATCHED_FOR, now)
        days = DayRange(unseen["last_seen"].min().date(), last.date())
        west, south, east, north = shapely.total_bounds(unseen["geometry"].to_numpy(object))
        box = Box(west - _NEAR, south - _NEAR, east + _NEAR, north + _NEAR)
        stored = DetectionStore(self.workspace).read(days, box, columns=_HEAT)
        heat = pd.concat([stored, *self._unstored_heat], ignore_index=True)
        watches = WatchLog(self.workspace).watches(days, self._unstored_coverage)
        status = statuses(unseen, self._of(unseen, "members"), heat, watches, now, scored_until)
        fires = fires.copy()
        fires.loc[unseen.index, "status"] = status
        return fires

    def without_status(
        self,
        now: datetime,
        region: Region | None = None,
        days: DayRange | None = None,
        ids: Collection[str] | None = None,
        least_km2: float = 0,
    ) -> pd.DataFrame:
        """As `fires`, but quicker. `status` tells only which of them are dismissed."""
        self._catch_up()
        days = days or ALL_DAYS
        if ids is None:
            stored = self._store.table("fires", self._store.days_burning_in(days))
        else:
            stored = self._find(ids)
        is_chosen = (stored["first_seen"] <= now) & ~(stored["area_km2"] < least_km2)
        is_chosen &= schema.day_numbers(stored["first_seen"]) <= schema.day_number(days.last)
        is_chosen &= schema.day_numbers(stored["last_seen"]) >= schema.day_number(days.first)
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

    def figures_of_overpasses(self, fires: pd.DataFrame) -> pd.DataFrame:
        """In order of time. With no shapes, it is much quicker than `overpasses`."""
        overpasses = self._of(fires, "overpasses").drop(columns="geometry")
        return overpasses.sort_values("acquired_at", kind="stable")

    def scanned(self, now: datetime) -> Scanned:
        """The fires that geostationary scans have raised."""
        spots = self.scans.spots()
        stamp = now, self.until, self.scans.stamp(), len(spots) and self.stamp()
        if self._scanned is None or self._scanned[0] != stamp:
            since = now - timedelta(hours=UNSEEN_HOURS)
            pixels = self.scans.scans.read_days(
                DayRange(since.date(), now.date() if len(spots) else date.min)
            )
            pixels = pixels[pixels["acquired_at"] <= self.until]
            is_needed = spots["raised_at"].notna() | (spots["last_seen"] > since)
            spots = spots[is_needed & (spots["last_seen"] <= self.until)]
            polar, given = as_table([], FIRE_TYPES), spots["id"]
            if len(spots):
                days = DayRange(spots["first_seen"].min().date(), spots["last_seen"].max().date())
                polar = self.without_status(now, days=days.widened(LINK_DAYS))
                given = self._ids.read(days.widened(LINK_DAYS))["event_id"]
            self._scanned = stamp, Scanned(spots, pixels, polar, given, now)
        return self._scanned[1]

    def members(self, ids: Collection[str]) -> pd.DataFrame:
        self._catch_up()
        return self._of(self._find(ids), "members")

    def current_id(self, id: str) -> str | None:
        """The id that a fire has now, after any merges."""
        self._catch_up()
        fires = self._find([id])
        return str(fires["id"].iloc[0]) if len(fires) else None

    def event_ids(self, detections: pd.DataFrame) -> pd.Series:
        """The fire of each scored detection, or null."""
        if detections.empty:
            return pd.Series(index=detections.index, dtype="str")
        self._catch_up()
        members = self._known(span_of(detections))
        found = positions(detections["id"], members["id"])
        return members["event_id"].reindex(found).set_axis(detections.index)

    def _catch_up(self) -> None:
        if not self._is_draft:
            self._store.catch_up()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self._is_draft:
            yield
            return
        with self.workspace.lock("fires"):
            self._store.catch_up()
            self._store.save()
            self._followed.reload()
            yield

    def _tracked(
        self,
        known: pd.DataFrame,
        scored: pd.DataFrame,
        is_covered: np.ndarray | None,
        days: DayRange,
    ) -> Tracked:
        dismissed = dismissals(self.workspace)
        given, spots = self._ids.read(days), self.scans.spots()
        spots = spots[spots["part_of"].isna() & (spots["raised_at"] <= self.until)]
        if len(spots) and len(scored):  # a new fire takes the id under which scans have raised it
            spots = spots[~among(spots["id"], confirming(spots, known)["event_id"])]
            spots = spots[~among(spots["id"], self._ids.read(days.widened(LINK_DAYS))["event_id"])]
            claims = confirming(spots, scored[is_burning(scored)])
            given = pd.concat([given, claims[given.columns]], ignore_index=True)
        return track(known, scored, is_covered, dismissed, given)

    def _apply(self, tracked: Tracked, days: DayRange) -> None:
        if tracked.members.empty and tracked.replaced.empty:
            return
        fires = self._store.table("fires", self._store.days_burning_in(days.widened(LINK_DAYS)))
        replaced = fires[among(fires["id"], tracked.replaced)]
        change = change_of(self.workspace, tracked, replaced, self._of(replaced, "overpasses"))
        of_new_fires = tracked.members[~among(tracked.members["event_id"], tracked.replaced)]
        self.new_ids.update(of_new_fires["event_id"].unique())
        if self._is_draft:
            self._store.apply(change)
            return
        self._ids.add(of_new_fires.sort_values(["acquired_at", "id"]).drop_duplicates("event_id"))
        self._store.commit(change)

    def _known(self, days: DayRange) -> pd.DataFrame:
        return self._store.table("members", self._store.days_burning_in(days.widened(LINK_DAYS)))

    def _find(self, ids: Collection[str]) -> pd.DataFrame:
        """The stored fires that have these ids, or have merged with fires that had."""
        wanted = pd.Series(list(ids), dtype="str")
        births = [born for born in map(birthday, wanted.str[:8].unique()) if born]
        found = [self._store.table("fires", [])]
        days = [day for day in self._store.days() if births and day >= min(births) - _LINK]
        # Most fires end within days of their birth. Later days are read only while one is missing.
        count = bisect_right(days, max(births, default=date.min))
        while days and len(wanted):
            fires, days = self._store.table("fires", days[:count]), days[count:]
            current = _current_ids(fires)
            position = positions(wanted, current.index.to_series())
            found.append(fires[among(fires["id"], current.iloc[position[position >= 0]])])
            wanted, count = wanted[position < 0], 1
        # While another process moves a fire to a later day, both days may have it.
        return pd.concat(found).drop_duplicates("id", ignore_index=True)

    def _of(self, fires: pd.DataFrame, table: str) -> pd.DataFrame:
        days = map(schema.day_of, np.unique(schema.day_numbers(fires["last_seen"])))
        rows = self._store.table(table, days)
        return rows[among(rows["event_id"], fires["id"])].reset_index(drop=True)


def _current_ids(fires: pd.DataFrame) -> pd.Series:
    """The fires' ids, by each id that they or their parts have had."""
    merged = merged_ids(fires)
    own = fires["id"].set_axis(fires["id"])
    return pd.Series(pd.concat([own, merged["id"].set_axis(merged["old"])]))


def birthday(id: str) -> date | None:
    try:
        born = date.fromisoformat(id[:8])
    except ValueError:
        return None
    return born if schema.EPOCH < born < ALL_DAYS.last - 2 * _LINK else None
