"""What the reports share: their templates, and which days they have data for."""

from collections import defaultdict
from datetime import date
from functools import cache

import jinja2
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import Coverage, DayRange, runs_of
from firesift.core.region import Region
from firesift.fires.wording import counted
from firesift.storage.watched import NEARLY_ALL

_RUNS_NAMED = 4


def _km2(value: float) -> str:
    if value >= 10 or value == 0:
        return f"{value:,.0f}"
    return f"{max(value, 0.1):.1f}"


def day_text(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def days_text(days: set[date]) -> str:
    """The first few runs of days, in words."""
    runs = runs_of(days)
    texts = [
        day_text(run.first) if len(run) == 1 else f"{day_text(run.first)} to {day_text(run.last)}"
        for run in runs[:_RUNS_NAMED]
    ]
    if len(runs) > _RUNS_NAMED:
        texts.append(f"and {len(runs) - _RUNS_NAMED} more gaps")
    return ", ".join(texts)


def region_title(region: Region | None) -> str:
    if region is None:
        return ""
    if any(character.isdigit() for character in region.name):
        return region.name.upper().replace("-", " ", 1).replace("-", " to ", 1).replace("-", " ")
    return region.name.replace("-", " ").title()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("firesift.outputs.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(km2=_km2, counted=counted, day=day_text, days=days_text)
    return templates


def render(template: str, **values: object) -> bytes:
    return _templates().get_template(template).render(values).encode()


def days_not_fetched(
    coverage: list[Coverage], days: DayRange, area: BaseGeometry | None
) -> set[date]:
    """The days on which pulls and ingested files miss part of the area, or without one, all."""
    areas_by_day: dict[date, set[BaseGeometry]] = defaultdict(set)
    for part in coverage:
        for day in part.days & days:
            areas_by_day[day].add(part.area)
    if area is None:
        return set(days) - areas_by_day.keys()

    @cache
    def is_enough(areas: frozenset[BaseGeometry]) -> bool:
        seen = shapely.intersection(shapely.union_all(list(areas)), area)
        return bool(areas) and bool(seen.area >= NEARLY_ALL * area.area)

    return {day for day in days if not is_enough(frozenset(areas_by_day[day]))}
