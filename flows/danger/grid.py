"""The index on a grid over a region, for today and the forecast days."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.services.open_meteo import Place
from firesift.core import schema
from firesift.core.cells import Floats
from firesift.core.coverage import DayRange
from firesift.core.danger import FORECAST_DAYS, MOISTURE_CODES, NOON_WEATHER
from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.features import fwi
from firesift.features.sea import is_open_sea
from firesift.flows.context.weather_requests import PLACES_PER_REQUEST, RationedWeather
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace

# Nearly three time constants of the slowest code, for four calls of quota a cell.
SPIN_UP_DAYS = 137
MAX_CELLS = 100_000
# A null this recent may yet be filled, so the codes are carried only up to it.
_LATE_DAYS = 7
# The hourly weather starts at midnight UTC two days early, so the first noon UTC is this hour.
_FIRST_NOON_UTC = 2 * 24 + 12
_PLACE = ["longitude", "latitude"]


def grid_cells(region: Region, degrees: float) -> pd.DataFrame:
    """The centres of the cells that touch the region and hold some land."""
    square_degrees = sum((box.east - box.west) * (box.north - box.south) for box in region.boxes())
    if square_degrees / degrees**2 > MAX_CELLS:
        raise InputError(f"That is over {MAX_CELLS:,} cells. Raise the setting danger_degrees.")
    parts = []
    for box in region.boxes():
        columns = np.arange(np.floor(box.west / degrees), np.ceil(box.east / degrees))
        rows = np.arange(np.floor(box.south / degrees), np.ceil(box.north / degrees))
        x, y = ((axis.ravel() + 0.5) * degrees for axis in np.meshgrid(columns, rows))
        # A cell holds land if any of 5 × 5 points across it does.
        offsets = np.linspace(-0.4, 0.4, 5) * degrees
        at_sea = [is_open_sea(x + east, y + north) for east in offsets for north in offsets]
        land = ~np.all(at_sea, axis=0)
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
    """Fetch the weather at local noon, as arrays of cells by days."""
    # From two days before, to take in the first day's rain in any time zone.
    hours = DayRange(days.first - timedelta(days=2), days.last + timedelta(days=1))
    places = [Place(x, y, hours) for x, y in zip(*schema.coordinates(cells), strict=True)]
    noons = []
    for place, reply in zip(places, service.hourly(places, fwi.HOURLY), strict=True):
        hours_ahead_of_utc = round(place.longitude / 15)
        noons.append(fwi.noon_weather(reply, _FIRST_NOON_UTC - hours_ahead_of_utc, len(days)))
    return {name: np.stack([noon[name] for noon in noons]) for name in NOON_WEATHER}


def _batches(cells: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Groups of cells that fit in one request, and whose codes stand at the same day."""
    for _, same_day in cells.groupby("day"):
        for start in range(0, len(same_day), PLACES_PER_REQUEST):
            yield same_day[start : start + PLACES_PER_REQUEST]


def _codes(cells: pd.DataFrame, weather: dict[str, Floats], first: date) -> dict[str, Floats]:
    start = {name: cells[name].to_numpy() for name in MOISTURE_CODES}
    return fwi.fire_weather(weather, first, cells["latitude"].to_numpy(), start)


def _advanced(cells: pd.DataFrame, codes: dict[str, Floats], day_counts: Floats) -> pd.DataFrame:
    """Move each cell on by its count of days, to the last moisture codes known by then."""
    within_count = np.arange(codes["dc"].shape[1]) < day_counts[:, None]
    advanced = cells.assign(day=cells["day"] + day_counts)
    for name in MOISTURE_CODES:
        by_day = pd.DataFrame(np.where(within_count, codes[name], np.nan), cells.index)
        advanced[name] = by_day.ffill(axis=1).iloc[:, -1].fillna(cells[name])
    return advanced


def danger_grid(workspace: Workspace, region: Region, today: date) -> pd.DataFrame:
    """The weather and the index for each cell and day. The moisture codes are stored for reuse."""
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

    archive = RationedWeather(workspace, settings.weather_url)
    forecast = RationedWeather(workspace, settings.forecast_url)
    # `current` is brought up to yesterday. `cells`, which is stored, stops before a recent null.
    current = cells.copy()
    try:
        for batch in _batches(cells[cells["day"] < yesterday]):
            days = DayRange(schema.day_of(batch["day"].iloc[0] + 1), schema.day_of(yesterday))
            codes = _codes(batch, _weather(archive, batch, days), days.first)
            late = np.isnan(codes["dc"]) & (np.arange(len(days)) >= len(days) - _LATE_DAYS)
            settled_days = np.where(late.any(axis=1), late.argmax(axis=1), len(days))
            current.loc[batch.index] = _advanced(batch, codes, np.full(len(batch), len(days)))
            cells.loc[batch.index] = _advanced(batch, codes, settled_days)
    finally:  # a spin-up that outlasts the quota goes on from here
        if not is_replay:
            state.keep_table("moisture", cells)

    days = DayRange(today, today + timedelta(days=FORECAST_DAYS - 1))
    parts = []
    for batch in _batches(current):
        weather = _weather(forecast, batch, days)
        codes = _codes(batch, weather, today)
        columns = {name: values.ravel().round(2) for name, values in (weather | codes).items()}
        places = batch.loc[batch.index.repeat(len(days)), _PLACE]
        parts.append(places.assign(date=[str(day) for day in days] * len(batch), **columns))
    grid = pd.concat(parts).sort_values(["date", "latitude", "longitude"], ignore_index=True)
    return grid.assign(danger_class=fwi.danger_classes(grid["fwi"], settings.danger_limits))
