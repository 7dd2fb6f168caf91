"""NASA's labels, with their known errors mended or set aside.

All of this uses hindsight, such as later days and the survey of the row's own year. So it only
ever gives labels, and never an input.
"""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints
from firesift.core.lists import PublishedLists
from firesift.features import labels
from firesift.features.grid import Tally, distinct, running_totals
from firesift.features.points import pairs_within
from firesift.models.verdicts import NO_CLASS

REACH_KM = 30
_SITE, _AREA = Grid(0.75), Grid(2.0)
# The bounds of the twelve months around a row, in days from it.
_MONTHS = np.arange(-180, 181, 30)
_PIXELS, _NIGHT, _STATIC, _VOLCANO = range(4)
# Wildfires move on, so that a square of 4 km is not hot on so many of 60 days.
_LAVA_DAYS = 12


def km_to(places: pd.DataFrame, rows: pd.DataFrame, reach_km: float = REACH_KM) -> Floats:
    """The distance from each row to the nearest place, or infinity beyond the reach."""
    pairs = pairs_within(reach_km, schema.coordinates(rows), schema.coordinates(places))
    return pairs.reduce(np.minimum, pairs.km, np.inf)


def km_to_flare_of_same_year(rows: pd.DataFrame, lists: PublishedLists) -> Floats:
    km = np.full(len(rows), np.inf)
    year = rows["acquired_at"].dt.year.to_numpy()
    for each in np.unique(year):
        survey = lists.flares[lists.flares["year"] == each]
        km[year == each] = km_to(survey, rows.loc[year == each, ["longitude", "latitude"]], 3)
    return km


class _Hindsight:
    """What each row's square showed in the half year before it and the half year after."""

    def __init__(self, rows: pd.DataFrame, past: pd.DataFrame, grid: Grid) -> None:
        label = past["type"].to_numpy(np.int64)
        night = (past["daynight"] == "N").to_numpy()
        values = np.column_stack(
            [np.ones_like(label), night, label >= schema.STATIC_LAND, label == schema.VOLCANO]
        )
        cells = grid.cells(*schema.coordinates(rows))
        neighbourhoods = grid.neighbourhoods(*schema.coordinates(past))
        tally = Tally(neighbourhoods, schema.days(past), values, distinct(cells))
        entries = tally.before(cells[:, None], schema.days(rows)[:, None] + _MONTHS)
        days_by_month, totals = np.diff(entries), running_totals(tally.sums)
        self.days = days_by_month.sum(axis=1)
        self.days_within_a_month = days_by_month[:, 5:7].sum(axis=1)
        self.months = (days_by_month > 0).sum(axis=1)
        sums = totals[entries[:, -1]] - totals[entries[:, 0]]
        self.shares = sums / np.maximum(sums[:, [_PIXELS]], 1)


def mended_classes(rows: pd.DataFrame, past: pd.DataFrame, lists: PublishedLists) -> Ints:
    """Each row's class, or `NO_CLASS` where it is in doubt. `past` holds their neighbours."""
    nasa = labels.classes(rows)
    site, area = _Hindsight(rows, past, _SITE), _Hindsight(rows, past, _AREA)
    flare_km = km_to_flare_of_same_year(rows, lists)
    is_modis = (rows["instrument"] == "MODIS").to_numpy()
    is_night = (rows["daynight"] == "N").to_numpy()
    called_fire = nasa == schema.FIRE

    at_flare = flare_km < np.where(is_modis, 1, 0.75)
    repeats = site.days >= 3
    lasts_all_year = (site.days >= 16) & (site.months >= 7) & (site.shares[:, _NIGHT] > 0.3)
    near_volcano = km_to(lists.volcanoes, rows) < REACH_KM
    is_lava = (
        near_volcano
        & (area.days_within_a_month >= _LAVA_DAYS)
        & (area.shares[:, _NIGHT] > 0.4)
        & (area.shares[:, _STATIC] == 0)
        & np.isinf(flare_km)
    )
    beside_site = np.isfinite(flare_km) | (area.shares[:, _STATIC] > 0.3)
    # Cane fields and dumps burn by day in many months, and MODIS can't tell them from a plant.
    by_day_only = is_modis & (site.shares[:, _NIGHT] <= 0.3)
    in_doubt = (
        at_flare
        | (beside_site & is_night)
        | (site.shares[:, _STATIC] > 0.3)
        | (area.shares[:, _VOLCANO] > 0.1)
        | ((site.days >= 8) & (site.months >= 5) & ~by_day_only)
    )
    one_off = (nasa == schema.STATIC_LAND) & (area.days < 3) & np.isinf(flare_km)
    one_off |= (nasa == schema.VOLCANO) & (area.months < 2) & ~is_lava & ~is_night
    mended = {
        schema.VOLCANO: called_fire & is_lava,
        schema.STATIC_LAND: called_fire & ((at_flare & (repeats | is_night)) | lasts_all_year),
        NO_CLASS: (called_fire & in_doubt) | one_off,
    }
    return np.select(list(mended.values()), list(mended), nasa)


def sample_classes(rows: pd.DataFrame, lists: PublishedLists) -> Ints:
    """The same for sampled rows, which have no neighbours to judge by."""
    nasa, flare_km = labels.classes(rows), km_to_flare_of_same_year(rows, lists)
    sites = rows[nasa != schema.FIRE]
    beside_site = (flare_km < 1.5) | (km_to(sites, rows, 1) < 0.75)
    called_fire = nasa == schema.FIRE
    return np.select(
        [called_fire & (flare_km < 0.75), called_fire & beside_site, nasa == schema.VOLCANO],
        [schema.STATIC_LAND, NO_CLASS, NO_CLASS],
        nasa,
    )
