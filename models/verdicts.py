"""The one place that decides a detection's class.

A model's probability goes through the `RULES`, or for a paper preset is taken as it is. `decide`
lets the users' known sites overrule that, and `with_corrections` comes last.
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
from firesift.models.rules import (
    FIRE_FROM,
    MOST_P_FIRE_DISMISSED,
    RULES,
    UNSURE_FROM,
    UNSURE_TO,
    Evidence,
    Rule,
)

Mask = NDArray[np.bool_]
NO_CLASS = -1
NO_RULE = -1

# This close to a volcano, any new heat may be lava.
_VOLCANO_SLOPES_KM = 12
_FIERCE_PIXEL_MEGAWATTS = 200
_P_FIRE_DECIMALS = 4


@dataclass(frozen=True)
class Prediction:
    """Each detection's class and probability of fire, before users have had their say."""

    classes: "pd.Categorical[str]"
    p_fire: NDArray[np.float64]
    # The position in `RULES` of the one that overruled the model, or `NO_RULE`.
    rule: NDArray[np.int64]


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
    is_volcano: Callable[[Mask], Mask],
    rules: Sequence[Rule] = RULES,
) -> Prediction:
    """`is_volcano` asks the model whether some of the rows are likelier that than a plant."""
    places = Places.of(inputs)
    # By heat alone a gas flare looks like a volcano, and flares are far more common.
    asked = places.near_volcano & (p_fire < UNSURE_TO)
    looks_like_lava = np.zeros(len(inputs), bool)
    if asked.any():
        looks_like_lava[asked] = is_volcano(asked)
    looks_like_lava |= places.lava_before

    evidence = Evidence(inputs, places, looks_like_lava)
    ruled, is_fire = p_fire.round(_P_FIRE_DECIMALS), p_fire.round(_P_FIRE_DECIMALS) >= FIRE_FROM
    deciding, is_open = np.full(len(inputs), NO_RULE), np.ones(len(inputs), bool)
    for rule in rules:
        chosen = np.flatnonzero(is_open & rule.applies(evidence))
        is_open[chosen] = False
        ruled[chosen] = ruled[chosen].clip(rule.least_p_fire, rule.most_p_fire)
        overruled = chosen[(ruled[chosen] >= rule.fire_from) != is_fire[chosen]]
        is_fire[overruled], deciding[overruled] = ~is_fire[overruled], RULES.index(rule)
    classes = np.select(
        [is_fire, looks_like_lava, places.at_sea],
        [schema.FIRE, schema.VOLCANO, schema.OFFSHORE],
        schema.STATIC_LAND,
    )
    names = class_names(schema.CLASSES)
    return Prediction(pd.Categorical.from_codes(classes, names), ruled, deciding)


def predict_most_likely(
    probabilities: NDArray[np.floating], p_fire: NDArray[np.float64], outputs: Sequence[str]
) -> Prediction:
    """The paper's way, with no rules. `probabilities` has a column for each of `outputs`."""
    classes = pd.Categorical.from_codes(probabilities.argmax(axis=1), class_names(outputs))
    return Prediction(classes, p_fire.round(_P_FIRE_DECIMALS), np.full(len(p_fire), NO_RULE))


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
    unsure = (p_fire >= UNSURE_FROM) & (p_fire <= UNSURE_TO)
    on_slopes = inputs["volcano_km"].to_numpy() <= _VOLCANO_SLOPES_KM
    is_brief = inputs["area_days_365d"].to_numpy() < PERSISTENT_DAYS
    findings = Findings(
        is_fire=is_fire,
        is_volcano=is_volcano,
        surge_at_site=places.site & is_spreading,
        maybe_lava=is_fire & inputs["volcano_name"].notna().to_numpy() & (on_slopes | unsure),
        maybe_long_fire=is_volcano & is_brief & ~places.lava_before,
        maybe_fire_by_lava=is_volcano & _is_off_the_vent(inputs),
        wide_for_a_flare=~is_fire & places.listed_flare & outgrows_its_flares(inputs),
    )
    review = unsure | findings.surge_at_site | findings.maybe_lava
    review |= findings.maybe_long_fire | findings.maybe_fire_by_lava | findings.wide_for_a_flare
    # Young heat in a forest may be a fire that smoulders under the canopy, and is seldom seen.
    may_smoulder = places.young & (inputs["mostly_forest"].to_numpy() > 0)
    faint_plant = at_fringe_of_site(inputs) | (comes_and_goes(inputs) & ~may_smoulder)
    review |= is_fire & (places.site | places.at_sea | faint_plant | (p_fire < UNSURE_FROM))
    # With no known site to account for it, dismissed heat may be a fire that stays in one place.
    review |= ~is_fire & places.young & (~places.at_sea | places.near_shore)

    at_or_beside_site = (places.site & ~places.young) | faint_plant
    has_company = inputs["area_day_pixels"].to_numpy() > 1
    # At a site, only a fierce fire, or one that the model is sure of, makes an event.
    stands_out = is_spreading | ((p_fire > UNSURE_TO) & has_company)
    stands_out |= is_fire & (inputs["frp"].to_numpy() >= _FIERCE_PIXEL_MEGAWATTS)
    is_sure_lava = is_volcano & ~findings.maybe_long_fire
    site_kind = places.site_kinds(is_fire, is_sure_lava).set_axis(inputs.index)
    verdicts = pd.DataFrame(
        {
            "class": predicted.classes,
            "p_fire": p_fire,
            "review": review,
            "reason": reasons(inputs, places, findings),
            "rule": pd.Categorical.from_codes(predicted.rule, pd.Index([r.name for r in RULES])),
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


def _is_off_the_vent(inputs: pd.DataFrame) -> Mask:
    """New or unusually wide heat, on ground that can burn."""
    is_new_ground = inputs["site_days_365d"] == 0
    is_wide = may_be_spreading(inputs) & (inputs["spot_days_30d"] < PERSISTENT_DAYS)
    return np.asarray((is_new_ground | is_wide) & ~(inputs["mostly_bare"] > 0))


def _at_known_sites(verdicts: pd.DataFrame, users: UserLabels, overrun: Mask) -> pd.DataFrame:
    """A fire that has `overrun` a known site stays a fire."""
    verdicts = verdicts.astype({"reason": "str", "rule": "str"})
    dismissed = users.at_known_site & ~overrun
    # By name, since a paper preset numbers its classes in its own way.
    verdicts.loc[dismissed, "class"] = np.take(schema.CLASSES, users.site_class[dismissed])

    p_fire = verdicts.loc[dismissed, "p_fire"]
    verdicts.loc[dismissed, "p_fire"] = p_fire.clip(upper=MOST_P_FIRE_DISMISSED)
    verdicts.loc[dismissed, "reason"] = "known site: " + users.site_name[dismissed]
    verdicts.loc[dismissed, "review"] = False
    verdicts.loc[dismissed, "rule"] = "known_site"

    verdicts.loc[overrun, "reason"] = "spreading fire at known site: " + users.site_name[overrun]
    verdicts.loc[overrun, "review"] = True
    verdicts.loc[overrun, "usual"] = False

    return verdicts


def with_corrections(verdicts: pd.DataFrame, corrected_class: NDArray[np.int64]) -> pd.DataFrame:
    """People's corrections overrule all else. A row that has none has `NO_CLASS`."""
    corrected = corrected_class != NO_CLASS
    if not corrected.any():
        return verdicts
    verdicts = verdicts.astype({"reason": "str", "rule": "str"})
    classes = corrected_class[corrected]
    verdicts.loc[corrected, "rule"] = "correction"
    verdicts.loc[corrected, "class"] = np.take(schema.CLASSES, classes)
    verdicts.loc[corrected, "p_fire"] = np.where(classes == schema.FIRE, 1.0, 0.0)
    verdicts.loc[corrected, "reason"] = "corrected by a user"
    verdicts.loc[corrected, "review"] = False
    verdicts.loc[corrected, "usual"] = False
    return verdicts
