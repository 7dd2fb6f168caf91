"""The inputs that describe a place's past.

Days are counted for each satellite apart, and the highest count is kept. Shares and means pool
the satellites. Neither grows when a satellite joins, nor shrinks when one of several ends.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import UNITS_PER_DEGREE, Floats, Ints, in_units
from firesift.core.spreading import FRESH_DAYS
from firesift.features.grid import FRP_UNITS_PER_MEGAWATT, running_totals, share
from firesift.features.history.day_sums import (
    KEYS_PER_SERIES,
    SERIES_PER_CELL,
    DaySums,
    entry_keys,
)
from firesift.features.history.periods import (
    AGES,
    HISTORY_DAYS,
    PERIOD_AT_AGE,
    Withheld,
)
from firesift.features.history.pixels import Pixels
from firesift.features.history.summary import SCALES, HistorySummary
from firesift.features.observation import WatchedDays

# How far the widest scale reaches from a detection.
HISTORY_KM = 3.75
# Standard processing, which alone has labels, arrives two to five months late.
LABEL_DELAY_DAYS = 150
Inputs = dict[str, NDArray[Any]]

_CELL_INPUTS = (
    *("days_30d", "days_365d", "days_old", "months_365d", "months", "rate_30d", "rate_365d"),
    *("rate_old", "rate_months", "static_pixels", "static_share"),
)
# Other inputs are divided by these, so they keep their full precision.
_DIVISORS = ("frp_a_pixel", "usual_frp_a_day", "usual_pixels_a_day")
# Few enough that each block reuses the memory of the last.
_PLACES_PER_BLOCK = 8192


@dataclass(frozen=True)
class _Span:
    ages: tuple[int, int]
    # The values that are summed between those ages.
    values: tuple[str, ...]


_SPANS = {
    "all": _Span((0, HISTORY_DAYS), ("days", "pixels", "night", "frp", "heat", "heat_squared")),
    "fresh": _Span((0, FRESH_DAYS), ("days", "pixels", "frp")),
    "old": _Span((30, HISTORY_DAYS), ("days", "pixels", "frp")),
    "labelled": _Span((LABEL_DELAY_DAYS, HISTORY_DAYS), ("labelled", "static", "volcano")),
}


def site_history(
    rows: pd.DataFrame,
    past: pd.DataFrame,
    summaries: Sequence[HistorySummary],
    watched: WatchedDays,
    withheld: Withheld,
    threads: int,
) -> Inputs:
    """The inputs of each row's place, from the days before the row's own.

    A day that one of the `summaries` gives is not taken from `past`.
    """
    history = _History(rows, past, summaries, watched, withheld, threads)
    # Each scale lies within the last, so it has a past only where that one has.
    area = history.at_scale("area", np.ones(len(rows), bool))
    site = history.at_scale("site", area["age"] > 0)
    spot = history.at_scale("spot", site["age"] > 0)
    # NASA's static labels end sharply at a plant's edge. One cell's past shows where, but without
    # labels to go by, it only makes the edges of a plant look like fires.
    is_labelled = ~np.isnan(site["static_share"])
    cell = history.at_scale("cell", is_labelled)
    inputs = history.watched_days()
    for scale, found in {"spot": spot, "site": site, "area": area}.items():
        inputs |= {f"{scale}_{name}": values for name, values in found.items()}
    for name in _CELL_INPUTS:
        inputs[f"cell_{name}"] = np.where(is_labelled, cell[name], np.nan)
    return inputs


class _History:
    """Looks each place up once for each view: a day, with what was watched and is withheld."""

    def __init__(
        self,
        rows: pd.DataFrame,
        past: pd.DataFrame,
        summaries: Sequence[HistorySummary],
        watched: WatchedDays,
        withheld: Withheld,
        threads: int,
    ) -> None:
        # As exact as the pixels of the past are, and as a detection's id.
        self._longitude, self._latitude = (
            in_units(degrees) / UNITS_PER_DEGREE for degrees in schema.coordinates(rows)
        )
        hole = withheld.first_period * len(AGES) + withheld.stop_period
        self._view, keys = pd.factorize(
            (watched.kind * len(AGES) ** 2 + hole) * 2 + withheld.labels
        )
        example = np.empty(len(keys), np.int64)
        example[self._view] = np.arange(len(rows))
        self._day, self._withheld = schema.days(rows)[example], withheld[example]
        self._seen = self._withheld.by_period(watched.at_ages(watched.kind[example], AGES))

        past_day = schema.days(past)
        is_needed = past_day < self._day.max()
        for summary in summaries:
            is_needed &= ~np.isin(past_day, summary.days)
        self._pixels, self._summaries = Pixels.of(past[is_needed]), summaries
        self._cuts, self._threads = np.unique(self._day[:, None] - AGES), threads
        # The inputs of a place with no past, in each view.
        self._of_views = _compact(_Counts(len(keys)).inputs(self._seen, np.arange(len(keys))))

    def watched_days(self) -> Inputs:
        ages = (30, 365, HISTORY_DAYS)
        return {f"watched_{age}d": _within_age(self._seen, age)[self._view] for age in ages}

    def at_scale(self, scale: str, is_asked: NDArray[np.bool_]) -> Inputs:
        """The inputs of every row. Those that are not asked for have no past."""
        if not is_asked.any() or not (len(self._pixels.place) or self._summaries):
            return self._without_a_past
        cells = SCALES[scale].cells(self._longitude[is_asked], self._latitude[is_asked])
        views = len(self._day)
        places, place_of_asked = np.unique(
            cells * views + self._view[is_asked], return_inverse=True
        )
        # A block ends only where a cell does, so that no cell is summed twice.
        cell = places // views
        starts = np.unique(np.searchsorted(cell, cell[_PLACES_PER_BLOCK::_PLACES_PER_BLOCK]))
        blocks = np.split(places, starts[starts > 0])
        with ThreadPoolExecutor(self._threads) as pool:
            parts = list(pool.map(partial(self._of_places, scale), blocks))
        parts.append(self._of_views)
        place = len(places) + self._view
        place[is_asked] = place_of_asked
        return {name: np.concatenate([part[name] for part in parts])[place] for name in parts[0]}

    def _of_places(self, scale: str, places: Ints) -> Inputs:
        cell, view = np.divmod(places, len(self._day))
        cells = pd.unique(cell)
        rectangles = SCALES[scale].rectangles(cells)
        parts = list(self._pixels.day_sums(cells, rectangles))
        for summary in self._summaries:
            parts += summary.day_sums(scale, cells, rectangles, self._cuts)
        counts = _Counts(len(places))
        counts.add(DaySums.joined(parts), cell, self._day[view], self._withheld[view])
        return _compact(counts.inputs(self._seen, view))

    @cached_property
    def _without_a_past(self) -> Inputs:
        """A file of one day has none, and its inputs are then the same at every scale."""
        return {name: values[self._view] for name, values in self._of_views.items()}


def _compact(inputs: dict[str, Floats]) -> Inputs:
    return {
        name: values.astype(np.float64 if name in _DIVISORS else np.float32)
        for name, values in inputs.items()
    }


def _within_age(by_period: NDArray[Any], age: int) -> NDArray[Any]:
    """The sum of each column's counts over its last `age` days."""
    return np.asarray(by_period[: PERIOD_AT_AGE[age]].sum(axis=0))


def _months_with_any(by_period: NDArray[Any]) -> NDArray[np.bool_]:
    first_month = _within_age(by_period, 30) > 0
    return np.vstack([first_month, by_period[PERIOD_AT_AGE[30] :] > 0])


class _Counts:
    """What the satellites saw around some places, at one scale."""

    def __init__(self, count: int) -> None:
        self._highest = {
            name: np.zeros(count)
            for name in (
                *(f"days_{age}d" for age in (7, 30, 365)),
                *("days_old", "months_365d", "months", "age", "fresh_pixels", "static_pixels"),
            )
        }
        self._pooled = {
            name: {value: np.zeros(count, np.int64) for value in span.values}
            for name, span in _SPANS.items()
        }

    def add(self, sums: DaySums, cell: Ints, day: Ints, withheld: Withheld) -> None:
        """Add what came before `day` in each `cell`. Look-ups are fastest if those are sorted."""
        if not len(sums.keys):
            return
        series, entry_day = np.divmod(sums.keys, KEYS_PER_SERIES)
        # The periods before the first entry are empty, and a young workspace has many.
        ages = AGES[: max(np.searchsorted(AGES, day.max() - entry_day.min()), 1) + 1]
        totals = {name: running_totals(values) for name, values in sums.values.items()}
        for satellite in np.flatnonzero(np.bincount(series % SERIES_PER_CELL)):
            keys = entry_keys(cell * SERIES_PER_CELL + satellite, 0)
            # Only places with any past at all need the look-up of every period.
            start, stop = np.searchsorted(sums.keys, [keys, keys + day])
            chosen = np.flatnonzero(stop > start)
            days = np.maximum(day[chosen] - ages[:, None], 0)
            entries = np.searchsorted(sums.keys, keys[chosen] + days)
            self._add_satellite(chosen, totals, entries, withheld[chosen])

    def _add_satellite(
        self, chosen: Ints, totals: dict[str, Ints], entries: Ints, withheld: Withheld
    ) -> None:
        sums: dict[str, dict[str, Any]] = {}
        for name, span in _SPANS.items():
            shown = withheld.shown_between(entries, span.ages)
            sums[name] = {
                value: sum(totals[value][stop] - totals[value][start] for start, stop in shown)
                for value in span.values
            }
        for values in sums["labelled"].values():
            values[withheld.labels] = 0
        for name, pooled in self._pooled.items():
            for value, total in pooled.items():
                total[chosen] += sums[name][value]
        hot = withheld.by_period(totals["days"][entries])
        months = _months_with_any(hot)
        found = {f"days_{age}d": _within_age(hot, age) for age in (7, 30, 365)}
        found |= {
            "days_old": sums["old"]["days"],
            "months_365d": months[:12].sum(axis=0),
            "months": months.sum(axis=0),
            "age": ((hot > 0) * AGES[1 : len(entries), None].astype(np.int16)).max(axis=0),
            "fresh_pixels": sums["fresh"]["pixels"],
            "static_pixels": sums["labelled"]["static"],
        }
        for name, values in found.items():
            self._highest[name][chosen] = np.maximum(self._highest[name][chosen], values)

    def inputs(self, seen: NDArray[Any], view: Ints) -> dict[str, Floats]:
        """`seen` has the watched days in each period, and each place's column in it is `view`."""
        highest = self._highest
        every, fresh, old, labelled = (
            self._pooled[name] for name in ("all", "fresh", "old", "labelled")
        )
        heat = share(every["heat"], every["night"])
        heat_variance = share(every["heat_squared"], every["night"]) - heat**2
        rates = {
            f"rate_{age}d": share(highest[f"days_{age}d"], _within_age(seen, age)[view])
            for age in (7, 30, 365)
        }
        rates |= {
            "rate_old": share(highest["days_old"], seen[PERIOD_AT_AGE[30] :].sum(axis=0)[view]),
            "rate_months": share(highest["months"], _months_with_any(seen).sum(axis=0)[view]),
        }
        return (
            highest
            | {name: np.minimum(rate, 1) for name, rate in rates.items()}
            | {
                "night_share": share(every["night"], every["pixels"]),
                "heat": heat,
                "heat_spread": np.sqrt(np.maximum(heat_variance, 0)),
                "pixels_a_day": share(every["pixels"], every["days"]),
                "frp_a_pixel": share(every["frp"], every["pixels"]) / FRP_UNITS_PER_MEGAWATT,
                "fresh_frp_a_day": share(fresh["frp"], fresh["days"]) / FRP_UNITS_PER_MEGAWATT,
                "usual_frp_a_day": share(old["frp"], old["days"]) / FRP_UNITS_PER_MEGAWATT,
                "usual_pixels_a_day": share(old["pixels"], old["days"]),
                "static_share": share(labelled["static"], labelled["labelled"]),
                "volcano_share": share(labelled["volcano"], labelled["labelled"]),
            }
        )
