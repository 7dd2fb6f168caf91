"""What is known of a place before any workspace has seen it: the atlas and the published lists."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats
from firesift.core.lists import PublishedLists
from firesift.features.atlas import ATLAS_INPUTS, Atlas
from firesift.features.points import pairs_within

FLARE_INPUTS = ("flare_km", "flare_recent_share", "flare_missed_surveys", "flares_near")
LIST_INPUTS = (*FLARE_INPUTS, "volcano_km")
WORLD_COLUMNS = (*ATLAS_INPUTS, *LIST_INPUTS, "flare_years", "volcano_name")
_FLARE_REACH_KM = 3.0
_SAME_FLARE_KM = 1.5
_RECENT_SURVEYS = 3
# Fissures open, and lava runs, this far from the point that a list gives for a volcano.
_VOLCANO_REACH_KM = 30.0


@dataclass(frozen=True)
class World:
    atlas: Atlas
    lists: PublishedLists

    @classmethod
    def unknown(cls) -> "World":
        return cls(Atlas.empty(), PublishedLists.none())

    @property
    def fingerprint(self) -> str:
        return f"{self.atlas.fingerprint} {self.lists.fingerprint}"

    def describe(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each row's inputs, and the words `flare_years` and `volcano_name`, which no model reads.

        A distance is at most the reach of its look-up, and NaN only if there is nothing to look in.
        """
        inputs = pd.DataFrame(self.atlas.inputs(rows), copy=False)
        flares = _flare_inputs(rows, self.lists.flares)
        volcanoes = _volcano_inputs(rows, self.lists.volcanoes)
        return pd.concat([inputs, flares, volcanoes], axis=1).set_axis(rows.index)


def _flare_inputs(rows: pd.DataFrame, flares: pd.DataFrame) -> pd.DataFrame:
    """Age counts in surveys and not in years, so that a list that is out of date still works."""
    day = schema.days(rows)
    known_from = flares.groupby("year")["known_day"].min().sort_index()
    years = known_from.index.to_numpy(np.int64)
    survey = np.searchsorted(years, flares["year"].to_numpy(np.int64))
    pairs = pairs_within(_FLARE_REACH_KM, schema.coordinates(rows), _coordinates(flares))
    pairs = pairs[flares["known_day"].to_numpy(np.int64)[pairs.point] <= day[pairs.row]]
    same = pairs.within(_SAME_FLARE_KM)

    day_position, days = pd.factorize(day)
    is_known = known_from.to_numpy(np.int64) <= days[:, None]
    known_count = is_known.sum(axis=1)[day_position]
    known_later = is_known[:, ::-1].cumsum(axis=1)[:, ::-1] - is_known
    ages = known_later[day_position[pairs.row], survey[pairs.point]]
    age = ages[pairs.km <= _SAME_FLARE_KM]
    recent_bits = np.where(age < _RECENT_SURVEYS, 1 << np.minimum(age, _RECENT_SURVEYS), 0)
    recent = np.bitwise_count(same.reduce(np.bitwise_or, recent_bits, 0).astype(np.int64))
    inputs = pd.DataFrame(
        {
            "flare_km": pairs.reduce(np.minimum, pairs.km, _FLARE_REACH_KM),
            "flare_recent_share": recent / np.clip(known_count, 1, _RECENT_SURVEYS),
            "flare_missed_surveys": same.reduce(np.minimum, age, np.nan),
            "flares_near": np.bincount(pairs.row[ages == 0], minlength=len(rows)),
        },
        dtype=np.float32,
    )
    inputs.loc[known_count == 0] = np.nan
    year = years[survey[same.point]]
    first, last = same.reduce(np.minimum, year, 0), same.reduce(np.maximum, year, 0)
    return inputs.assign(flare_years=_spans(first, last))


def _spans(first: Floats, last: Floats) -> pd.Series:
    """Texts such as `2017-2022` or `2019`, and null where the years are 0."""
    codes, keys = pd.factorize((first * 10_000 + last).astype(np.int64))
    texts: list[str | None] = []
    for key in keys:
        start, end = divmod(int(key), 10_000)
        if start == 0:
            texts.append(None)
        else:
            texts.append(str(start) if start == end else f"{start}-{end}")
    return pd.Series(pd.array(texts, "str").take(codes))


def _volcano_inputs(rows: pd.DataFrame, volcanoes: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs_within(_VOLCANO_REACH_KM, schema.coordinates(rows), _coordinates(volcanoes))
    km = pairs.reduce(np.minimum, pairs.km, _VOLCANO_REACH_KM if len(volcanoes) else np.nan)
    # The list inverts names for sorting, as in "Fournaise, Piton de la".
    spoken = (
        volcanoes["name"].astype("str").str.replace(r"^([^,]+), ([^,]+)$", r"\2 \1", regex=True)
    )
    names = spoken.array.take(pairs.nearest(), allow_fill=True)
    return pd.DataFrame({"volcano_km": km.astype(np.float32), "volcano_name": names})


def _coordinates(places: pd.DataFrame) -> tuple[Floats, Floats]:
    return places["longitude"].to_numpy(np.float64), places["latitude"].to_numpy(np.float64)
