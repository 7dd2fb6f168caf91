"""How large and how strong the heat around a detection is, up to its own overpass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints
from firesift.core.sensors import OVERPASS_MINUTES
from firesift.features.grid import (
    FRP_UNITS_PER_MEGAWATT,
    TICKS_PER_CELL,
    distinct,
    frp_units,
    running_totals,
    tally_keys,
)

_SCALES = {"site": Grid(0.75), "area": Grid(2.5), "district": Grid(10)}
_SPAN_MINUTES = {"overpass": OVERPASS_MINUTES, "day": schema.MINUTES_PER_DAY}


@dataclass(frozen=True)
class _Seen:
    """One satellite's recent pixels."""

    longitude: Floats
    latitude: Floats
    minute: Ints
    frp: Ints


def clusters(rows: pd.DataFrame, past: pd.DataFrame) -> dict[str, Floats]:
    """Pixels and power in the last overpass and the last day, by the satellite that saw most."""
    minute, past_minute = schema.minutes(rows), schema.minutes(past)
    earliest = minute.min() - schema.MINUTES_PER_DAY
    is_recent = (past_minute >= earliest) & (past_minute <= minute.max())
    longitude, latitude = schema.coordinates(past)
    frp, satellite = frp_units(past), past["satellite"].cat.codes.to_numpy()
    seen = []
    for code in np.flatnonzero(np.bincount(satellite[is_recent])):
        chosen = np.flatnonzero(is_recent & (satellite == code))
        seen.append(_Seen(longitude[chosen], latitude[chosen], past_minute[chosen], frp[chosen]))
    inputs = {}
    for scale, grid in _SCALES.items():
        # A fire's pixels share their minute, and many of them their cell.
        keys = tally_keys(grid.cells(*schema.coordinates(rows)), minute)
        asked, of_row = np.unique(keys, return_inverse=True)
        for name, sums in _highest_sums(asked, seen, grid).items():
            inputs[f"{scale}_{name}"] = sums[of_row]
    return inputs


def _highest_sums(asked: Ints, seen: list[_Seen], grid: Grid) -> dict[str, Floats]:
    """For each span of time, the most pixels and power that one satellite saw around each key."""
    cells = distinct(asked // TICKS_PER_CELL)
    highest = {
        f"{span}_{name}": np.zeros(len(asked))
        for span in _SPAN_MINUTES
        for name in ("pixels", "frp")
    }
    for part in seen:
        # With a row for each of a point's cells, which is how they lie in memory.
        around = grid.neighbourhoods(part.longitude, part.latitude).T
        is_asked = cells.get_indexer(pd.Index(around.ravel(), copy=False)) >= 0
        kept = np.flatnonzero(is_asked)
        pixel = kept % len(part.minute)
        keys = tally_keys(around.ravel()[kept], part.minute[pixel])
        order = np.argsort(keys)
        keys, totals = keys[order], running_totals(part.frp[pixel[order]])
        stop = np.searchsorted(keys, asked, side="right")
        for span, length in _SPAN_MINUTES.items():
            start = np.searchsorted(keys, asked - length)
            found = {
                f"{span}_pixels": stop - start,
                f"{span}_frp": (totals[stop] - totals[start]) / FRP_UNITS_PER_MEGAWATT,
            }
            for name, values in found.items():
                np.maximum(highest[name], values, out=highest[name])
    return highest
