"""The morning situation: the fires that burn, the worst first, on one printable page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.alerts import severity_rank
from firesift.core.coverage import DayRange
from firesift.core.fires import MAY_STILL_BURN, Status
from firesift.core.region import Region
from firesift.core.scars import RANGE_COLUMNS
from firesift.fires.facts.listed import with_facts
from firesift.fires.facts.threat import Threats
from firesift.fires.record import FireRecord
from firesift.fires.user_places import user_assets
from firesift.fires.wording import (
    COMPASS_POINTS,
    STATUS_WORDS,
    area_text,
    compass,
    counted,
    with_distance,
)
from firesift.outputs.layers.snapshot import Snapshot
from firesift.outputs.reports.locator import map_view
from firesift.outputs.reports.pages import days_not_fetched, region_title, render
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

_DAY = timedelta(days=1)
# What fits on a page.
_BURNING_SHOWN, _ENDED_SHOWN, _UNSURE_SHOWN = 8, 4, 3
_REACHED_NAMED = 12
_TABLE_COLUMNS = [
    *("id", "status", "new", "agricultural", "review", "place", "province", "country"),
    *("area_km2", "growth_km2", "frp", "direction", "speed_km_a_day", "first_seen", "last_seen"),
    *("last_seen_local", "assets", "areas", "land_cover", "longitude", "latitude"),
    *("severity", "towns", *RANGE_COLUMNS, "burnt_source"),
]


@dataclass(frozen=True)
class Situation:
    workspace: Workspace
    region: Region | None
    now: datetime
    fires: pd.DataFrame
    # The recent detections, with `acquired_at`, `class` and `review`.
    detections: pd.DataFrame
    record: FireRecord
    # Whole days that have passed since `now`.
    days_old: int = 0

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        """By severity, and then by area plus growth."""
        fires = self.fires[self.fires["status"] != Status.DISMISSED]
        is_burning = fires["status"] == Status.BURNING
        threats = Threats(self.record, fires)
        rank = threats.severity.map(severity_rank).astype(int)
        fires = fires.assign(
            is_burning=is_burning,
            is_near=fires["id"].isin(threats.assets["event_id"]),
            is_critical=threats.severity == "critical",
            is_field_burn=fires["agricultural"] & (rank == 0),
            new=fires["first_seen"] > self.now - _DAY,
        )
        size = fires["area_km2"] + fires["growth_km2"]
        order = np.lexsort((-fires["frp"], -size, -rank, fires["is_field_burn"], ~is_burning))
        return fires.iloc[order]

    @cached_property
    def _burning(self) -> pd.DataFrame:
        return self._ranked[self._ranked["is_burning"] & ~self._ranked["is_field_burn"]]

    @cached_property
    def _field_burns(self) -> pd.DataFrame:
        return self._ranked[self._ranked["is_burning"] & self._ranked["is_field_burn"]]

    @cached_property
    def _ended(self) -> pd.DataFrame:
        return self._largest_of([Status.NO_LONGER_SEEN])

    @cached_property
    def _unknown(self) -> pd.DataFrame:
        return self._largest_of(MAY_STILL_BURN)

    def _largest_of(self, statuses: Sequence[Status]) -> pd.DataFrame:
        fires = self._ranked[self._ranked["status"].isin(statuses)]
        return fires.sort_values("area_km2", ascending=False, kind="stable")

    @cached_property
    def _shown(self) -> dict[str, list[dict[Any, Any]]]:
        """The fires that the page names, by its section. Only these are given their places."""
        sections = {
            "burning": self._burning[:_BURNING_SHOWN],
            "unknown": self._unknown[:_ENDED_SHOWN],
            "ended": self._ended[:_ENDED_SHOWN],
            "unsure": self._burning[self._burning["review"]][:_UNSURE_SHOWN],
        }
        fires = pd.concat(sections.values()).drop_duplicates("id").reset_index(drop=True)
        placed = with_facts(self.record, fires, self.now).astype(object)
        assets, by_id = Threats(self.record, fires).assets, {}
        for fire in placed.where(placed.notna(), None).to_dict("records"):
            fire["moving"] = None if fire["direction"] is None else compass(fire["direction"])
            if fire["wind_from"] is not None:
                fire["wind"] = COMPASS_POINTS[round(fire["wind_from"] / 45) % 8]
            own = assets[assets["event_id"] == fire["id"]]
            fire["reached"] = _named(own["asset"][own["km"] == 0].tolist(), _REACHED_NAMED)
            beyond = own[own["km"] > 0]
            fire["assets_beyond"] = _named(
                list(map(with_distance, beyond["asset"], beyond["km"])), 2
            )
            fire["state"] = STATUS_WORDS[fire["status"]]
            fire["seen"] = _short_time(fire["last_seen"], fire["time_zone"])
            by_id[fire["id"]] = fire
        return {name: [by_id[each] for each in rows["id"]] for name, rows in sections.items()}

    def totals(self) -> dict[str, object]:
        burning = self._burning
        return {
            "as_of": self.now,
            "burning": len(burning),
            "area_km2": round(float(burning["area_km2"].sum()), 2),
            "growth_km2": round(float(burning["growth_km2"].sum()), 2),
            "new": int(burning["new"].sum()),
            "may_still_burn": len(self._unknown),
            "no_longer_seen": len(self._ended),
            "to_review": int(burning["review"].sum()),
            "field_burns": len(self._field_burns),
            "field_burns_km2": round(float(self._field_burns["area_km2"].sum()), 2),
        }

    def headline(self) -> str:
        unknown = ""
        if len(self._unknown):
            unknown = f" {counted(len(self._unknown), 'earlier fire')} may still burn."
        provisional = self.record.scanned(self.now).provisional(self.region, None)
        if count := (provisional["status"] == Status.BURNING).sum():
            unknown += (
                f" Scans show {counted(count, 'possible fire')} that no overpass has confirmed."
            )
        if self._burning.empty:
            return f"No wildfire was seen burning.{unknown}"
        worst = self._shown["burning"][0]
        critical = self._burning["is_critical"].sum()
        text = f"{counted(len(self._burning), 'fire')} burning"
        text += f", {critical:,} critical. " if critical else ". "
        text += f"The worst, {worst['place']}, covers {area_text(worst['area_km2'])}"
        if worst["new"]:
            text += " and is new"
        elif worst["growth_km2"]:
            text += f" and grew by {area_text(worst['growth_km2'])} in a day"
        return f"{text}.{unknown}"

    def table(self) -> pd.DataFrame:
        """Every fire that the page counts, in the page's order."""
        fires = with_facts(self.record, self._ranked.reset_index(drop=True), self.now)
        local = [
            moment.astimezone(ZoneInfo(zone)).isoformat()
            for moment, zone in zip(
                fires["last_seen"], fires["time_zone"].fillna("UTC"), strict=True
            )
        ]
        return fires.assign(last_seen_local=local)[_TABLE_COLUMNS]

    def page(self) -> bytes:
        area = self.region.area if self.region else None
        named = [*self._shown["burning"], *self._shown["unknown"], *self._shown["ended"]]
        zone = (named[0]["time_zone"] if named else None) or "UTC"
        week = DayRange(self.now.date() - 7 * _DAY, self.now.date() - _DAY)
        coverage = DetectionStore(self.workspace).coverage.read(week)
        rows, others = self.detections, self._burning[_BURNING_SHOWN:]
        flagged = rows["review"] & (rows["acquired_at"] > self.now - _DAY)
        flagged &= rows["class"] != schema.CLASSES[schema.FIRE]
        newest = rows["acquired_at"].max() if len(rows) else None
        dots = {
            "fires": self._burning,
            "ended": self._ended,
            "unknown": self._unknown,
            "field_burns": self._field_burns,
        }
        return render(
            "situation.html",
            **self._shown,
            simulated=self.workspace.simulated,
            region=region_title(self.region),
            clock=self.now.astimezone(ZoneInfo(zone)),
            days_old=self.days_old,
            stale_hours=self.workspace.settings.stale_hours,
            not_fetched=days_not_fetched(coverage, week, area),
            headline=self.headline(),
            totals=self.totals(),
            has_assets=len(user_assets(self.workspace)) > 0,
            others={
                "count": len(others),
                "area_km2": others["area_km2"].sum(),
                "near_assets": others["is_near"].sum(),
            },
            flagged=int(flagged.sum()),
            newest=_short_time(newest, zone) if newest else None,
            newest_hours=round((self.now - newest) / timedelta(hours=1)) if newest else None,
            view=map_view(self.workspace, self.region, self._burning[:_BURNING_SHOWN], dots),
        )


def _named(names: list[str], most: int) -> str:
    rest = [f"{len(names) - most:,} more"] if len(names) > most else []
    return "; ".join([*names[:most], *rest])


def _short_time(moment: datetime, time_zone: str | None) -> str:
    local = moment.astimezone(ZoneInfo(time_zone or "UTC"))
    return f"{local.day} {local:%b, %H:%M}"


def night_page(snapshot: Snapshot) -> bytes:
    fires, rows = snapshot.events, snapshot.detections
    situation = Situation(
        snapshot.workspace, snapshot.region, snapshot.now, fires, rows, snapshot.record
    )
    return situation.page()
