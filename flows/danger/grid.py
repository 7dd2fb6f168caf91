"""The index on a grid over a region, for today and the forecast days."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.services.open_meteo import Place
from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.danger import MOISTURE_CODES, NOON_WEATHER
from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.features import fwi
from firesift.features.grid import Floats
from firesift.features.sea import is_open_sea
from firesift.flows.context.weather import PLACES_PER_REQUEST, RationedWeather
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace

# Nearly three time constants of the slowest code, for four calls of quota a cell.
SPIN_UP_DAYS = 137
FORECAST_DAYS = 7
MAX_CELLS = 100_000
# A null this recent may yet be filled, so the codes are carried only up to it.
_LATE_DAYS = 7
_PLACE = ["longitude", "latitude"]


def grid_cells(region: Region, degrees: float) -> pd.DataFrame:
    """The centres of the cells that touch the region and hold some land."""
    if (
        sum((b.east - b.west) * (b.north - b.south) for b in region.boxes()) / degrees**2
        > MAX_CELLS
    ):
        raise InputError(f"That is over {MAX_CELLS:,} cells. Raise the setting danger_degrees.")
    parts = []
    for box in region.boxes():
        axes = (
            np.arange(np.floor(a / degrees), np.ceil(b / degrees))
            for a, b in ((box.west, box.east), (box.south, box.north))
        )
        x, y = ((axis.ravel() + 0.5) * degrees for axis in np.meshgrid(*axes))
        steps = np.linspace(-0.4, 0.4, 5) * degrees
        land = ~np.all(
            [is_open_sea(x + east, y + north) for east in steps for north in steps], axis=0
        )
        shapely.prepare(region.area)
        inside = shapely.intersects(region.area, cell_shapes(x, y, degrees * 0.99))
        parts.append(pd.DataFrame({"longitude": x, "latitude": y})[land & inside])
    cells: pd.DataFrame = pd.concat(parts, ignore_index=True).round(5)
    if cells.empty:
        raise InputError(f"The region {region.name} has no land, and so no fire danger.")
    return cells


def cell_shapes(longitude: Floats, latitude: Floats, degrees: float) -> Floats:
    half = degrees / 2
    corners = longitude - half, latitude - half, longitude + half, latitude + half
    return np.asarray(shapely.box(*np.round(corners, 6)))


def _weather(service: RationedWeather, cells: pd.DataFrame, days: DayRange) -> dict[str, Floats]:
    """The hours run from two days before, to take in the first day's rain in any time zone."""
    hours = DayRange(days.first - timedelta(days=2), days.last + timedelta(days=1))
    places = [Place(x, y, hours) for x, y in zip(*schema.coordinates(cells), strict=True)]
    noons = [
        fwi.noon_weather(reply, 60 - round(place.longitude / 15), len(days))
        for place, reply in zip(places, service.hourly(places, fwi.HOURLY), strict=True)
    ]
    return {name: np.stack([noon[name] for noon in noons]) for name in NOON_WEATHER}


def _batches(cells: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for _, same in cells.groupby("day"):
        yield from (
            same[n : n + PLACES_PER_REQUEST] for n in range(0, len(same), PLACES_PER_REQUEST)
        )


def _codes(cells: pd.DataFrame, weather: dict[str, Floats], first: date) -> dict[str, Floats]:
    start = {name: cells[name].to_numpy() for name in MOISTURE_CODES}
    return fwi.fire_weather(weather, first, cells["latitude"].to_numpy(), start)


def _carried(cells: pd.DataFrame, codes: dict[str, Floats], stop: Floats) -> pd.DataFrame:
    """The cells after the first `stop` days of `codes`, each by its own number."""
    kept = np.arange(codes["dc"].shape[1]) < stop[:, None]
    last = {
        n: pd.DataFrame(np.where(kept, codes[n], np.nan), cells.index).ffill(axis=1).iloc[:, -1]
        for n in MOISTURE_CODES
    }
    return cells.assign(
        day=cells["day"] + stop, **{n: last[n].fillna(cells[n]) for n in MOISTURE_CODES}
    )


def danger_grid(workspace: Workspace, region: Region, today: date) -> pd.DataFrame:
    """A row for each cell and day. The moisture codes are kept for the next time."""
    settings, state = workspace.settings, RegionState(workspace, region.name)
    yesterday = schema.day_number(today) - 1
    fresh = grid_cells(region, settings.danger_degrees).assign(
        day=yesterday - SPIN_UP_DAYS, **fwi.START
    )
    stored = state.table("moisture")
    is_replay = stored is not None and stored["day"].max() > yesterday
    cells = fresh
    if stored is not None and not is_replay:
        stored = stored[stored["day"] >= yesterday - SPIN_UP_DAYS]
        cells = fresh[_PLACE].merge(stored, "left", _PLACE).fillna(fresh).astype(fresh.dtypes)

    archive, forecast = (
        RationedWeather(workspace, url) for url in (settings.weather_url, settings.forecast_url)
    )
    current = cells.copy()
    try:
        for batch in _batches(cells[cells["day"] < yesterday]):
            days = DayRange(schema.day_of(batch["day"].iloc[0] + 1), schema.day_of(yesterday))
            codes = _codes(batch, _weather(archive, batch, days), days.first)
            late = np.isnan(codes["dc"]) & (np.arange(len(days)) >= len(days) - _LATE_DAYS)
            current.loc[batch.index] = _carried(batch, codes, np.full(len(batch), len(days)))
            cells.loc[batch.index] = _carried(
                batch, codes, np.where(late.any(1), late.argmax(1), len(days))
            )
    finally:  # a spin-up that outlasts the quota goes on from here
        if not is_replay:
            state.keep_table("moisture", cells)

    days, parts = DayRange(today, today + timedelta(days=FORECAST_DAYS - 1)), []
    for batch in _batches(current):
        weather = _weather(forecast, batch, days)
        columns = {
            name: v.ravel().round(2)
            for name, v in (weather | _codes(batch, weather, today)).items()
        }
        places = batch.loc[batch.index.repeat(len(days)), _PLACE]
        parts.append(places.assign(date=[str(day) for day in days] * len(batch), **columns))
    grid = pd.concat(parts).sort_values(["date", "latitude", "longitude"], ignore_index=True)
    return grid.assign(danger_class=fwi.danger_classes(grid["fwi"], settings.danger_limits))
