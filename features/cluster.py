"""How large and how strong the heat around a detection is, up to its own overpass."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints
from firesift.core.overpass import OVERPASS_MINUTES
from firesift.features.grid import (
    FRP_UNITS_PER_MEGAWATT,
    Tally,
    distinct,
    frp_units,
    running_totals,
)

_SCALES = {"site": Grid(0.75), "area": Grid(2.5), "district": Grid(10)}
_SPAN_MINUTES = {"overpass": OVERPASS_MINUTES, "day": schema.MINUTES_PER_DAY}
_PIXELS, _FRP = range(2)


def clusters(rows: pd.DataFrame, past: pd.DataFrame) -> dict[str, Floats]:
    """Pixels and power in the last overpass and the last day, by the satellite that saw most."""
    minute, past_minute = schema.minutes(rows), schema.minutes(past)
    earliest = minute.min() - schema.MINUTES_PER_DAY
    recent = past[(past_minute >= earliest) & (past_minute <= minute.max())]
    satellites = [part for _, part in recent.groupby("satellite", observed=True)]
    inputs = {}
    for scale, grid in _SCALES.items():
        for span, sums in _highest_sums(rows, satellites, grid).items():
            inputs[f"{scale}_{span}_pixels"] = sums[:, _PIXELS].astype(float)
            inputs[f"{scale}_{span}_frp"] = sums[:, _FRP] / FRP_UNITS_PER_MEGAWATT
    return inputs


def _highest_sums(
    rows: pd.DataFrame, satellites: list[pd.DataFrame], grid: Grid
) -> dict[str, Ints]:
    """For each span of time, the most pixels and power that one satellite saw around each row."""
    cell, minute = grid.cells(*schema.coordinates(rows)), schema.minutes(rows)
    asked = distinct(cell)
    order = np.lexsort((minute, cell))  # look-ups are fastest in this order
    cell, minute = cell[order], minute[order]
    highest = {span: np.zeros((len(rows), 2), np.int64) for span in _SPAN_MINUTES}
    for part in satellites:
        frp = frp_units(part)
        values = np.column_stack([np.ones_like(frp), frp])
        neighbourhoods = grid.neighbourhoods(*schema.coordinates(part))
        tally = Tally(neighbourhoods, schema.minutes(part), values, asked)
        totals = running_totals(tally.sums)
        until_now = totals[tally.before(cell, minute + 1)]
        for span, length in _SPAN_MINUTES.items():
            before_span = totals[tally.before(cell, minute - length)]
            np.maximum(highest[span], until_now - before_span, out=highest[span])
    for sums in highest.values():
        sums[order] = sums.copy()  # back to the order of the rows
    return highest
