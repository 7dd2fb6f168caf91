"""The words that go with a class in the layer: why it was given, and from which sources."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.persistence import PERSISTENT_DAYS
from firesift.models.places import Places

Mask = NDArray[np.bool_]
_FEWEST_PIXELS_OF_A_CLUSTER = 3
_FLANK_KM = 12


@dataclass(frozen=True)
class Findings:
    """What a verdict has made of each detection."""

    is_fire: Mask
    is_volcano: Mask
    surge_at_site: Mask
    maybe_lava: Mask
    maybe_long_fire: Mask
    maybe_fire_by_lava: Mask
    wide_for_a_flare: Mask


@dataclass(frozen=True)
class _Reason:
    """`text` may hold `{count}`, `{s}` for a plural, and `{name}`."""

    applies: Mask
    text: str
    count: NDArray[np.int64] | int = 0
    name: pd.Series | None = None


def reasons(inputs: pd.DataFrame, places: Places, findings: Findings) -> "pd.Categorical[str]":
    """For each detection, the most telling fact about its place."""
    pixels = inputs["area_day_pixels"].to_numpy(np.int64)
    year = inputs["site_days_365d"].to_numpy(np.int64)
    month = inputs["site_days_30d"].to_numpy(np.int64)
    older = inputs["site_days_old"].to_numpy(np.int64)
    watched = inputs["watched_1095d"].to_numpy(np.int64)
    volcano, surveys = inputs["volcano_name"], inputs["flare_years"]
    volcano_km = inputs["volcano_km"].fillna(0).round().clip(lower=1).to_numpy(np.int64)
    is_fire, is_lava = findings.is_fire, findings.is_volcano & volcano.notna().to_numpy()
    near_flare = ~is_fire & ~places.established & surveys.notna().to_numpy()
    only_in_atlas = places.atlas_site & (year < PERSISTENT_DAYS)
    has_volcano = volcano.notna().to_numpy()
    on_flank = has_volcano & (volcano_km <= _FLANK_KM)
    near_atlas_site = (inputs["atlas_days_near"] > 0) | (inputs["atlas_sample_years"] > 1)
    sampled_once = ~is_fire & (inputs["atlas_sample_years"] == 1).to_numpy()
    mostly_long_ago = ~is_fire & (older > year) & (year < PERSISTENT_DAYS)
    in_cluster = pixels >= _FEWEST_PIXELS_OF_A_CLUSTER
    return _first_that_applies(
        _Reason(
            findings.maybe_long_fire & has_volcano,
            "lava or a long fire, {count} km from {name}",
            volcano_km,
            volcano,
        ),
        _Reason(
            findings.maybe_fire_by_lava & has_volcano,
            "lava or a fire, {count} km from {name}",
            volcano_km,
            volcano,
        ),
        _Reason(is_lava, "lava, {count} km from {name}", volcano_km, volcano),
        _Reason(
            findings.maybe_lava, "fire or new lava, {count} km from {name}", volcano_km, volcano
        ),
        _Reason(places.at_sea & is_fire, "just off the mapped shore, perhaps on new land"),
        _Reason(findings.surge_at_site, "far more heat than this site usually shows"),
        _Reason(
            findings.wide_for_a_flare,
            "gas flare, surveyed {name}, but wide enough to be a fire",
            name=surveys,
        ),
        _Reason(
            places.listed_flare & is_fire, "unlike the gas flare surveyed here {name}", 0, surveys
        ),
        _Reason(places.listed_flare, "gas flare, surveyed {name}", name=surveys),
        _Reason(places.at_sea, "open sea, over 2 km from land"),
        _Reason(only_in_atlas & is_fire, "unlike the persistent site that the atlas has here"),
        _Reason(
            only_in_atlas & on_flank,
            "persistent site in the atlas, {count} km from {name}",
            volcano_km,
            volcano,
        ),
        _Reason(only_in_atlas, "persistent site in the atlas"),
        _Reason(near_flare, "beside a gas flare, surveyed {name}", name=surveys),
        _Reason(mostly_long_ago, "hot on {count} day{s} of the past three years", older),
        _Reason(year > month, "hot on {count} day{s} of the past year", year),
        _Reason(month > 0, "hot on {count} day{s} of the past month only", month),
        _Reason(older > 0, "hot on {count} day{s}, over a year ago", older),
        _Reason(~is_fire & near_atlas_site.to_numpy(), "beside a persistent site in the atlas"),
        _Reason(sampled_once, "the atlas has heat here in one year only"),
        _Reason(in_cluster, "one of {count} hot pixel{s} nearby in a day", pixels),
        _Reason(watched > 0, "not hot on any of {count} day{s} watched", watched),
        _Reason(watched == 0, "no history of this place"),
    )


def _first_that_applies(*candidates: _Reason) -> "pd.Categorical[str]":
    chosen = np.select([reason.applies for reason in candidates], range(len(candidates)))
    codes = np.zeros(len(chosen), np.int64)
    texts: list[str] = []
    for position, reason in enumerate(candidates):
        rows = np.flatnonzero(chosen == position)
        counts = np.broadcast_to(reason.count, chosen.shape)[rows]
        named = np.zeros(len(rows)) if reason.name is None else reason.name.iloc[rows]
        name_of_row, names = pd.factorize(named)
        # Each distinct text is written once, since rows number millions and texts hundreds.
        key_of_row, keys = pd.factorize(counts * len(names) + name_of_row)
        codes[rows] = len(texts) + key_of_row
        for key in keys:
            count, name = divmod(int(key), len(names))
            plural = "" if count == 1 else "s"
            texts.append(reason.text.format(count=count, s=plural, name=names[name]))
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str"))


def sources_used(
    inputs: pd.DataFrame, context_inputs: schema.ContextInputs
) -> "pd.Categorical[str]":
    """The layer's `inputs`: the sources that each detection had, such as `firms,history,ndvi`."""
    has_source = {
        "history": inputs["watched_1095d"] > 0,
        "atlas": inputs["atlas_km"].notna() | (inputs["atlas_sample_wide"] > 0),
        "lists": inputs["flare_km"].notna() | inputs["volcano_km"].notna(),
    }
    for source, names in context_inputs.items():
        has_source[source] = inputs[list(names)].notna().any(axis=1)
    # Each source doubles the possible lists: those without it, then those with it.
    lists = ["firms"]
    codes = np.zeros(len(inputs), np.int64)
    for source, present in has_source.items():
        codes[present.to_numpy()] += len(lists)
        lists += [f"{earlier},{source}" for earlier in lists]
    return pd.Categorical.from_codes(codes, pd.Index(lists))
