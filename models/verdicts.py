"""The one place that decides a detection's class.

A model's probability goes through the rules in `predict_by_rules`, or for a paper preset is taken
as it is. `decide` then lets the users' known sites overrule that, and their corrections all else.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.persistence import at_established_site, at_fringe_of_site
from firesift.core.spreading import may_be_spreading, spreading
from firesift.models.reasons import FEWEST_PIXELS_OF_A_CLUSTER, reasons

Mask = NDArray[np.bool_]
NO_CLASS = -1

_FIRE_FROM = 0.5
_UNSURE_FROM = 0.2
_UNSURE_TO = 0.8
# A place watched on fewer of the past year's days is dismissed only where the model is sure.
_THIN_HISTORY_DAYS = 90
# A rule that overrules the model bounds its probability to match.
_MOST_P_FIRE_DISMISSED = 0.02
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
    at_sea = _at_sea(inputs)
    volcano_share = inputs["area_volcano_share"].to_numpy()
    at_volcano = volcano_share > 0.5
    # Lava spreads as well, so a surge at a labelled volcano is left to the model and a person.
    overrun = spreading(inputs) & ~at_volcano
    p_fire = np.where(overrun, np.maximum(p_fire, _LEAST_P_FIRE_SPREADING), p_fire)
    p_fire = np.where(at_sea, np.minimum(p_fire, _MOST_P_FIRE_DISMISSED), p_fire)
    p_fire = p_fire.round(_P_FIRE_DECIMALS)

    thin_history = inputs["watched_365d"].to_numpy() < _THIN_HISTORY_DAYS
    is_fire = p_fire >= np.where(thin_history, _UNSURE_FROM, _FIRE_FROM)
    classes = np.select(
        [at_sea, is_fire, at_volcano],
        [schema.OFFSHORE, schema.FIRE, schema.VOLCANO],
        schema.STATIC_LAND,
    )
    # By heat alone a gas flare looks like a volcano, and flares are far more common.
    maybe_volcano = (classes == schema.STATIC_LAND) & (volcano_share > 0)
    if maybe_volcano.any():
        classes[maybe_volcano] = volcano_or_static(maybe_volcano)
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
    """Each detection's `class`, `p_fire`, `review`, `reason`, and whether its heat is `usual`."""
    at_sea = _at_sea(inputs)
    is_fire = predicted.classes.codes == schema.FIRE
    established = at_established_site(inputs)
    is_spreading = spreading(inputs)
    surge_at_site = established & is_spreading
    # The shoreline can be kilometres out of date, so a new cluster just off it may be on land.
    in_cluster = inputs["area_day_pixels"].to_numpy() >= FEWEST_PIXELS_OF_A_CLUSTER
    new_cluster_at_sea = at_sea & in_cluster & ~established
    unsure = (predicted.p_fire >= _UNSURE_FROM) & (predicted.p_fire <= _UNSURE_TO)
    verdicts = pd.DataFrame(
        {
            "class": predicted.classes,
            "p_fire": predicted.p_fire,
            "review": unsure | new_cluster_at_sea | surge_at_site | (established & is_fire),
            "reason": reasons(inputs, at_sea, surge_at_site, is_fire),
            "usual": (established | at_fringe_of_site(inputs)) & ~is_spreading,
        },
        inputs.index,
    )
    if users is None:
        return verdicts
    overrun = users.at_known_site & is_fire & may_be_spreading(inputs)
    return _overruled(verdicts, users, overrun)


def _overruled(verdicts: pd.DataFrame, users: UserLabels, overrun: Mask) -> pd.DataFrame:
    """Apply the users' labels. A fire that has `overrun` a known site stays a fire."""
    verdicts = verdicts.astype({"reason": "str"})
    users_class = users.classes(overrun)
    has_class = users_class != NO_CLASS
    # By name, since a paper preset numbers its classes in its own way.
    verdicts.loc[has_class, "class"] = np.take(schema.CLASSES, users_class[has_class])

    dismissed = users.at_known_site & ~overrun
    p_fire = verdicts.loc[dismissed, "p_fire"]
    verdicts.loc[dismissed, "p_fire"] = p_fire.clip(upper=_MOST_P_FIRE_DISMISSED)
    verdicts.loc[dismissed, "reason"] = "known site: " + users.site_name[dismissed]
    verdicts.loc[dismissed, "review"] = False

    verdicts.loc[overrun, "reason"] = "spreading fire at known site: " + users.site_name[overrun]
    verdicts.loc[overrun, "review"] = True
    verdicts.loc[overrun, "usual"] = False

    corrected = users.is_corrected
    verdicts.loc[corrected, "p_fire"] = np.where(users_class[corrected] == schema.FIRE, 1.0, 0.0)
    verdicts.loc[corrected, "reason"] = "corrected by a user"
    verdicts.loc[corrected, "review"] = False
    verdicts.loc[corrected, "usual"] = False
    return verdicts


def _at_sea(inputs: pd.DataFrame) -> Mask:
    return np.asarray(inputs["open_sea"] > 0)
