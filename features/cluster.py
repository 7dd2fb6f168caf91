"""How large and how strong the heat around a detection is, up to its own overpass."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.features.grid import Floats, Grid, Tally, distinct, running_totals

_SCALES = {"site": Grid(0.75), "area": Grid(2.5), "district": Grid(10)}
# One overpass can span two six-minute granules.
_OVERPASS_MINUTES = 12


def clusters(rows: pd.DataFrame, past: pd.DataFrame) -> dict[str, Floats]:
    """Pixels and power in the last overpass and the last day, by the satellite that saw most."""
    minute = schema.minutes(rows)
    age = schema.minutes(past) - minute.min()
    past = past[(age >= -schema.MINUTES_PER_DAY) & (age <= np.ptp(minute))]
    satellites = [part for _, part in past.groupby("satellite", observed=True)]
    inputs = {}
    for scale, grid in _SCALES.items():
        cell = grid.cells(*schema.coordinates(rows))
        order, asked = np.lexsort((minute, cell)), distinct(cell)
        edges = minute[order] - np.array([[-1], [_OVERPASS_MINUTES], [schema.MINUTES_PER_DAY]])
        highest = np.zeros((2, len(rows), 2), np.int64)
        for part in satellites:
            frp = (np.nan_to_num(part["frp"]) * 100).round().astype(np.int64)
            values = np.stack([np.ones_like(frp), frp], axis=1)
            neighbourhoods = grid.neighbourhoods(*schema.coordinates(part))
            tally = Tally(neighbourhoods, schema.minutes(part), values, asked)
            totals = running_totals(tally.sums)[tally.before(cell[order], edges)]
            np.maximum(highest, totals[0] - totals[1:], out=highest)
        highest[:, order] = highest.copy()
        for span, sums in zip(("overpass", "day"), highest, strict=True):
            inputs[f"{scale}_{span}_pixels"] = sums[:, 0].astype(float)
            inputs[f"{scale}_{span}_frp"] = sums[:, 1] / 100
    return inputs
