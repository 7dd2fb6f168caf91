"""The workspace's one record of fires."""

from collections.abc import Collection
from datetime import UTC, datetime

import pandas as pd

from firesift.core import schema
from firesift.core.context import as_table
from firesift.core.coverage import DayRange
from firesift.core.fires import BURNING, FIRE_TYPES, NO_LONGER_SEEN, OVERPASS_TYPES
from firesift.core.region import Region
from firesift.features.events import describe_events
from firesift.flows.detections.tracking import track
from firesift.storage.files import replacing
from firesift.storage.workspace import Workspace


class FireRecord:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.root / "fires" / "members.parquet"

    def _members(self) -> pd.DataFrame:
        if self._path.exists():
            return pd.read_parquet(self._path)
        nothing = schema.no_detections().assign(**{"class": "", "usual": False})
        return track(None, nothing, None, datetime.now(UTC)).members

    def update(self, scored: pd.DataFrame, region: Region | None, days: DayRange, now: datetime) -> None:
        with self._workspace.lock("fires"):
            start = pd.Timestamp(days.first, tz=UTC)
            members = track(self._members(), scored, start, now).members
            with replacing(self._path) as file:
                members.to_parquet(file)

    def fires(
        self,
        now: datetime,
        region: Region | None = None,
        days: DayRange | None = None,
        ids: Collection[str] | None = None,
    ) -> pd.DataFrame:
        fires = describe_events(self._members(), pd.Timestamp(now))[0]
        if ids is not None:
            fires = fires[fires["id"].isin(list(ids))]
        status = fires["active"].map({True: BURNING, False: NO_LONGER_SEEN})
        more = {"frp": fires["peak_frp"], "p_fire": 1.0, "review": False, "agricultural": False}
        return as_table(fires.assign(status=status, **more), FIRE_TYPES)

    def overpasses(self, ids: Collection[str]) -> pd.DataFrame:
        return as_table([], OVERPASS_TYPES)

    def members(self, ids: Collection[str]) -> pd.DataFrame:
        members = self._members().rename(columns={"event": "event_id"})
        return members[members["event_id"].isin(list(ids))]

    def current_id(self, id: str) -> str | None:
        members = self._members()
        found = members["event"][(members["event"] == id) | (members["born_as"] == id)]
        return str(found.iloc[0]) if len(found) else None

    def event_ids(self, detections: pd.DataFrame) -> pd.Series:
        return detections["id"].map(self._members().set_index("id")["event"]).astype("str")

    def rebuild(self, region: Region | None, days: DayRange) -> None:
        pass

    def refresh_dismissed(self, ids: Collection[str]) -> None:
        pass
