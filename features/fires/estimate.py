"""How much a fire has burnt, from its overpasses alone.

`benchmarks/burnt.py` fits the weights to the Greek Fire Service's hectares of 2020 to 2022.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats
from firesift.core.sensors import VIIRS, sensor_values

# Of a constant, and of the columns of `signs_of`. The last is the most of its pixels' area.
WEIGHTS = (-4.66, 1.1, 0.36, 0.74, 1.04, 0.31, 0.96)
# The logarithms of the factors to the 10th and 90th percentiles, for estimates of these sizes.
SIZES_KM2 = (0.02, 1, 20)
BELOW, ABOVE = (-0.68, -3.21, -0.13), (1.89, 1.3, 0.53)
_DAY_HOURS = (6, 19)
# Of a pixel, for files that give no power.
_USUAL_MEGAWATTS = 5


def signs_of(fires: pd.DataFrame, overpasses: pd.DataFrame) -> pd.DataFrame:
    """Each is a mean over the sharpest satellites that saw it, however many those are."""
    solar_hour = (schema.minutes(overpasses) / 60 + overpasses["longitude"] / 15) % 24
    passes = overpasses.assign(
        pixel_km=sensor_values(overpasses, "pixel_km"),
        frp=overpasses["frp"].where(
            overpasses["frp"] > 0, _USUAL_MEGAWATTS * overpasses["detections"]
        ),
        by_night=overpasses["detections"].mask(solar_hour.between(*_DAY_HOURS), 0),
    )
    seen = passes.groupby(["event_id", "satellite"], sort=False).agg(
        {"detections": "sum", "by_night": "sum", "frp": "max", "pixel_km": "first"}
    )
    seen = seen[seen["pixel_km"] == seen["pixel_km"].groupby(level=0).transform("min")]
    signs = {
        "pixels": np.log(seen["detections"]),
        "power": np.log1p(seen["frp"]),
        "coarseness": np.log(seen["pixel_km"] / VIIRS.pixel_km),
        "by_night": seen["by_night"] / seen["detections"],
    }
    means = pd.DataFrame(signs).groupby(level=0).mean().reindex(fires["id"]).set_axis(fires.index)
    return means.assign(
        in_forest=fires["land_cover"].astype("str").str.startswith("forest", na=False)
    )


def burnt_km2(signs: pd.DataFrame, area_km2: Floats, weights: Sequence[float] = WEIGHTS) -> Floats:
    """A small fire follows its signs. The larger it is, the nearer it comes to its pixels' area."""
    by_signs = np.exp(weights[0] + signs.to_numpy(np.float64) @ weights[1:-1])
    return np.asarray(1 / np.hypot(1 / by_signs, 1 / (weights[-1] * area_km2)))


def log_factors(km2: Floats, at_sizes: Sequence[float]) -> Floats:
    return np.asarray(np.interp(np.log(km2), np.log(SIZES_KM2), at_sizes))


def estimates(fires: pd.DataFrame, overpasses: pd.DataFrame) -> pd.DataFrame:
    """`burnt_km2`, with `burnt_low_km2` and `burnt_high_km2` for its 80% range."""
    best = burnt_km2(signs_of(fires, overpasses), fires["area_km2"].to_numpy(np.float64))
    low, high = (best * np.exp(log_factors(best, side)) for side in (BELOW, ABOVE))
    figures = {"burnt_km2": best, "burnt_low_km2": low, "burnt_high_km2": high}
    return pd.DataFrame(figures, fires.index).round(3)
