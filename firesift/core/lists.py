"""Published lists of gas flares and volcanoes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd

FLARE_DTYPES = {
    "longitude": "float64",
    "latitude": "float64",
    "year": "int32",
    # Days since 1970, from which the survey could be known.
    "known_day": "int32",
    # These three are NaN where they are not published. Billions of cubic metres in the year:
    "volume": "float32",
    # The mean temperature of the flame, in kelvin.
    "temperature": "float32",
    # The share of the year's clear nights on which it was seen, from 0 to 1.
    "detection_frequency": "float32",
}
VOLCANO_DTYPES = {"name": "str", "longitude": "float64", "latitude": "float64"}


def known_day(survey_year: int) -> int:
    """The day, counted from 1970, on which a year's survey appears: 1 July of the next year."""
    return (date(survey_year + 1, 7, 1) - date(1970, 1, 1)).days


def _empty(dtypes: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()})


@dataclass(frozen=True, eq=False)
class PublishedLists:
    # One row for each surveyed site and survey year. A site moves a little between surveys.
    flares: pd.DataFrame
    # One row for each volcano, at its summit.
    volcanoes: pd.DataFrame

    @classmethod
    def none(cls) -> "PublishedLists":
        return cls(_empty(FLARE_DTYPES), _empty(VOLCANO_DTYPES))

    @classmethod
    def joined(cls, parts: Sequence["PublishedLists"]) -> "PublishedLists":
        """The lists of several files. Of two that hold one survey year, the larger counts."""
        surveys: dict[int, pd.DataFrame] = {}
        for part in parts:
            for year in part.survey_years:
                survey = part.flares[part.flares["year"].to_numpy() == year]
                if len(survey) > len(surveys.get(year, ())):
                    surveys[year] = survey
        flares = [surveys[year] for year in sorted(surveys)] or [_empty(FLARE_DTYPES)]
        volcanoes = [part.volcanoes for part in parts if len(part.volcanoes)]
        return cls(
            pd.concat(flares, ignore_index=True),
            pd.concat(volcanoes or [_empty(VOLCANO_DTYPES)]).drop_duplicates(ignore_index=True),
        )

    @property
    def survey_years(self) -> list[int]:
        return sorted(self.flares["year"].unique().tolist())

    @cached_property
    def fingerprint(self) -> str:
        """A short text that changes whenever the lists' contents do."""
        contents = hashlib.sha256(self.volcanoes.to_csv(index=False).encode())
        for name in self.flares.columns:
            contents.update(self.flares[name].to_numpy().tobytes())
        return contents.hexdigest()[:20]

    def summary(self) -> str:
        """Such as `flare surveys of 2012-2024, 1,215 volcanoes`."""
        years = self.survey_years
        flares = "no flare survey"
        if len(years) == 1:
            flares = f"the flare survey of {years[0]}"
        elif years:
            flares = f"{len(years)} flare surveys of {years[0]}-{years[-1]}"
        if self.volcanoes.empty:
            return f"{flares}, no volcanoes"
        return f"{flares}, {len(self.volcanoes):,} volcanoes"
