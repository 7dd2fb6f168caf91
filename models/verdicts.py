"""From a probability to the class, flag and reason in the layer. Every model shares these rules."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema

Mask = NDArray[np.bool_]
_UNSURE = (0.2, 0.8)
# A place watched on fewer of the past year's days is dismissed only where the model is sure.
_THIN_HISTORY_DAYS = 90
# The two rules below overrule the model, and bound its probability to match.
P_FIRE_DISMISSED = 0.02
_P_FIRE_SPREADING = 0.9
# A fire spreads if, within a few kilometres in a day, it has so many pixels and megawatts, and so
# many times the place's usual pixels and power. It is wide or it is fierce. The labelled plants
# stay under 150 MW on their busiest days.
_SPREADING = ((8, 150, 3, 5), (3, 200, 1, 20))
_FAINT_MEGAWATTS = 5
_FIERCE_MEGAWATTS = 200
_CLUSTER_PIXELS = 5
_KNOWN_SITE_DAYS = 10


def spreading(inputs: pd.DataFrame) -> Mask:
    """Heat far beyond what a place with a known past usually shows, as when fire overruns it."""
    pixels = np.maximum(inputs["area_day_pixels"], inputs["area_fresh_pixels"] / 3)
    power = np.fmax(inputs["area_day_frp"], inputs["area_fresh_frp_a_day"])
    usual_pixels, usual_power = inputs["area_usual_pixels_a_day"], inputs["area_usual_frp_a_day"]
    passed = [
        (pixels >= np.maximum(usual_pixels * times_pixels, fewest_pixels))
        & (power >= np.maximum(usual_power * times_power, megawatts))
        for fewest_pixels, megawatts, times_pixels, times_power in _SPREADING
    ]
    return np.asarray(np.any(passed, axis=0))


def may_be_spreading(inputs: pd.DataFrame) -> Mask:
    """Also true of wide or fierce heat where little was seen before, so no site explains it."""
    pixels = np.maximum(inputs["area_day_pixels"], inputs["area_fresh_pixels"])
    usual = inputs[["area_usual_pixels_a_day", "area_usual_frp_a_day"]].fillna(0)
    clustered = pixels >= np.maximum(_CLUSTER_PIXELS, 3 * usual["area_usual_pixels_a_day"])
    fierce = inputs["area_day_frp"] >= np.maximum(
        _FIERCE_MEGAWATTS, 20 * usual["area_usual_frp_a_day"]
    )
    return np.asarray(spreading(inputs) | clustered | fierce)


def decide(
    inputs: pd.DataFrame,
    p_fire: NDArray[np.float64],
    land_source: Callable[[Mask], NDArray[np.intp]],
) -> tuple["pd.Categorical[str]", NDArray[np.float64]]:
    """Classes and probabilities. `land_source` classes the rows chosen, were they no fire."""
    at_sea = inputs["open_sea"].to_numpy() > 0
    volcanic = inputs["area_volcano_share"].to_numpy()
    # Lava spreads as well, so a surge at a labelled volcano is left to the model and a person.
    overrun = spreading(inputs) & ~(volcanic > 0.5)
    p_fire = np.where(overrun, np.maximum(p_fire, _P_FIRE_SPREADING), p_fire)
    p_fire = np.where(at_sea, np.minimum(p_fire, P_FIRE_DISMISSED), p_fire).round(4)

    thin = inputs["watched_365d"].to_numpy() < _THIN_HISTORY_DAYS
    is_fire = p_fire >= np.where(thin, _UNSURE[0], 0.5)
    classes = np.select([at_sea, is_fire], [schema.OFFSHORE, schema.FIRE], schema.STATIC_LAND)
    # By heat alone a gas flare looks like a volcano, and flares are far more common.
    classes[(classes == schema.STATIC_LAND) & (volcanic > 0.5)] = schema.VOLCANO
    if (maybe_volcano := (classes == schema.STATIC_LAND) & (volcanic > 0)).any():
        classes[maybe_volcano] = land_source(maybe_volcano)
    return pd.Categorical.from_codes(classes, pd.Index(schema.CLASSES)), p_fire


def explain(
    inputs: pd.DataFrame, classes: "pd.Categorical[str]", p_fire: NDArray[np.float64]
) -> pd.DataFrame:
    at_sea, is_fire = inputs["open_sea"].to_numpy() > 0, classes.codes == schema.FIRE
    known_site = inputs["site_days_old"].to_numpy() >= _KNOWN_SITE_DAYS
    unusual = known_site & spreading(inputs)
    # The shoreline can be kilometres out of date, so a new cluster just off it may be on land.
    stray_at_sea = at_sea & ~known_site & (inputs["area_day_pixels"].to_numpy() > 2)
    unsure = (p_fire >= _UNSURE[0]) & (p_fire <= _UNSURE[1])
    return pd.DataFrame(
        {
            "class": classes,
            "p_fire": p_fire,
            "review": unsure | stray_at_sea | unusual | (known_site & is_fire),
            "reason": _reasons(inputs, at_sea, unusual, is_fire),
            "usual": (known_site | _faint_fringe(inputs)) & ~spreading(inputs),
            "may_spread": may_be_spreading(inputs),
        },
        inputs.index,
    )


def _faint_fringe(inputs: pd.DataFrame) -> Mask:
    """A weak pixel in an area that has long been hot every week or so: the edge of a plant."""
    often_hot = (inputs["area_rate_365d"] >= 1 / 7) & (inputs["area_days_365d"] >= 5)
    return np.asarray(often_hot & (inputs["area_age"] >= 30) & (inputs["frp"] < _FAINT_MEGAWATTS))


def sources_used(
    inputs: pd.DataFrame, context_inputs: schema.ContextInputs
) -> "pd.Categorical[str]":
    had = {"history": inputs["watched_1095d"] > 0} | {
        kind: inputs[list(names)].notna().any(axis=1) for kind, names in context_inputs.items()
    }
    codes = np.column_stack(list(had.values())) @ (1 << np.arange(len(had)))
    lists = [
        ",".join(["firms", *(kind for bit, kind in enumerate(had) if code >> bit & 1)])
        for code in range(1 << len(had))
    ]
    return pd.Categorical.from_codes(codes, pd.Index(lists))


def _reasons(inputs: pd.DataFrame, at_sea: Mask, unusual: Mask, is_fire: Mask) -> pd.Categorical:
    pixels, year, month, older, watched = (
        inputs[name].to_numpy(np.int64)
        for name in (
            *("area_day_pixels", "site_days_365d", "site_days_30d"),
            *("site_days_old", "watched_1095d"),
        )
    )
    cases = (  # the first that holds is given
        (at_sea, "open sea, over 2 km from land", 0),
        (unusual, "far more heat than this site usually shows", 0),
        (~is_fire & (older > year) & (year < 10), "hot on {} day{} of the past three years", older),
        (year > month, "hot on {} day{} of the past year", year),
        (month > 0, "hot on {} day{} of the past month only", month),
        (older > 0, "hot on {} day{}, over a year ago", older),
        (pixels > 2, "one of {} hot pixel{} nearby in a day", pixels),
        (watched > 0, "not hot on any of {} day{} watched", watched),
        (watched == 0, "no history of this place", 0),
    )
    holds, texts, counts = zip(*cases, strict=True)
    case = np.select(holds, range(len(cases)))
    codes, distinct = pd.factorize(np.select(holds, counts) * len(cases) + case)
    pairs = (divmod(int(key), len(cases)) for key in distinct)
    words = [texts[which].format(count, "s" * (count != 1)) for count, which in pairs]
    return pd.Categorical.from_codes(codes, pd.Index(words))
