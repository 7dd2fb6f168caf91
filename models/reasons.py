"""The words that go with a class in the layer: why it was given, and from which sources."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.persistence import PERSISTENT_DAYS

Mask = NDArray[np.bool_]
FEWEST_PIXELS_OF_A_CLUSTER = 3


@dataclass(frozen=True)
class _Reason:
    """`text` may hold `{count}`, and `{s}` for a plural."""

    applies: Mask
    text: str
    count: NDArray[np.int64] | int = 0


def reasons(
    inputs: pd.DataFrame, at_sea: Mask, surge_at_site: Mask, is_fire: Mask
) -> "pd.Categorical[str]":
    """For each detection, the most telling fact about its place."""
    pixels = inputs["area_day_pixels"].to_numpy(np.int64)
    year = inputs["site_days_365d"].to_numpy(np.int64)
    month = inputs["site_days_30d"].to_numpy(np.int64)
    older = inputs["site_days_old"].to_numpy(np.int64)
    watched = inputs["watched_1095d"].to_numpy(np.int64)
    mostly_long_ago = ~is_fire & (older > year) & (year < PERSISTENT_DAYS)
    in_cluster = pixels >= FEWEST_PIXELS_OF_A_CLUSTER
    return _first_that_applies(
        _Reason(at_sea, "open sea, over 2 km from land"),
        _Reason(surge_at_site, "far more heat than this site usually shows"),
        _Reason(mostly_long_ago, "hot on {count} day{s} of the past three years", older),
        _Reason(year > month, "hot on {count} day{s} of the past year", year),
        _Reason(month > 0, "hot on {count} day{s} of the past month only", month),
        _Reason(older > 0, "hot on {count} day{s}, over a year ago", older),
        _Reason(in_cluster, "one of {count} hot pixel{s} nearby in a day", pixels),
        _Reason(watched > 0, "not hot on any of {count} day{s} watched", watched),
        _Reason(watched == 0, "no history of this place"),
    )


def _first_that_applies(*candidates: _Reason) -> "pd.Categorical[str]":
    applies = [reason.applies for reason in candidates]
    chosen = np.select(applies, range(len(candidates)))
    counts = np.select(applies, [reason.count for reason in candidates])
    # Each distinct text is written once, since rows number millions and texts hundreds.
    codes, keys = pd.factorize(counts * len(candidates) + chosen)
    texts = []
    for key in keys:
        count, position = divmod(int(key), len(candidates))
        texts.append(candidates[position].text.format(count=count, s="" if count == 1 else "s"))
    return pd.Categorical.from_codes(codes, pd.Index(texts))


def sources_used(
    inputs: pd.DataFrame, context_inputs: schema.ContextInputs
) -> "pd.Categorical[str]":
    """The layer's `inputs`: the sources that each detection had, such as `firms,history,ndvi`."""
    has_source = {"history": inputs["watched_1095d"] > 0}
    for source, names in context_inputs.items():
        has_source[source] = inputs[list(names)].notna().any(axis=1)
    # Each source doubles the possible lists: those without it, then those with it.
    lists = ["firms"]
    codes = np.zeros(len(inputs), np.int64)
    for source, present in has_source.items():
        codes[present.to_numpy()] += len(lists)
        lists += [f"{earlier},{source}" for earlier in lists]
    return pd.Categorical.from_codes(codes, pd.Index(lists))
