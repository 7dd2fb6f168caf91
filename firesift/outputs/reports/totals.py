"""Fires and their area over a span of days. Area counts where and when it burnt."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange
from firesift.core.fires import Status
from firesift.core.region import Region
from firesift.fires.facts.burnt import BURNT
from firesift.fires.facts.listed import with_facts
from firesift.fires.facts.places import PLACES, place_names
from firesift.fires.record import FireRecord
from firesift.fires.shares import AREAS, elsewhere, pixel_shares
from firesift.fires.user_places import user_areas
from firesift.fires.wording import area_text, counted
from firesift.outputs.reports.locator import map_view
from firesift.outputs.reports.pages import days_not_fetched, region_title, render
from firesift.storage.coverage import month_named, months_of
from firesift.storage.monthly import month_names

OUTSIDE = "Outside your areas"
_LARGEST_SHOWN = 7
_FIGURES = {
    "fires": "Int64",
    "area_km2": "Float64",
    "largest_km2": "Float64",
    "agricultural_fires": "Int64",
    "agricultural_km2": "Float64",
    **dict.fromkeys((*AREAS[1:], "agricultural_burnt_km2"), "Float64"),
}


def _figures(pixels: pd.DataFrame) -> dict[str, Any]:
    wild, fields = (pixels[pixels["agricultural"] == kind] for kind in (False, True))
    areas = wild[list(AREAS)].sum().to_dict() | {
        "largest_km2": max(wild.groupby("event_id")["area_km2"].sum(), default=0),
        "agricultural_km2": fields["area_km2"].sum(),
        "agricultural_burnt_km2": fields["burnt_km2"].sum(),
    }
    figures = {name: round(float(km2), 2) for name, km2 in areas.items()}
    figures |= {
        "fires": int(wild["is_first"].sum()),
        "agricultural_fires": int(fields["is_first"].sum()),
    }
    return {name: figures[name] for name in _FIGURES}


def _area_names(pixels: pd.DataFrame, areas: pd.DataFrame) -> pd.Series:
    """Where areas overlap, a pixel is in the first listed."""
    points = shapely.STRtree(np.asarray(shapely.points(*schema.coordinates(pixels))))
    area, pixel = points.query(areas["geometry"].to_numpy(object), "intersects")
    first = pd.Series(area).groupby(pixel).min()
    names = np.full(len(pixels), OUTSIDE, object)
    names[first.index] = areas["name"].to_numpy()[first]
    return pd.Series(names, pixels.index)


@dataclass(frozen=True)
class Totals:
    record: FireRecord
    now: datetime
    region: Region | None
    days: DayRange
    by: Literal["month", "area", "province"]
    fires: pd.DataFrame
    # Of these days, as `pixel_shares` gives them. A fire is counted at the one that `is_first`.
    pixels: pd.DataFrame
    # The same for the fires' pixels that are `elsewhere`.
    apart: pd.DataFrame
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
        fires = with_facts(record, fires[fires["status"] != Status.DISMISSED], now, [BURNT])
        pixels = pixel_shares(record, fires)
        pixels["elsewhere"] = elsewhere(record.workspace, region, pixels)
        pixels["is_first"] = ~pixels.duplicated(["event_id", "elsewhere"])
        first, last = schema.day_number(days.first), schema.day_number(days.last)
        pixels = pixels[pixels["day"].between(first, last)]
        by: Literal["month", "area", "province"] = "month"
        if by_area:
            by = "area" if len(user_areas(record.workspace)) else "province"
        is_own = pixels["elsewhere"].isna()
        return cls(record, now, region, days, by, fires, pixels[is_own], pixels[~is_own], coverage)

    @cached_property
    def _not_fetched(self) -> set[date]:
        return days_not_fetched(self.coverage, self.days, self.region.area if self.region else None)

    def _elsewhere(self) -> dict[str, dict[str, Any]]:
        figures = {str(name): _figures(own) for name, own in self.apart.groupby("elsewhere")}
        return dict(sorted(figures.items(), key=lambda pair: -pair[1]["burnt_km2"]))

    def totals(self) -> dict[str, Any]:
        span = {"from": self.days.first, "to": self.days.last}
        apart = {"days_not_fetched": len(self._not_fetched), "elsewhere": self._elsewhere()}
        return span | _figures(self.pixels) | apart

    def headline(self) -> str:
        total = _figures(self.pixels)
        best, low, high = (area_text(total[name]) for name in AREAS[1:4])
        text = (
            f"{counted(total['fires'], 'fire')} burnt about {best} ({low} to {high}), "
            f"besides {counted(total['agricultural_fires'], 'likely field burn')}."
        )
        if len(self.apart):
            text += f" Counted apart: {', '.join(self._elsewhere())}."
        if self._not_fetched:
            text += f" No data for {counted(len(self._not_fetched), 'day')}."
        return text

    def table(self) -> pd.DataFrame:
        """A row with neither fires nor a fetched day has no figures: zero would be a claim."""
        if self.by == "month":
            table = pd.DataFrame(self._by_month())
        else:
            rows = self._by_area() if self.by == "area" else self._by_province()
            columns = [self.by, *_FIGURES, "days", "days_not_fetched", "partial"]
            table = pd.DataFrame(rows, columns=columns)
            table = table.sort_values(["burnt_km2", "agricultural_burnt_km2"], ascending=False)
            table = table.sort_values(self.by, key=lambda names: names == OUTSIDE, kind="stable")
        table = table.astype(_FIGURES)
        is_unknown = table["days"] == table["days_not_fetched"]
        is_unknown &= table["area_km2"] + table["agricultural_km2"] == 0
        table.loc[is_unknown, list(_FIGURES)] = None
        return table

    def _row(
        self, name: str, pixels: pd.DataFrame, whole: DayRange, not_fetched: set[date]
    ) -> dict[str, Any]:
        days = whole & self.days
        missing = len(not_fetched.intersection(days))
        is_partial = days != whole or missing > 0 or days.last >= self.now.date()
        counts = {"days": len(days), "days_not_fetched": missing, "partial": is_partial}
        return {self.by: name} | _figures(pixels) | counts

    def _by_month(self) -> list[dict[str, Any]]:
        months = month_names(self.pixels["day"].to_numpy())
        return [
            self._row(name, self.pixels[months == name], month_named(name), self._not_fetched)
            for name in months_of(self.days)
        ]

    def _by_area(self) -> list[dict[str, Any]]:
        areas = user_areas(self.record.workspace)
        names, rows = _area_names(self.pixels, areas), []
        for name, parts in areas.groupby("name", sort=False):
            outline = shapely.union_all(parts["geometry"].to_numpy())
            if self.region:
                outline = shapely.intersection(outline, self.region.area)
            pixels = self.pixels[names == name]
            if outline.area or len(pixels):
                not_fetched = days_not_fetched(self.coverage, self.days, outline)
                rows.append(self._row(str(name), pixels, self.days, not_fetched))
        outside = self.pixels[names == OUTSIDE]
        return [*rows, self._row(OUTSIDE, outside, self.days, self._not_fetched)]

    def _by_province(self) -> list[dict[str, Any]]:
        placed = place_names(self.record.workspace, self.pixels).set_axis(self.pixels.index)
        names = (placed["province"] + ", " + placed["country"]).fillna(placed["country"])
        return [
            self._row(str(name), pixels, self.days, self._not_fetched)
            for name, pixels in self.pixels.groupby(names.fillna("Unknown"))
        ]

    def page(self) -> bytes:
        from firesift.outputs.reports.timeline import timeline  # matplotlib is slow to load

        table, workspace = self.table(), self.record.workspace
        table["label"] = table[self.by]
        if self.by == "month":
            table["label"] = pd.to_datetime(table["month"]).dt.strftime("%B %Y")
        counted_km2 = self.pixels.groupby("event_id")["burnt_km2"].sum()
        fires = self.fires.assign(counted_km2=counted_km2.reindex(self.fires["id"]).to_numpy())
        fires = fires.dropna(subset="counted_km2")
        wild = fires[~fires["agricultural"]]
        largest = wild.nlargest(_LARGEST_SHOWN, "counted_km2").reset_index(drop=True)
        dots = {"fires": wild, "ended": wild[:0], "field_burns": fires[fires["agricultural"]]}
        return render(
            "summary.html",
            simulated=workspace.simulated,
            region=region_title(self.region),
            by=self.by,
            days=self.days,
            not_fetched=self._not_fetched,
            totals=self.totals(),
            plot=timeline(self.pixels, self.days, self._not_fetched),
            rows=table.astype(object).where(table.notna(), None).to_dict("records"),
            longest_bar=max([1, *(table["burnt_km2"] + table["agricultural_burnt_km2"]).dropna()]),
            largest=with_facts(self.record, largest, self.now, [PLACES]).to_dict("records"),
            view=map_view(workspace, self.region, largest, dots),
        )
