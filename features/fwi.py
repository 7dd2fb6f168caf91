"""The Canadian Fire Weather Index, by xclim, and the EFFIS classes."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd

from firesift.core.cells import Floats
from firesift.core.danger import CODES, DANGER_CLASSES, MOISTURE_CODES, NOON_WEATHER
from firesift.core.numba_cache import provide_numba_cache

HOURLY = ("temperature_2m", "relative_humidity_2m", "wind_speed_10m", "precipitation")
# The system's standard values for the first day of a season.
START = {"ffmc": 85.0, "dmc": 6.0, "dc": 15.0}


def fire_weather(
    weather: Mapping[str, Floats], first: date, latitude: Floats, start: Mapping[str, Floats]
) -> dict[str, Floats]:
    """All six codes, with a row for each place and a column for each day from `first`.

    `start` has the moisture codes of the day before. A day that lacks a value gets no codes, and
    the next one goes on from the last whole day.
    """
    whole = ~np.any([np.isnan(weather[name]) for name in NOON_WEATHER], axis=0)
    days = pd.date_range(first, periods=whole.shape[1])
    codes = {name: np.full(whole.shape, np.nan) for name in CODES}
    carried = {name: np.array(start[name], float) for name in MOISTURE_CODES}
    # Runs of days over which the same places have weather are worked out in one call.
    breaks = np.flatnonzero((whole[:, 1:] != whole[:, :-1]).any(axis=0)) + 1
    for run in np.split(np.arange(len(days)), breaks):
        places = whole[:, run[0]]
        if places.any():
            at = np.ix_(places, run)
            part = {name: weather[name][at] for name in NOON_WEATHER}
            before = {name: values[places] for name, values in carried.items()}
            for name, values in _xclim(part, days[run], latitude[places], before).items():
                codes[name][at] = values
            for name in MOISTURE_CODES:
                carried[name][places] = codes[name][places, run[-1]]
    return codes


def _xclim(
    weather: Mapping[str, Floats],
    days: pd.DatetimeIndex,
    latitude: Floats,
    start: Mapping[str, Floats],
) -> dict[str, Floats]:
    provide_numba_cache("xclim")
    import xarray as xr  # both are slow to load
    from xclim.compute.fire import fire_weather_ufunc

    temp, rh, wind, rain = (
        xr.DataArray(weather[n], {"time": days}, ("place", "time")) for n in NOON_WEATHER
    )
    ffmc, dmc, dc, lat = (
        xr.DataArray(v, dims="place") for v in (*map(start.get, MOISTURE_CODES), latitude)
    )
    found = fire_weather_ufunc(
        tas=temp,
        hurs=rh,
        sfcWind=wind,
        pr=rain,
        lat=lat,
        ffmc0=ffmc,
        dmc0=dmc,
        dc0=dc,
        season_method=None,
    )
    return {name: found[name.upper()].to_numpy() for name in CODES}


def noon_weather(hours: Mapping[str, Floats], first_noon: int, days: int) -> dict[str, Floats]:
    """Each day's weather at noon, and the rain of the 24 hours before it.

    `first_noon` is a position in the hours, with at least 23 before it.
    """
    noons = first_noon + 24 * np.arange(days)
    temp, rh, wind, rain = (np.append(hours[name], np.full(48, np.nan)) for name in HOURLY)
    # Each hour's rain is that of the hour before it.
    values = temp[noons], rh[noons], wind[noons], rain[noons[:, None] - np.arange(24)].sum(1)
    return dict(zip(NOON_WEATHER, values, strict=True))


def danger_classes(fwi: pd.Series, limits: Sequence[float]) -> pd.Series:
    return pd.cut(fwi, [-np.inf, *limits, np.inf], right=False, labels=DANGER_CLASSES).astype("str")
