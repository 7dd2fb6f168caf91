"""Gather what the decision and the wording need to know of fires."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any

import pandas as pd
import shapely

from firesift.alerts.news import FireState
from firesift.core.coverage import DayRange
from firesift.core.fires import DISMISSED
from firesift.core.sensors import sensor_of
from firesift.fires.decisions import dismissed_fires
from firesift.fires.facts.places import areas_of_assets_near, areas_touched, assets_near
from firesift.fires.record import FireRecord
from firesift.storage.alert_history import KEPT_FOR
from firesift.storage.detections import DetectionStore
from firesift.storage.watched import covered_days
from firesift.storage.workspace import Workspace

# A smouldering fire often skips a day's overpasses.
_MISSED_AFTER = timedelta(hours=48)
# FIRMS runs about three hours behind, so a day's last overpass is in by then.
_DELIVERY = timedelta(hours=3)


def merged_ids(row: Mapping[Any, Any]) -> list[str]:
    return row["merged"].split(",") if pd.notna(row["merged"]) else []


def areas_by_id(workspace: Workspace, shapes: pd.DataFrame) -> dict[str, frozenset[str]]:
    return _by_id(areas_touched(workspace, shapes))


def _by_id(pairs: pd.DataFrame) -> dict[str, frozenset[str]]:
    touched = defaultdict(set)
    for row in pairs.to_dict("records"):
        touched[row["event_id"]].add(row["area"])
    return {name: frozenset(areas) for name, areas in touched.items()}


class FireStates:
    """The surroundings of some `fires` of the record. Those seen after `since` are recent."""

    def __init__(
        self,
        workspace: Workspace,
        record: FireRecord,
        fires: pd.DataFrame,
        since: datetime,
        now: datetime,
    ) -> None:
        self._since, self._now = since, now
        self._areas = areas_by_id(workspace, fires)
        self._dismissed = dismissed_fires(workspace)
        days = DayRange((now - KEPT_FOR).date(), now.date())
        fetched = DetectionStore(workspace).coverage.read(days)
        self._coverage = [
            part
            for part in fetched
            if part.source != "file" and sensor_of(part.satellite).gives_all_clear
        ]
        self.assets: dict[str, list[Mapping[Any, Any]]] = defaultdict(list)
        near = assets_near(workspace, fires, record).sort_values(["km", "asset"])
        self._asset_areas = _by_id(areas_of_assets_near(workspace, fires, near))
        for asset in near.drop_duplicates(["event_id", "asset"]).to_dict("records"):
            self.assets[asset["event_id"]].append(asset)

    def fire(self, row: Mapping[Any, Any], is_followed: bool) -> FireState:
        name = row["id"]
        return FireState(
            id=name,
            last_seen=row["last_seen"],
            area_km2=row["area_km2"],
            growth_km2=row["growth_km2"],
            peak_frp=row["peak_frp"],
            frp=row["frp"],
            detections=row["detections"],
            agricultural=row["agricultural"],
            at_site=pd.notna(row["site_id"]),
            assets={each["asset"]: each["km"] for each in self.assets[name]},
            areas=self._areas.get(name, frozenset()),
            asset_areas=self._asset_areas.get(name, frozenset()),
            longitude=row["longitude"],
            latitude=row["latitude"],
            is_recent=row["last_seen"] > self._since,
            is_missed=is_followed and self._is_missed(row),
            is_dismissed=row["status"] == DISMISSED,
            was_dismissed=any(each in self._dismissed for each in [name, *merged_ids(row)]),
        )

    def _is_missed(self, row: Mapping[Any, Any]) -> bool:
        """Whether a whole later day was fetched at its place, and the fetches reach to now."""
        if self._now - row["last_seen"] < _MISSED_AFTER:
            return False
        fetched = covered_days(self._coverage, shapely.Point(row["longitude"], row["latitude"]))
        newest: date = (self._now - _DELIVERY).date()
        day_before = newest - timedelta(days=1)
        return day_before > row["last_seen"].date() and {day_before, newest} <= fetched
