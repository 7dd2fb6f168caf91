"""Which heat is a fire, from the scans so far.

The weights are those of a logistic regression on GOES over the US, against later sights by VIIRS.
`benchmarks/early.py` fits them again. Power is not among them, since each satellite has its scale.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Floats, Ints
from firesift.core.scans import SATURATED_MEGAWATTS, SCANS_KEPT_FOR, imager_values
from firesift.core.sun import sun_elevation
from firesift.features.land_cover import Cover, coarse_cover, is_open_farmland
from firesift.features.scans.neighbours import Neighbourhoods, Timeline

Mask = NDArray[np.bool_]
WEIGHTS = {"lasted": 1.4, "low_sun": -3.35, "night": 0.7, "bare": -0.66, "burst": -0.4}
INTERCEPT = -0.95
RAISED_FROM = 0.3
_LOOKS_BACK_MINUTES = 62
_LOOK_MINUTES = 5
# New spots that appear together over a wide area are mostly the edge of a cloud.
_WIDE = DegreeGrid(5)
_BURST_MINUTES = 10
# Where so many spots begin in a day, people are burning savanna or stubble.
_ROUTINE_SPOTS_A_DAY = 300
# Where so many begin on farmland, fields are being burnt, and most are out in an hour.
_FIELDS_A_DAY, _NEARLY_AN_HOUR = 10, 55
# At a plant, or where it was hot on so many days, a fire must stand out by its size or power.
_SITE_DAYS = 5
_SPREADS_FROM_PIXELS = 3
_FIERCE_MEGAWATTS = 300


def signs_of(scans: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """For each `asked` pixel. `scans` holds these, and all of the day before them."""
    near, minute = Neighbourhoods(scans, asked), schema.minutes(asked)
    satellite, names = pd.factorize(scans["satellite"])
    own_series = near.asked_cell * len(names) + names.get_indexer(pd.Index(asked["satellite"]))
    series = Timeline(near.cell * len(names) + satellite[near.row], schema.minutes(scans)[near.row])
    start, end = series.span(own_series, minute - _LOOKS_BACK_MINUTES, minute)
    looks = 1 + (end - start - 1) * imager_values(asked, "step_minutes") / _LOOK_MINUTES
    power = series.sums(scans["frp"].fillna(SATURATED_MEGAWATTS).to_numpy()[near.row])
    sun, fresh = sun_elevation(asked), scans[scans["is_fresh"]]
    cover = coarse_cover(*schema.coordinates(asked))
    signs = {
        "lasted": np.log(looks),
        # The lower the sun, the more it glints off clouds, water and solar farms.
        "low_sun": np.where(sun > 0, 1 - np.sin(np.radians(sun)), 0),
        "night": sun <= 0,
        "bare": np.isin(cover, [Cover.BARE, Cover.WATER, Cover.BUILT]),
        "burst": np.log(np.maximum(_count_around(fresh, asked, _BURST_MINUTES), 1)),
        "looks": looks,
        "is_lasting": (minute - series.steps(start) >= _NEARLY_AN_HOUR) & (end - start >= 4),
        "pixels": series.sums(np.ones(len(near.row)))[end - 1],
        "power": power[end - 1],
    }
    return pd.DataFrame(signs, asked.index)


def looks_like_fire(scans: pd.DataFrame, asked: pd.DataFrame, signs: pd.DataFrame) -> Mask:
    odds = np.exp(INTERCEPT + signs[list(WEIGHTS)].to_numpy(np.float64) @ list(WEIGHTS.values()))
    is_fire = odds / (1 + odds) >= RAISED_FROM
    fresh = scans[scans["is_fresh"]]
    is_field = is_open_farmland(*schema.coordinates(asked)) & ~stands_out(signs)
    fields = fresh[is_open_farmland(*schema.coordinates(fresh))]
    is_field &= _count_around(fields, asked, schema.MINUTES_PER_DAY) >= _FIELDS_A_DAY
    is_fire &= ~is_field | signs["is_lasting"].to_numpy()
    routine = is_fire & (
        _count_around(fresh, asked, schema.MINUTES_PER_DAY) >= _ROUTINE_SPOTS_A_DAY
    )
    if routine.any():
        power = asked["frp"][routine].fillna(np.inf)
        is_fire[routine] = power > _strongest_of_the_day(scans, asked[routine])
    return np.asarray(is_fire)


def stands_out(signs: pd.DataFrame) -> Mask:
    is_spreading = signs["pixels"] >= _SPREADS_FROM_PIXELS
    return np.asarray(is_spreading | (signs["power"] >= _FIERCE_MEGAWATTS))


def outlasts_glint(signs: pd.DataFrame) -> Mask:
    """What a place that is often hot must show. A solar farm flashes brighter than most fires."""
    return np.asarray(stands_out(signs) & (signs["night"] | signs["is_lasting"]))


def is_often_hot(earlier: pd.DataFrame, asked: pd.DataFrame) -> Mask:
    near, day = Neighbourhoods(earlier, asked), schema.days(asked)
    days = Timeline(near.cell, schema.days(earlier)[near.row])
    start, end = days.span(near.asked_cell, day - SCANS_KEPT_FOR.days, day - 1)
    return np.asarray(end - start >= _SITE_DAYS)


def _wide_cells(scans: pd.DataFrame, asked: pd.DataFrame) -> tuple[Ints, Ints]:
    codes, cells = pd.factorize(_WIDE.cells(*schema.coordinates(scans)))
    own = pd.Index(cells).get_indexer(pd.Index(_WIDE.cells(*schema.coordinates(asked))))
    return codes.astype(np.int64), own.astype(np.int64)


def _count_around(pixels: pd.DataFrame, asked: pd.DataFrame, minutes: int) -> Floats:
    """How many of these lie in each asked pixel's wide cell, in the minutes up to its own."""
    (cell, own), minute = _wide_cells(pixels, asked), schema.minutes(asked)
    timeline = Timeline(cell, schema.minutes(pixels))
    so_far = np.append(0, timeline.sums(np.ones(len(pixels))).cumsum())
    start, end = timeline.span(own, minute - minutes, minute)
    return np.asarray(so_far[end] - so_far[start])


def _strongest_of_the_day(scans: pd.DataFrame, asked: pd.DataFrame) -> Floats:
    """The strongest pixel of the wide cell, in the day before the last hour."""
    cell, own = _wide_cells(scans, asked)
    hourly = scans["frp"].groupby([cell, schema.minutes(scans) // 60]).max()
    hour = schema.minutes(asked) // 60
    before = (hourly.reindex(pd.MultiIndex.from_arrays([own, hour - n])) for n in range(1, 25))
    return np.asarray(np.fmax.reduce([each.to_numpy() for each in before], initial=0))
