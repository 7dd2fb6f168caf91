"""Fires and their area over a span of days, by month or by area. Each whole fire counts once."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import shapely

from firesift.core.coverage import Coverage, DayRange
from firesift.core.fires import Status
from firesift.core.region import Region
from firesift.fires.facts.listed import with_facts
from firesift.fires.record import FireRecord
from firesift.fires.user_places import user_areas
from firesift.fires.wording import area_text, counted
from firesift.outputs.reports.locator import map_view
from firesift.outputs.reports.pages import days_not_fetched, region_title, render
from firesift.storage.coverage import months_of

OUTSIDE = "Outside your areas"
_LARGEST_SHOWN = 7
_FIGURES = {
    "fires": "Int64",
    "area_km2": "Float64",
    "largest_km2": "Float64",
    "agricultural_fires": "Int64",
    "agricultural_km2": "Float64",
}


def _figures(fires: pd.DataFrame) -> dict[str, Any]:
    wild, fields = (fires["area_km2"][fires["agricultural"] == kind] for kind in (False, True))
    return {
        "fires": len(wild),
        "area_km2": round(float(wild.sum()), 2),
        "largest_km2": float(max(wild, default=0)),
        "agricultural_fires": len(fields),
        "agricultural_km2": round(float(fields.sum()), 2),
    }


def main_areas(fires: pd.DataFrame, areas: pd.DataFrame) -> pd.Series:
    """The name of the area that holds most of each fire. Of equal shares, the first listed."""
    perimeters, outlines = fires["geometry"].to_numpy(), areas["geometry"].to_numpy()
    fire, area = shapely.STRtree(outlines).query(perimeters, "intersects")
    held = shapely.area(shapely.intersection(perimeters[fire], outlines[area]))
    shares = pd.DataFrame(
        {"fire": fire, "area": area, "share": held / shapely.area(perimeters[fire])}
    )
    shares = shares.round(6).sort_values(["share", "area"], ascending=[False, True])
    best = shares.drop_duplicates("fire")
    names = np.full(len(fires), OUTSIDE, object)
    names[best["fire"]] = areas["name"].to_numpy()[best["area"]]
    return pd.Series(names, fires.index)


@dataclass(frozen=True)
class Totals:
    record: FireRecord
    now: datetime
    region: Region | None
    days: DayRange
    by: Literal["month", "area", "province"]
    # Those that were first seen in the days.
    fires: pd.DataFrame
    coverage: list[Coverage]

    @classmethod
    def of(
        cls,
        record: FireRecord,
        region: Region | None,
        days: DayRange,
        now: datetime,
        coverage: list[Coverage],
        by_area: bool,
    ) -> "Totals":
        fires = record.without_status(now, region, days)
        began = (fires["first_seen"] >= pd.Timestamp(days.first, tz="UTC")) & (
            fires["status"] != Status.DISMISSED
        )
        by: Literal["month", "area", "province"] = "month"
        if by_area:
            by = "area" if len(user_areas(record.workspace)) else "province"
        return cls(record, now, region, days, by, fires[began].reset_index(drop=True), coverage)

    @cached_property
    def _not_fetched(self) -> set[date]:
        return days_not_fetched(self.coverage, self.days, self.region.area if self.region else None)

    def totals(self) -> dict[str, object]:
        span = {"from": self.days.first, "to": self.days.last}
        return span | _figures(self.fires) | {"days_not_fetched": len(self._not_fetched)}

    def headline(self) -> str:
        total = _figures(self.fires)
        text = (
            f"{counted(total['fires'], 'fire')} of {area_text(total['area_km2'])} in all, "
            f"and {counted(total['agricultural_fires'], 'likely field burn')}."
        )
        if self._not_fetched:
            text += f" No data for {counted(len(self._not_fetched), 'day')}."
        return text

    def table(self) -> pd.DataFrame:
        """A row with neither fires nor a fetched day has no figures: zero would be a claim."""
        if self.by == "month":
            table = pd.DataFrame(self._by_month())
        else:
            rows = self._by_area() if self.by == "area" else self._by_province()
            table = pd.DataFrame(rows, columns=[self.by, *_FIGURES, "days", "days_not_fetched"])
            table = table.sort_values(["area_km2", "agricultural_km2"], ascending=False)
            table = table.sort_values(self.by, key=lambda names: names == OUTSIDE, kind="stable")
        table = table.astype(_FIGURES)
        is_unknown = table["days"] == table["days_not_fetched"]
        is_unknown &= table["fires"] + table["agricultural_fires"] == 0
        table.loc[is_unknown, list(_FIGURES)] = None
        return table

    def _row(
        self, name: str, fires: pd.DataFrame, days: DayRange, not_fetched: set[date]
    ) -> dict[str, Any]:
        counts = {"days": len(days), "days_not_fetched": len(not_fetched.intersection(days))}
        return {self.by: name} | _figures(fires) | counts

    def _by_month(self) -> list[dict[str, Any]]:
        month_of_fire = self.fires["first_seen"].dt.strftime("%Y-%m")
        return [
            self._row(name, self.fires[month_of_fire == name], month & self.days, self._not_fetched)
            for name, month in months_of(self.days).items()
        ]

    def _by_area(self) -> list[dict[str, Any]]:
        areas = user_areas(self.record.workspace)
        names, rows = main_areas(self.fires, areas), []
        for name, parts in areas.groupby("name", sort=False):
            outline = shapely.union_all(parts["geometry"].to_numpy())
            if self.region:
                outline = shapely.intersection(outline, self.region.area)
            fires = self.fires[names == name]
            if outline.area or len(fires):
                not_fetched = days_not_fetched(self.coverage, self.days, outline)
                rows.append(self._row(str(name), fires, self.days, not_fetched))
        outside = self.fires[names == OUTSIDE]
        return [*rows, self._row(OUTSIDE, outside, self.days, self._not_fetched)]

    def _by_province(self) -> list[dict[str, Any]]:
        placed = with_facts(self.record, self.fires, self.now)
        names = (placed["province"] + ", " + placed["country"]).fillna(placed["country"])
        return [
            self._row(str(name), fires, self.days, self._not_fetched)
            for name, fires in placed.groupby(names.fillna("Unknown"))
        ]

    def page(self) -> bytes:
        from firesift.outputs.reports.timeline import timeline  # matplotlib is slow to load

        table = self.table()
        table["label"] = table[self.by]
        if self.by == "month":
            table["label"] = pd.to_datetime(table["month"]).dt.strftime("%B %Y")
        is_field = self.fires["agricultural"]
        wild = self.fires[~is_field]
        largest = wild.nlargest(_LARGEST_SHOWN, "area_km2").reset_index(drop=True)
        dots = {"fires": wild, "ended": wild[:0], "field_burns": self.fires[is_field]}
        area = self.region.area if self.region else None
        return render(
            "summary.html",
            simulated=self.record.workspace.simulated,
            region=region_title(self.region),
            by=self.by,
            days=self.days,
            not_fetched=self._not_fetched,
            totals=self.totals(),
            plot=timeline(self.fires, self.days, self._not_fetched),
            rows=table.astype(object).where(table.notna(), None).to_dict("records"),
            longest_bar=max([1, *(table["area_km2"] + table["agricultural_km2"]).dropna()]),
            largest=with_facts(self.record, largest, self.now).to_dict("records"),
            view=map_view(area, user_areas(self.record.workspace), largest, dots),
        )
