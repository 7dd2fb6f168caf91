"""Every test of whether a place is a persistent source of heat, such as a plant or a flare.

They are of two kinds. A `HotCellRule` looks back over a whole year of rows, later days included, so
it may list places and choose rows, but never score one. The functions read a detection's model
inputs, which hold only what was known at its own time.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import PixelGrid
from firesift.core.sensors import MODIS, VIIRS

# Too long for a wildfire, and too often for the burning of a field.
PERSISTENT_DAYS = 10
_PERSISTENT_MONTHS = 4

# Peat and coal heaps smoulder for months, so a source no older than this may be a fire.
_YOUNG_DAYS = 90
# A site that was missed in so many surveys, or quiet in so many watched years, has closed.
_CLOSED_AFTER = 3

_SUMMIT_KM = 3
_FRINGE_SHARE_OF_DAYS = 1 / 7
_FRINGE_FEWEST_DAYS = 5
# A weaker pixel may be a plant's edge, or a small plant.
_WEAK_MEGAWATTS = 5
# One or two hot days may be chance.
_FEWEST_DAYS_OF_A_HABIT = 3


@dataclass(frozen=True)
class HotCellRule:
    """A pixel-sized cell is persistent if it was hot on so many days, in so many months."""

    fewest_days: int
    fewest_months: int
    within_calendar_year: bool

    def holds(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Whether each row lies in such a cell."""
        month = rows["acquired_at"].to_numpy("datetime64[M]").astype(np.int64)
        keys = [PixelGrid().cells(*schema.coordinates(rows))]
        if self.within_calendar_year:
            keys.append(month // 12)
        times = pd.DataFrame({"day": schema.days(rows), "month": month})
        hot = times.groupby(keys).transform("nunique")
        return np.asarray((hot["day"] >= self.fewest_days) & (hot["month"] >= self.fewest_months))


# The places of the `sites` layer.
LISTED_SITE = HotCellRule(PERSISTENT_DAYS, _PERSISTENT_MONTHS, within_calendar_year=False)
# Where NASA's "vegetation fire" is not believed. It is stricter, since it discards a label.
DISPUTED_CELL = HotCellRule(16, _PERSISTENT_MONTHS, within_calendar_year=True)


def at_established_site(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections at a place that was persistent before the past month.

    The past month doesn't count, so that a long wildfire can't make a site of itself.
    """
    return np.asarray(inputs["site_days_old"] >= PERSISTENT_DAYS)


def at_fringe_of_site(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Weak pixels in an area that has long been hot every week or so: the edge of a plant."""
    often_hot = inputs["area_rate_365d"] >= _FRINGE_SHARE_OF_DAYS
    enough_days = inputs["area_days_365d"] >= _FRINGE_FEWEST_DAYS
    long_hot = (inputs["area_age"] > _YOUNG_DAYS) | (inputs["atlas_days_near"] >= 1)
    weak = inputs["frp"] < _WEAK_MEGAWATTS
    return np.asarray(often_hot & enough_days & long_hot & weak)


def comes_and_goes(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Weak pixels on a spot that has been hot on odd nights for weeks: a plant that is seldom seen.

    Fields are burnt by day, a wildfire moves on, and peat that smoulders is seen on most days.
    """
    has_habit = inputs["site_days_365d"] >= _FEWEST_DAYS_OF_A_HABIT
    same_spot = inputs["spot_age"] > PERSISTENT_DAYS
    by_night = (inputs["night"] > 0) & (inputs["site_night_share"] > 0.5)
    now_and_then = inputs["site_rate_7d"] < 0.5
    weak = inputs["frp"] < _WEAK_MEGAWATTS
    return np.asarray(has_habit & same_spot & by_night & now_and_then & weak)


def is_young(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections at a place that is not known to have been hot before the last three months."""
    long_hot = (inputs["site_age"] > _YOUNG_DAYS) & (
        inputs["site_days_old"] >= _FEWEST_DAYS_OF_A_HABIT
    )
    return np.asarray(~long_hot & ~at_listed_flare(inputs) & ~at_atlas_site(inputs))


def at_listed_flare(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections at a gas flare of one of the latest surveys."""
    is_close = inputs["flare_km"] <= _scatter_km(inputs)
    return np.asarray(is_close & (inputs["flare_missed_surveys"] < _CLOSED_AFTER))


def at_atlas_site(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections at a site of the atlas. Fields that burn in many months, by day, are none."""
    labelled = inputs["atlas_static_share"] + inputs["atlas_volcano_share"]
    is_site = (labelled > 0.5) | (inputs["atlas_night_share"] > 0.5)
    is_open = (inputs["atlas_quiet_years"] < _CLOSED_AFTER) & (inputs["atlas_days_near"] >= 1)
    in_archives = (inputs["atlas_km"] <= _scatter_km(inputs)) & is_site & is_open
    # NASA has labelled some wildfires as sites, but those burnt in one year only.
    came_back = inputs["atlas_sample_years"] > 1
    in_sample = (inputs["atlas_sample_km"] <= _scatter_km(inputs)) & came_back
    return np.asarray(in_archives | in_sample)


def at_labelled_volcano(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections where NASA labelled most earlier heat as a volcano's."""
    return np.asarray(_volcano_share(inputs) > 0.5)


def had_lava_before(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections where NASA has labelled lava, or on a summit that was hot in earlier years.

    NASA labels some craters as static sources, or as fires.
    """
    in_atlas = (inputs["atlas_days_near"] > 0) | (inputs["atlas_sample_near"] > 0)
    on_hot_summit = (inputs["volcano_km"] < _SUMMIT_KM) & in_atlas & ~(inputs["mostly_built"] > 0)
    is_labelled = _volcano_share(inputs) > 0
    return np.asarray(
        at_labelled_volcano(inputs) | (is_labelled | on_hot_summit) & ~at_listed_flare(inputs)
    )


def near_volcano(inputs: pd.DataFrame) -> NDArray[np.bool_]:
    """Detections within lava's reach of a listed volcano, or where NASA has labelled one."""
    return np.asarray((_volcano_share(inputs) > 0) | inputs["volcano_name"].notna())


def _volcano_share(inputs: pd.DataFrame) -> NDArray[np.float64]:
    in_atlas = np.fmax(inputs["atlas_volcano_share"], inputs["atlas_sample_volcano_share"])
    return np.asarray(np.fmax(in_atlas, inputs["area_volcano_share"]))


def _scatter_km(inputs: pd.DataFrame) -> NDArray[np.float64]:
    return np.where(inputs["modis"] > 0, MODIS.scatter_km, VIIRS.scatter_km)
