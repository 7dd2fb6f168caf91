"""What Python callers give as a region, days or options."""

import logging
import os
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from pydantic import ValidationError
from shapely.geometry.base import BaseGeometry

from firesift.core.columns.choice import names_in
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError
from firesift.core.region import Region, box_region
from firesift.flows.detections.regions import find_region
from firesift.flows.lists.prepare import prepare_lists
from firesift.flows.opening import open_workspace
from firesift.models.card import Recipe
from firesift.storage.selection import Selection, day_range
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
Location = str | Path | None
Rows = pd.DataFrame | str | Path | Sequence[str | Path]
Day = str | date | None
Area = str | Path | Sequence[float] | BaseGeometry | gpd.GeoSeries | gpd.GeoDataFrame | None
_OPTION_RANGES = {
    "seed": range(2**31),
    "epochs": range(1, 2**31),
    "max_rows": range(100, 2**31),
    "configuration": range(1, 5),
}


def warn(text: str) -> None:
    warnings.warn(text, stacklevel=5)


def days_of(first: Day, last: Day) -> DayRange:
    first_day, last_day = _day(first), _day(last)
    if first_day and last_day and first_day > last_day:
        raise InputError(f"first, {first_day}, is after last, {last_day}.")
    return day_range(first_day, last_day)


def _day(day: Day) -> date | None:
    try:
        return date.fromisoformat(str(day)[:10]) if day else None
    except ValueError:
        raise InputError(f"{day!r} is no day. Give a date, or text such as 2025-08-01.") from None


def recipe_of(model: str, options: dict[str, Any]) -> Recipe:
    """The recipe, with the limits that the command sets on its options."""
    chosen = {name: value for name, value in options.items() if value is not None}
    chosen |= {name: names_in(chosen[name]) for name in ("inputs", "without") if name in chosen}
    if "test_from" in chosen:
        chosen["test_from"] = _day(chosen["test_from"])
    known = Recipe.model_fields.keys() - {"kind"}
    if unknown := chosen.keys() - known:
        raise InputError(f"train has no option {min(unknown)}. It has {', '.join(sorted(known))}.")
    try:
        recipe = Recipe.model_validate({"kind": model} | chosen)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"train can't take {fault['input']!r}. {fault['msg']}.") from None
    for name, allowed in _OPTION_RANGES.items():
        if name in chosen and getattr(recipe, name) not in allowed:
            raise InputError(f"{name} must be from {allowed[0]:,} to {allowed[-1]:,}.")
    if model == "trees" and (recipe.preset == "paper" or recipe.epochs):
        raise InputError("preset and epochs are for networks.")
    if "voting" in chosen and model != "ensemble":
        raise InputError("voting is for an ensemble.")
    if "configuration" in chosen and (model, recipe.preset) != ("fusion", "paper"):
        raise InputError('configuration is for fusion with preset="paper".')
    return recipe


def region_of(workspace: Workspace, region: Area) -> Region | None:
    if region is None:
        return None
    if isinstance(region, str | os.PathLike):
        return _named_region(workspace, str(region)) if region else None
    if isinstance(region, BaseGeometry):
        region = gpd.GeoSeries([region])
    if isinstance(region, gpd.GeoSeries | gpd.GeoDataFrame):
        from firesift.connectors.files.vectors import area_of, in_degrees  # GDAL is slow to load

        shapes = gpd.GeoDataFrame(geometry=region.geometry.array)
        return Region("the shape given", area_of("The region", in_degrees("The region", shapes)))
    box = None
    with suppress(TypeError, ValueError):
        box = box_region(",".join(np.format_float_positional(edge, trim="-") for edge in region))
    if box is None:
        raise InputError(
            "The region must be a country, a vector file, (west, south, east, north), a shapely "
            "polygon, a GeoSeries or a GeoDataFrame."
        )
    return box


def _named_region(workspace: Workspace, text: str) -> Region:
    if workspace.exists():
        return find_region(workspace, text)
    with tempfile.TemporaryDirectory() as folder:  # keeping countries' outlines would make one
        return find_region(Workspace(folder, workspace.settings), text)


def selection_of(workspace: Location, region: Area, first: Day, last: Day) -> Selection:
    opened = open_workspace(workspace)
    return Selection(opened, region_of(opened, region), days_of(first, last), datetime.now(UTC))


def path_of(location: Location) -> Path | None:
    return Path(location).expanduser() if location else None


def fetch_lists(workspace: Workspace, for_training: bool = False) -> None:
    prepare_lists(workspace, _log.warning, warn, for_training)
