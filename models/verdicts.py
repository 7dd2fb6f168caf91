"""The one place that decides a detection's class.

A model's probability goes through the rules in `predict_by_rules`, or for a paper preset is taken
as it is. `decide` lets the users' known sites overrule that, and `with_corrections` comes last.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.persistence import PERSISTENT_DAYS, at_fringe_of_site, comes_and_goes
from firesift.core.spreading import may_be_spreading, outgrows_its_flares, spreading
from firesift.models.places import Places
from firesift.models.reasons import Findings, reasons

Mask = NDArray[np.bool_]
NO_CLASS = -1

_FIRE_FROM = 0.5
_FIRE_FROM_ON_FAINT_RECORD = 0.1
_UNSURE_FROM = 0.2
_UNSURE_TO = 0.8
# Heat on fewer earlier days may be the start of a wildfire as well as of an eruption.
_FEWEST_DAYS_OF_LAVA = 5
# This close to a volcano, any new heat may be lava.
_VOLCANO_SLOPES_KM = 12
_FEWEST_PIXELS_ON_NEW_LAND = 2
_FEWEST_DAYS_OF_A_PLATFORM = 4
_MOST_PIXELS_OF_A_PLATFORM = 4
_FEWEST_DAYS_OF_A_STEADY_SPOT = 100
_FLARE_UP_TIMES_USUAL = 5
_FIERCE_PIXEL_MEGAWATTS = 200
# A rule that overrules the model bounds its probability to match.
_MOST_P_FIRE_DISMISSED = 0.02
_MOST_P_FIRE_FLARE_UP = 0.4
_LEAST_P_FIRE_SPREADING = 0.9
_P_FIRE_DECIMALS = 4


@dataclass(frozen=True)
class Prediction:
    """Each detection's class and probability of fire, before users have had their say."""

    classes: "pd.Categorical[str]"
    p_fire: NDArray[np.float64]


@dataclass(frozen=True)
class UserLabels:
    """What users say of each detection. A class is a position in `CLASSES`, or `NO_CLASS`."""

    site_name: NDArray[np.object_]
    site_class: NDArray[np.int64]
    corrected_class: NDArray[np.int64]

    def __getitem__(self, positions: NDArray[np.integer]) -> "UserLabels":
        return UserLabels(
            self.site_name[positions], self.site_class[positions], self.corrected_class[positions]
        )

    @property
    def at_known_site(self) -> Mask:
        return np.asarray(self.site_class != NO_CLASS)

    @property
    def is_corrected(self) -> Mask:
        return np.asarray(self.corrected_class != NO_CLASS)

    def classes(self, overrun: Mask) -> NDArray[np.int64]:
        """A correction, or else the known site's class unless fire has `overrun` the site."""
        site_class = np.where(overrun, NO_CLASS, self.site_class)
        return np.where(self.is_corrected, self.corrected_class, site_class)

    def training_classes(self, inputs: pd.DataFrame) -> NDArray[np.int64]:
        """The classes to learn in place of NASA's. What may be a fire at a site keeps NASA's."""
        return self.classes(overrun=may_be_spreading(inputs))


def predict_by_rules(
    inputs: pd.DataFrame,
    p_fire: NDArray[np.float64],
    volcano_or_static: Callable[[Mask], NDArray[np.intp]],
) -> Prediction:
    """`volcano_or_static` asks the model which of those two classes some of the rows are."""
    places = Places.of(inputs)
    not_fire = np.full(len(inputs), schema.STATIC_LAND)
    # By heat alone a gas flare looks like a volcano, and flares are far more common.
    maybe_lava = places.near_volcano & (p_fire < _FIRE_FROM)
    if maybe_lava.any():
        not_fire[maybe_lava] = volcano_or_static(maybe_lava)
    not_fire[places.labelled_volcano] = schema.VOLCANO
    is_lava = not_fire == schema.VOLCANO
    not_fire[places.at_sea & ~is_lava] = schema.OFFSHORE

    # Lava spreads as well, so a surge at a volcano is left to the model and a person.
    overrun = spreading(inputs) & ~is_lava
    p_fire = np.where(overrun, np.maximum(p_fire, _LEAST_P_FIRE_SPREADING), p_fire)
    flares_up = _is_flare_up(inputs) & ~overrun
    p_fire = np.where(flares_up, np.minimum(p_fire, _MOST_P_FIRE_FLARE_UP), p_fire)
    too_new_for_lava = inputs["area_days_365d"].to_numpy() < _FEWEST_DAYS_OF_LAVA
    too_new_for_lava &= is_lava & ~places.watched_volcano
    on_new_land = _maybe_on_new_land(inputs, places)
    p_fire = np.where(too_new_for_lava | on_new_land, np.maximum(p_fire, _FIRE_FROM), p_fire)
    unexplained = _is_unexplained(inputs, places)
    # A few hot days look like a plant to the model, but forest and its peat burn that long too.
    in_forest = unexplained & (inputs["mostly_forest"].to_numpy() > 0)
    days = inputs["site_days_365d"].to_numpy()
    lingers = in_forest & ~is_lava & (days > 0) & (days < PERSISTENT_DAYS)
    p_fire = np.where(lingers, np.maximum(p_fire, _UNSURE_FROM), p_fire)
    at_sea = places.at_sea & ~on_new_land
    p_fire = np.where(at_sea, np.minimum(p_fire, _MOST_P_FIRE_DISMISSED), p_fire)
    p_fire = p_fire.round(_P_FIRE_DECIMALS)

    # Where fire is the likelier story, heat is dismissed only if the model is sure.
    fire_from = np.select(
        [is_lava & places.watched_volcano, is_lava, _is_faint_record(inputs, places), unexplained],
        [_FIRE_FROM, _UNSURE_FROM, _FIRE_FROM_ON_FAINT_RECORD, _UNSURE_FROM],
        _FIRE_FROM,
    )
    is_fire = p_fire >= fire_from
    classes = np.where(is_fire, schema.FIRE, not_fire)
    return Prediction(pd.Categorical.from_codes(classes, class_names(schema.CLASSES)), p_fire)


def predict_most_likely(
    probabilities: NDArray[np.floating], p_fire: NDArray[np.float64], outputs: Sequence[str]
) -> Prediction:
    """The paper's way, with no rules. `probabilities` has a column for each of `outputs`."""
    classes = pd.Categorical.from_codes(probabilities.argmax(axis=1), class_names(outputs))
    return Prediction(classes, p_fire.round(_P_FIRE_DECIMALS))


def class_names(outputs: Sequence[str]) -> "pd.Index[str]":
    """Every class that an answer can have: a model's own, then any that only users can give."""
    return pd.Index([*outputs, *(name for name in schema.CLASSES if name not in outputs)])


def decide(
    inputs: pd.DataFrame, predicted: Prediction, users: UserLabels | None = None
) -> pd.DataFrame:
    """Each detection's answer, and whether its heat is `usual` for the site that it lies at."""
    places, p_fire = Places.of(inputs), predicted.p_fire
    is_fire = predicted.classes.codes == schema.FIRE
    is_volcano = np.asarray(predicted.classes == "volcano")
    is_spreading = spreading(inputs)
    unsure = (p_fire >= _UNSURE_FROM) & (p_fire <= _UNSURE_TO)
    on_slopes = inputs["volcano_km"].to_numpy() <= _VOLCANO_SLOPES_KM
    is_brief = inputs["area_days_365d"].to_numpy() < PERSISTENT_DAYS
    findings = Findings(
        is_fire=is_fire,
        is_volcano=is_volcano,
        surge_at_site=places.site & is_spreading,
        maybe_lava=is_fire & inputs["volcano_name"].notna().to_numpy() & (on_slopes | unsure),
        maybe_long_fire=is_volcano & is_brief & ~places.watched_volcano,
        wide_for_a_flare=~is_fire & places.listed_flare & outgrows_its_flares(inputs),
    )
    review = unsure | findings.surge_at_site | findings.maybe_lava
    review |= findings.maybe_long_fire | findings.wide_for_a_flare
    # Young heat in a forest may be a fire that smoulders under the canopy, and is seldom seen.
    may_smoulder = places.young & (inputs["mostly_forest"].to_numpy() > 0)
    faint_plant = at_fringe_of_site(inputs) | (comes_and_goes(inputs) & ~may_smoulder)
    review |= is_fire & (places.site | places.at_sea | faint_plant | (p_fire < _UNSURE_FROM))
    # With no known site to account for it, dismissed heat may be a fire that stays in one place.
    review |= ~is_fire & places.young & (~places.at_sea | places.near_shore)

    at_or_beside_site = (places.site & ~places.young) | faint_plant
    has_company = inputs["area_day_pixels"].to_numpy() > 1
    # At a site, only a fierce fire, or one that the model is sure of, makes an event.
    stands_out = is_spreading | ((p_fire > _UNSURE_TO) & has_company)
    stands_out |= is_fire & (inputs["frp"].to_numpy() >= _FIERCE_PIXEL_MEGAWATTS)
    is_sure_lava = is_volcano & ~findings.maybe_long_fire
    site_kind = places.site_kinds(is_fire, is_sure_lava).set_axis(inputs.index)
    verdicts = pd.DataFrame(
        {
            "class": predicted.classes,
            "p_fire": p_fire,
            "review": review,
            "reason": reasons(inputs, places, findings),
            "usual": at_or_beside_site & ~stands_out,
            "model_class": predicted.classes.copy(),
            "model_p_fire": p_fire,
            "site_kind": site_kind,
            "site_name": inputs["volcano_name"].where(site_kind == "volcano"),
        },
        inputs.index,
    )
    if users is None:
        return verdicts
    overrun = users.at_known_site & is_fire & may_be_spreading(inputs)
    return _at_known_sites(verdicts, users, overrun)


def _at_known_sites(verdicts: pd.DataFrame, users: UserLabels, overrun: Mask) -> pd.DataFrame:
    """A fire that has `overrun` a known site stays a fire."""
    verdicts = verdicts.astype({"reason": "str"})
    dismissed = users.at_known_site & ~overrun
    # By name, since a paper preset numbers its classes in its own way.
    verdicts.loc[dismissed, "class"] = np.take(schema.CLASSES, users.site_class[dismissed])

    p_fire = verdicts.loc[dismissed, "p_fire"]
    verdicts.loc[dismissed, "p_fire"] = p_fire.clip(upper=_MOST_P_FIRE_DISMISSED)
    verdicts.loc[dismissed, "reason"] = "known site: " + users.site_name[dismissed]
    verdicts.loc[dismissed, "review"] = False

    verdicts.loc[overrun, "reason"] = "spreading fire at known site: " + users.site_name[overrun]
    verdicts.loc[overrun, "review"] = True
    verdicts.loc[overrun, "usual"] = False

    return verdicts


def with_corrections(verdicts: pd.DataFrame, corrected_class: NDArray[np.int64]) -> pd.DataFrame:
    """People's corrections overrule all else. A row that has none has `NO_CLASS`."""
    corrected = corrected_class != NO_CLASS
    if not corrected.any():
        return verdicts
    verdicts, classes = verdicts.astype({"reason": "str"}), corrected_class[corrected]
    verdicts.loc[corrected, "class"] = np.take(schema.CLASSES, classes)
    verdicts.loc[corrected, "p_fire"] = np.where(classes == schema.FIRE, 1.0, 0.0)
    verdicts.loc[corrected, "reason"] = "corrected by a user"
    verdicts.loc[corrected, "review"] = False
    verdicts.loc[corrected, "usual"] = False
    return verdicts


def _is_unexplained(inputs: pd.DataFrame, places: Places) -> Mask:
    """New heat on ground that can burn, with no site anywhere near."""
    little_fuel = (inputs["mostly_bare"] > 0) | (inputs["mostly_built"] > 0)
    near_a_site = (inputs["flares_near"] > 0) | (inputs["atlas_sample_wide"] > 0)
    return np.asarray(places.young & ~little_fuel & ~near_a_site)


def _is_flare_up(inputs: pd.DataFrame) -> Mask:
    """One strong pixel on a spot that is hot all year. The labelled VIIRS archives have few."""
    is_steady = inputs["spot_days_365d"] >= _FEWEST_DAYS_OF_A_STEADY_SPOT
    is_strong = inputs["frp_of_usual"] >= _FLARE_UP_TIMES_USUAL
    return np.asarray(is_steady & is_strong & (inputs["area_overpass_pixels"] == 1))


def _is_faint_record(inputs: pd.DataFrame, places: Places) -> Mask:
    """MODIS heat at no known plant or steady flare, or where NASA mostly labelled fires.

    Its wide pixels can't tell a field that is burnt again and again from a small plant.
    """
    static_share = inputs["site_static_share"].fillna(inputs["atlas_static_share"])
    no_plant = ~(places.atlas_site | places.established) | (static_share < 0.5)
    steady_flare = places.listed_flare & (inputs["flare_recent_share"] == 1)
    return np.asarray((inputs["modis"] > 0) & no_plant & ~steady_flare)


def _maybe_on_new_land(inputs: pd.DataFrame, places: Places) -> Mask:
    """New heat just off the shoreline, which can be kilometres out of date."""
    in_cluster = inputs["district_day_pixels"].to_numpy() >= _FEWEST_PIXELS_ON_NEW_LAND
    # A lone pixel by night is likelier a ship or a rig, and FIRMS gives glint low confidence.
    clear_by_day = (inputs["night"] == 0) & (inputs["confidence"] > 0)
    is_brief = inputs["site_days_365d"].to_numpy() < _FEWEST_DAYS_OF_A_PLATFORM
    is_wide = inputs["area_overpass_pixels"].to_numpy() > _MOST_PIXELS_OF_A_PLATFORM
    is_new = places.young & (is_brief | is_wide)
    # A platform's flame is also seen, fainter, in pixels some way off.
    beside_site = (inputs["flare_km"] < 2.5) | (inputs["atlas_sample_km"] < 2.5)
    return np.asarray(places.near_shore & (in_cluster | clear_by_day) & is_new & ~beside_site)
