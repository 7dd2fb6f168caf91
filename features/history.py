"""A place's past: on how many earlier days it was hot, how steadily, and how NASA labelled it.

Days are counted for each satellite apart, and the highest count is kept. Shares and means pool
the satellites. Neither grows when a satellite joins, nor shrinks when one of several ends.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints, PixelGrid
from firesift.core.spreading import FRESH_DAYS
from firesift.features.grid import (
    FRP_UNITS_PER_MEGAWATT,
    Nearby,
    Tally,
    distinct,
    frp_units,
    running_totals,
)
from firesift.features.observation import WatchedDays

# Keyless archives can end 21 months before the feeds begin, and this still leaves over a year.
HISTORY_DAYS = 1095
# Standard processing, which alone has labels, arrives two to five months late.
LABEL_DELAY_DAYS = 150
# Ages in days that bound the periods counted: the last days, then months, then quarters.
AGES = np.array(
    [0, FRESH_DAYS, 7, 14, *range(30, 331, 30), 365, *range(455, 1006, 91), HISTORY_DAYS]
)
_PERIOD_AT_AGE = {int(age): position for position, age in enumerate(AGES)}
PERIODS = len(AGES) - 1
_MONTH_STARTS = [0, *range(_PERIOD_AT_AGE[30], PERIODS)]

_CELL_INPUTS = (
    *("days_30d", "days_365d", "days_old", "months_365d", "months", "rate_30d", "rate_365d"),
    *("rate_old", "rate_months", "static_pixels", "static_share"),
)
_SCALES = {"spot": Grid(0.15, span=3), "site": Grid(0.5, span=3), "area": Grid(2.5)}
# How far the area reaches from a detection, and how far the smaller scales do.
HISTORY_KM = 3.75
_CLOSE_KM = 1.0
HISTORY_COLUMNS = [
    *("acquired_at", "latitude", "longitude", "satellite"),
    *("bright_ti4", "bright_ti5", "frp", "daynight", "type"),
]
# The columns of the values that are summed.
_DAYS, _PIXELS, _NIGHT, _FRP, _HEAT, _HEAT_SQUARED, _LABELLED, _STATIC, _VOLCANO = range(9)
# Spans of age over which those values are summed.
_SPANS = {
    "all": (0, HISTORY_DAYS),
    "fresh": (0, FRESH_DAYS),
    "old": (30, HISTORY_DAYS),
    "labelled": (LABEL_DELAY_DAYS, HISTORY_DAYS),
}


@dataclass(frozen=True)
class Withheld:
    """For each detection, periods of its past to leave out, and whether to leave out labels.

    Training uses it to imitate young workspaces and the hole between archives and feeds.
    """

    first_period: Ints
    stop_period: Ints
    labels: NDArray[np.bool_]

    @classmethod
    def nothing(cls, count: int) -> "Withheld":
        return cls(np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count, bool))

    @classmethod
    def everything(cls, count: int) -> "Withheld":
        """All of the past is left out, as on a workspace's first night."""
        return cls(np.zeros(count, np.int64), np.full(count, PERIODS), np.ones(count, bool))

    def __getitem__(self, chosen: Ints) -> "Withheld":
        return Withheld(self.first_period[chosen], self.stop_period[chosen], self.labels[chosen])

    def by_period(self, totals: Ints) -> Ints:
        """Turn running totals at `AGES` into a count for each period."""
        period = np.arange(PERIODS)
        shown = (period < self.first_period[:, None]) | (period >= self.stop_period[:, None])
        counts = (totals[:, :-1] - totals[:, 1:]).astype(np.int16)
        counts[~shown] = 0
        return np.asarray(counts)

    def over_span(self, totals: Ints, entries: Ints, ages: tuple[int, int]) -> Ints:
        """Sum values between two ages. `entries` are positions in `totals` at `AGES`."""
        young, old = _PERIOD_AT_AGE[ages[0]], _PERIOD_AT_AGE[ages[1]]
        each = np.arange(len(entries))
        hole_young = entries[each, self.first_period.clip(young, old)]
        hole_old = entries[each, self.stop_period.clip(young, old)]
        whole = totals[entries[:, young]] - totals[entries[:, old]]
        return np.asarray(whole - (totals[hole_young] - totals[hole_old]))


def site_history(
    rows: pd.DataFrame, past: pd.DataFrame, watched: WatchedDays, withheld: Withheld
) -> dict[str, Floats]:
    """The inputs that describe each row's place, from the days before the row's own."""
    day = schema.days(rows)
    past = past[schema.days(past) < day.max()]
    seen = withheld.by_period(watched.at_ages(AGES))
    inputs = {f"watched_{age}d": _within_age(seen, age) for age in (30, 365, HISTORY_DAYS)}
    # Narrowing the past first pays only where it is much larger than the rows.
    close = past
    if len(past) > 2 * len(rows):
        close = past[Nearby(*schema.coordinates(rows), _CLOSE_KM).holds(*schema.coordinates(past))]

    @cache
    def without_a_past() -> dict[str, Floats]:
        """A file of one day has none, and its inputs are then the same at every scale."""
        return _Counts(np.zeros_like(day), day, withheld).inputs(seen)

    def at_scale(grid: Grid | PixelGrid, reached: pd.DataFrame) -> dict[str, Floats]:
        if reached.empty:
            return without_a_past()
        cells = grid.cells(*schema.coordinates(rows))
        counts, asked = _Counts(cells, day, withheld), distinct(cells)
        for _, part in reached.groupby("satellite", observed=True):
            neighbourhoods = grid.neighbourhoods(*schema.coordinates(part))
            counts.add(Tally(neighbourhoods, schema.days(part), _values(part), asked))
        return counts.inputs(seen)

    for scale, grid in _SCALES.items():
        found = at_scale(grid, past if scale == "area" else close)
        inputs |= {f"{scale}_{name}": values for name, values in found.items()}
    # NASA's static labels end sharply at a plant's edge. One cell's past shows where, but without
    # labels to go by, it only makes the edges of a plant look like fires.
    unlabelled = np.isnan(inputs["site_static_share"])
    cell = at_scale(PixelGrid(), close)
    for name in _CELL_INPUTS:
        inputs[f"cell_{name}"] = np.where(unlabelled, np.nan, cell[name])
    return inputs


def _within_age(by_period: Ints, age: int) -> NDArray[Any]:
    """The sum of each row's counts over its last `age` days."""
    return np.asarray(by_period[:, : _PERIOD_AT_AGE[age]].sum(axis=1))


def _values(past: pd.DataFrame) -> Ints:
    """What each detection adds to a tally, in the columns `_DAYS` to `_VOLCANO`."""
    label = past["type"].to_numpy(np.int64, na_value=-1)
    night = (past["daynight"] == "N").to_numpy()
    # By night the contrast between the two bands is the source's own, free of sunlight.
    contrast = np.nan_to_num(past["bright_ti4"] - past["bright_ti5"]).round()
    heat = np.where(night, contrast, 0)
    one = np.ones(len(past))
    frp = frp_units(past)
    static, volcano = label >= schema.STATIC_LAND, label == schema.VOLCANO
    columns = one, one, night, frp, heat, heat**2, label >= 0, static, volcano
    return np.stack(columns).astype(np.int64).T


def share(part: NDArray[np.number], whole: NDArray[np.number]) -> Floats:
    """A ratio that is missing where there is nothing to divide by."""
    return np.asarray(np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0))


class _Counts:
    """What the satellites saw in each detection's neighbourhood, at one scale."""

    def __init__(self, cell: Ints, day: Ints, withheld: Withheld) -> None:
        self._cell, self._day, self._withheld = cell, day, withheld
        count = len(cell)
        self.highest = {
            name: np.zeros(count)
            for name in (
                *(f"days_{age}d" for age in (7, 30, 365)),
                *("days_old", "months_365d", "months", "age", "fresh_pixels", "static_pixels"),
            )
        }
        self.pooled = {span: np.zeros((count, _VOLCANO + 1), np.int64) for span in _SPANS}

    @cached_property
    def _order(self) -> Ints:
        return np.lexsort((self._day, self._cell))

    def add(self, tally: Tally) -> None:
        """Add what one satellite saw."""
        cell, day, order = self._cell, self._day, self._order
        reach = tally.before(cell[order, None], day[order, None] - AGES[[-1, 0]])
        # Only rows with any past at all need the look-up of every period.
        chosen = order[reach[:, 1] > reach[:, 0]]
        entries = tally.before(cell[chosen], day[chosen] - AGES[:, None]).T
        withheld = self._withheld[chosen]
        tally.sums[:, _DAYS] = 1  # each entry is one day, whatever its number of pixels
        totals = running_totals(tally.sums)
        sums = {span: withheld.over_span(totals, entries, ages) for span, ages in _SPANS.items()}
        sums["labelled"][withheld.labels] = 0
        for span, values in sums.items():
            self.pooled[span][chosen] += values
        hot = withheld.by_period(entries)
        months = np.add.reduceat(hot, _MONTH_STARTS, axis=1) > 0
        found = {f"days_{age}d": _within_age(hot, age) for age in (7, 30, 365)}
        found |= {
            "days_old": sums["old"][:, _DAYS],
            "months_365d": months[:, :12].sum(axis=1),
            "months": months.sum(axis=1),
            "age": np.where(hot > 0, AGES[1:], 0).max(axis=1),
            "fresh_pixels": sums["fresh"][:, _PIXELS],
            "static_pixels": sums["labelled"][:, _STATIC],
        }
        for name, values in found.items():
            self.highest[name][chosen] = np.maximum(self.highest[name][chosen], values)

    def inputs(self, seen: Ints) -> dict[str, Floats]:
        """`seen` has the number of watched days in each period, for each detection."""
        highest = self.highest
        every, fresh, old, labelled = (self.pooled[span].T for span in _SPANS)
        heat = share(every[_HEAT], every[_NIGHT])
        heat_variance = share(every[_HEAT_SQUARED], every[_NIGHT]) - heat**2
        months_seen = (np.add.reduceat(seen, _MONTH_STARTS, axis=1) > 0).sum(axis=1)
        rates = {
            f"rate_{age}d": share(highest[f"days_{age}d"], _within_age(seen, age))
            for age in (7, 30, 365)
        }
        rates |= {
            "rate_old": share(highest["days_old"], seen[:, _PERIOD_AT_AGE[30] :].sum(axis=1)),
            "rate_months": share(highest["months"], months_seen),
        }
        return (
            highest
            | {name: np.minimum(rate, 1) for name, rate in rates.items()}
            | {
                "night_share": share(every[_NIGHT], every[_PIXELS]),
                "heat": heat,
                "heat_spread": np.sqrt(np.maximum(heat_variance, 0)),
                "pixels_a_day": share(every[_PIXELS], every[_DAYS]),
                "frp_a_pixel": share(every[_FRP], every[_PIXELS]) / FRP_UNITS_PER_MEGAWATT,
                "fresh_frp_a_day": share(fresh[_FRP], fresh[_DAYS]) / FRP_UNITS_PER_MEGAWATT,
                "usual_frp_a_day": share(old[_FRP], old[_DAYS]) / FRP_UNITS_PER_MEGAWATT,
                "usual_pixels_a_day": share(old[_PIXELS], old[_DAYS]),
                "static_share": share(labelled[_STATIC], labelled[_LABELLED]),
                "volcano_share": share(labelled[_VOLCANO], labelled[_LABELLED]),
            }
        )
