"""The rules that stand between a model's probability of fire and a detection's class.

The first rule that applies to a detection is its only one. Most lean towards fire, since a missed
fire is the costlier mistake. `benchmarks/rules.py` measures each by leaving it out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core.persistence import PERSISTENT_DAYS
from firesift.core.spreading import spreading
from firesift.models.places import Places

Mask = NDArray[np.bool_]
FIRE_FROM = 0.5
UNSURE_FROM = 0.2
UNSURE_TO = 0.8
MOST_P_FIRE_DISMISSED = 0.02


@dataclass(frozen=True)
class Evidence:
    """What the rules go by, for each detection."""

    inputs: pd.DataFrame
    places: Places
    # Whether it is lava, if it is no fire.
    looks_like_lava: Mask

    @cached_property
    def is_unexplained(self) -> Mask:
        """New heat on ground that can burn, with no site anywhere near."""
        inputs = self.inputs
        little_fuel = (inputs["mostly_bare"] > 0) | (inputs["mostly_built"] > 0)
        near_a_site = (inputs["flares_near"] > 0) | (inputs["atlas_sample_wide"] > 0)
        return np.asarray(self.places.young & ~little_fuel & ~near_a_site)


@dataclass(frozen=True)
class Rule:
    name: str
    applies: Callable[[Evidence], Mask]
    fire_from: float = FIRE_FROM
    # A rule that overrules the model bounds its probability to match.
    least_p_fire: float = 0
    most_p_fire: float = 1


def _new_land(evidence: Evidence) -> Mask:
    """New heat just off the shoreline, which can be kilometres out of date."""
    inputs, places = evidence.inputs, evidence.places
    in_cluster = inputs["district_day_pixels"] > 1
    # A lone pixel by night is likelier a ship or a rig, and FIRMS gives glint low confidence.
    clear_by_day = (inputs["night"] == 0) & (inputs["confidence"] > 0)
    # A platform is hot for longer, in fewer pixels, and is seen fainter some way off.
    is_brief_or_wide = (inputs["site_days_365d"] < 4) | (inputs["area_overpass_pixels"] > 4)
    beside_site = (inputs["flare_km"] < 2.5) | (inputs["atlas_sample_km"] < 2.5)
    is_new = places.young & is_brief_or_wide & ~beside_site
    return np.asarray(places.near_shore & (in_cluster | clear_by_day) & is_new)


def _open_sea(evidence: Evidence) -> Mask:
    return evidence.places.at_sea


def _surge(evidence: Evidence) -> Mask:
    """Far more heat than the place usually shows. Lava spreads as well."""
    return spreading(evidence.inputs) & ~evidence.looks_like_lava


def _flare_up(evidence: Evidence) -> Mask:
    """One strong pixel on a spot that is hot all year. The labelled VIIRS archives have few."""
    inputs = evidence.inputs
    is_strong = (inputs["frp_of_usual"] >= 5) & (inputs["area_overpass_pixels"] == 1)
    return np.asarray((inputs["spot_days_365d"] >= 100) & is_strong)


def _lava_without_fuel(evidence: Evidence) -> Mask:
    """In a crater that has long been hot, or by night on bare ground, whose grass burns by day."""
    inputs = evidence.inputs
    in_crater = evidence.places.lava_before & (inputs["spot_days_old"] >= PERSISTENT_DAYS)
    by_night = (inputs["night"] > 0) | (inputs["area_night_share"] > 0.3)
    is_bare = evidence.looks_like_lava & (inputs["mostly_bare"] > 0)
    return np.asarray(in_crater | (is_bare & by_night))


def _lava_as_before(evidence: Evidence) -> Mask:
    return evidence.places.lava_before


def _new_lava(evidence: Evidence) -> Mask:
    """The first days of heat may be the start of a wildfire as well as of an eruption."""
    return np.asarray(evidence.looks_like_lava & (evidence.inputs["area_days_365d"] < 5))


def _quiet_volcano(evidence: Evidence) -> Mask:
    return evidence.looks_like_lava


def _smouldering_forest(evidence: Evidence) -> Mask:
    """A few hot days look like a plant to the model, but forest and its peat burn that long too."""
    inputs = evidence.inputs
    lingers = inputs["site_days_365d"].between(1, PERSISTENT_DAYS - 1)
    return np.asarray(evidence.is_unexplained & (inputs["mostly_forest"] > 0) & lingers)


def _faint_modis_record(evidence: Evidence) -> Mask:
    """MODIS heat at no known plant or steady flare, or where NASA mostly labelled fires.

    Its wide pixels can't tell a field that is burnt again and again from a small plant.
    """
    inputs, places = evidence.inputs, evidence.places
    static_share = inputs["site_static_share"].fillna(inputs["atlas_static_share"])
    no_plant = ~(places.atlas_site | places.established) | (static_share < 0.5)
    steady_flare = places.listed_flare & (inputs["flare_recent_share"] == 1)
    return np.asarray((inputs["modis"] > 0) & no_plant & ~steady_flare)


def _unexplained(evidence: Evidence) -> Mask:
    return evidence.is_unexplained


RULES = (
    Rule("new_land", _new_land, least_p_fire=FIRE_FROM),
    Rule("open_sea", _open_sea, most_p_fire=MOST_P_FIRE_DISMISSED),
    Rule("surge", _surge, least_p_fire=0.9),
    Rule("flare_up", _flare_up, most_p_fire=0.4),
    Rule("lava_without_fuel", _lava_without_fuel, fire_from=UNSURE_TO),
    Rule("lava_as_before", _lava_as_before),
    Rule("new_lava", _new_lava, least_p_fire=FIRE_FROM),
    Rule("quiet_volcano", _quiet_volcano, fire_from=UNSURE_FROM),
    Rule("smouldering_forest", _smouldering_forest, least_p_fire=FIRE_FROM),
    Rule("faint_modis_record", _faint_modis_record, fire_from=0.1),
    Rule("unexplained", _unexplained, fire_from=UNSURE_FROM),
)
