"""Tests for heat far beyond what a place usually shows, as when a wildfire overruns a plant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# The last days, whose heat may be that of a fire that is still burning.
FRESH_DAYS = 3


@dataclass(frozen=True)
class Surge:
    """The least heat, within a few kilometres and in one day, that counts as a spreading fire."""

    pixels: int
    megawatts: int
    times_usual_pixels: int
    times_usual_power: int


# The labelled plants stay under 150 MW on their busiest days.
_WIDE = Surge(pixels=8, megawatts=150, times_usual_pixels=3, times_usual_power=5)
_FIERCE = Surge(pixels=3, megawatts=200, times_usual_pixels=1, times_usual_power=20)
_CLUSTER_PIXELS = 5
# Within 20 km and a day. The busiest oil fields show some 80 pixels and 550 MW.
_VAST_PIXELS = 100
_VAST_MEGAWATTS = 2000
# One flame lights up to about this many pixels in an overpass.
_PIXELS_A_FLARE = 4
# With a shorter past, what a place usually shows may be the fire itself.
_FEWEST_DAYS_OF_A_PAST = 30


def spreading(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections in a wide or fierce surge of heat. With no known past, it must be vast."""
    pixels = np.maximum(inputs["area_day_pixels"], inputs["area_fresh_pixels"] / FRESH_DAYS)
    power = np.fmax(inputs["area_day_frp"], inputs["area_fresh_frp_a_day"])
    usual_pixels = inputs["area_usual_pixels_a_day"]
    usual_power = inputs["area_usual_frp_a_day"]
    found = np.zeros(len(inputs), bool)
    for surge in (_WIDE, _FIERCE):
        least_pixels = np.maximum(usual_pixels * surge.times_usual_pixels, surge.pixels)
        least_power = np.maximum(usual_power * surge.times_usual_power, surge.megawatts)
        found |= np.asarray((pixels >= least_pixels) & (power >= least_power))
    is_vast = (
        (inputs["district_day_pixels"] >= _VAST_PIXELS)
        & (inputs["district_day_frp"] >= _VAST_MEGAWATTS)
        & (pixels >= _WIDE.pixels)
    )
    return np.asarray(found | (is_vast & usual_pixels.isna()))


def may_be_spreading(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """A looser test than `spreading`: many pixels or much power will do, even with no past."""
    pixels = np.maximum(inputs["area_day_pixels"], inputs["area_fresh_pixels"])
    usual_pixels = inputs["area_usual_pixels_a_day"].fillna(0)
    usual_power = inputs["area_usual_frp_a_day"].fillna(0)
    least_pixels = np.maximum(usual_pixels * _WIDE.times_usual_pixels, _CLUSTER_PIXELS)
    least_power = np.maximum(usual_power * _FIERCE.times_usual_power, _FIERCE.megawatts)
    clustered = pixels >= least_pixels
    fierce = inputs["area_day_frp"] >= least_power
    return np.asarray(spreading(inputs) | clustered | fierce)


def outgrows_its_flares(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """More pixels in an overpass than the surveyed flares, or the place's past, account for."""
    least_pixels = np.fmax(inputs["flares_near"] * _PIXELS_A_FLARE, _WIDE.pixels)
    has_past = np.asarray(inputs["area_age"] > _FEWEST_DAYS_OF_A_PAST)
    is_wide = np.asarray(inputs["area_overpass_pixels"] >= least_pixels)
    return np.asarray(is_wide & (~has_past | may_be_spreading(inputs)))
