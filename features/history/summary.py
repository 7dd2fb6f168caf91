"""A summary of some days' detections, which gives a place's past without a pass over its pixels.

Where pixels are many, as at a plant, it holds each satellite's running totals by day, so any span
of days costs two look-ups. Elsewhere it holds the few pixels. Either way the sums are exact.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firesift.core.cells import Grid, Ints, PixelGrid, Rectangles
from firesift.features.grid import running_totals
from firesift.features.history.day_sums import (
    KEYS_PER_SERIES,
    SERIES_PER_CELL,
    VALUES,
    DaySums,
    entry_keys,
    narrow_type,
)
from firesift.features.history.pixels import Pixels
from firesift.features.points import spread

SCALES: dict[str, Grid | PixelGrid] = {
    "spot": Grid(0.15, span=3),
    "site": Grid(0.5, span=3),
    "area": Grid(2.5),
    "cell": PixelGrid(),
}
# Raise it when the scales, the arrays, a value's unit or the order of the satellites changes.
# Stored summaries are then made anew.
LAYOUT = 1
Arrays = Mapping[str, NDArray[Any]]

# A cell is busy if heat has come back to it, and if totals take less time than its pixels would.
_BUSY_PIXELS_IN_CELL = 2
_BUSY_PIXELS_NEAR = 16
# A file of many days cuts the past at almost every day, and then single days are quicker to take.
_MOST_SPANS = 32


def summarise(pixels: Pixels) -> Arrays:
    """The arrays that `HistorySummary` reads."""
    arrays = {field.name: getattr(pixels, field.name) for field in fields(pixels)}
    days = arrays["days"] = np.unique(pixels.day)
    satellite_days = len(days) * len(np.unique(pixels.satellite))
    longitude, latitude = pixels.coordinates()
    for scale, grid in SCALES.items():
        cells, counts = np.unique(grid.cells(longitude, latitude), return_counts=True)
        cells = cells[counts >= _BUSY_PIXELS_IN_CELL]
        near = pixels.counts_near(grid.rectangles(cells))
        # In a land of many fires, only the busiest get totals: no more entries than pixels.
        order = np.argsort(-near, kind="stable")
        fits = np.cumsum(np.minimum(near[order], satellite_days)) <= len(pixels.place)
        busy = np.sort(cells[order[fits & (near[order] >= _BUSY_PIXELS_NEAR)]])
        sums = DaySums.joined(list(pixels.day_sums(busy, grid.rectangles(busy))))
        arrays |= {f"{scale}_{name}": values for name, values in _totals(sums, days).items()}
    return arrays


def _totals(sums: DaySums, days: Ints) -> Arrays:
    series, day = np.divmod(sums.keys, KEYS_PER_SERIES)
    is_first = np.diff(series, prepend=-1) > 0
    starts = np.flatnonzero(is_first)
    entries = (np.cumsum(is_first) - 1) * len(days) + np.searchsorted(days, day)
    arrays = {
        "series": series[starts],
        "entries": entries.astype(narrow_type(len(starts) * len(days))),
    }
    for name in VALUES[1:]:  # each entry is one day
        values = sums.values[name].astype(np.int64)
        # The totals wrap around in a narrow type, and differences within a series are still right.
        largest = np.add.reduceat(np.abs(values), starts).max(initial=0)
        arrays[name] = running_totals(values).astype(narrow_type(largest))
    return arrays


@dataclass(frozen=True)
class HistorySummary:
    arrays: Arrays
    # The days to take from it, in order. Any others have changed since, or are read from elsewhere.
    days: Ints

    def day_sums(
        self, scale: str, cells: Ints, rectangles: Rectangles, cuts: Ints
    ) -> Iterator[DaySums]:
        """The sums around these sorted cells. An entry never spans one of the days in `cuts`."""
        series = self.arrays[f"{scale}_series"]
        start = np.searchsorted(series, cells * SERIES_PER_CELL)
        stop = np.searchsorted(series, (cells + 1) * SERIES_PER_CELL)
        counts = stop - start
        is_counted = np.zeros(KEYS_PER_SERIES, bool)
        is_counted[self.days] = True
        yield self._from_totals(scale, spread(start, counts), cuts, is_counted)
        quiet = np.flatnonzero(counts == 0)
        pixels = Pixels(*(self.arrays[field.name] for field in fields(Pixels)))
        yield from pixels.day_sums(cells[quiet], rectangles[quiet], is_counted)

    def _from_totals(
        self, scale: str, series: Ints, cuts: Ints, is_counted: NDArray[np.bool_]
    ) -> DaySums:
        days, entries = self.arrays["days"], self.arrays[f"{scale}_entries"]

        def positions(bounds: Ints) -> Ints:
            # A search for another type would first convert all the entries.
            sought = (series[:, None] * len(days) + bounds).astype(entries.dtype)
            return np.searchsorted(entries, sought)

        # Spans of the summary's days, each counted whole or not at all.
        ends = np.array([0, len(days)])
        changes = np.flatnonzero(np.diff(is_counted[days])) + 1
        bounds = np.unique(np.concatenate([ends, np.searchsorted(days, cuts), changes]))
        if len(bounds) <= _MOST_SPANS:
            found = positions(bounds)
            row, span = np.nonzero(found[:, 1:] > found[:, :-1])
            start, stop, first_day = found[row, span], found[row, span + 1], days[bounds[span]]
        else:
            first, last = positions(ends).T
            counts = last - first
            row, start = np.repeat(np.arange(len(series)), counts), spread(first, counts)
            stop, first_day = start + 1, days[entries[start] % len(days)]
        counted = np.flatnonzero(is_counted[first_day])
        row, start, stop = row[counted], start[counted], stop[counted]
        values = {"days": (stop - start).astype(narrow_type(len(days)))}
        for name in VALUES[1:]:
            totals = self.arrays[f"{scale}_{name}"]
            values[name] = totals[stop] - totals[start]
        keys = entry_keys(self.arrays[f"{scale}_series"][series][row], first_day[counted])
        return DaySums(keys, values)
