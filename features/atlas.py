"""The atlas: yearly statistics of the places that FIRMS archives show to be persistently hot.

A detection sees only the years before its own. A place fades with each year in which archives
watched it and it was quiet, so an atlas that merely ends some years ago loses nothing.
"""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Floats, Ints
from firesift.features.grid import share
from firesift.features.points import pairs_within

CELLS = DegreeGrid(0.005)
# A tile counts as watched from the first year in which an archive has a row in it. Deserts have
# few rows, so it stays watched in every year in which there is a row anywhere in its block.
TILES = DegreeGrid(0.5)
BLOCKS = DegreeGrid(5)
# The kinds of archive. A random sample of rows shows where a site is, but never that none is.
MODIS, VIIRS, SAMPLE = range(3)

# One record is a cell's year in one kind of archive. `months` is of the 2 km square around it.
RECORD_COLUMNS = (
    *("source", "cell", "year", "days", "months"),
    *("pixels", "night", "static", "volcano", "megawatts"),
)
WATCHED_COLUMNS = ("source", "tile", "year")
ARCHIVE_INPUTS = (
    *("atlas_km", "atlas_days_close", "atlas_days_near", "atlas_months"),
    *("atlas_quiet_years", "atlas_night_share", "atlas_static_share", "atlas_volcano_share"),
    "atlas_frp_a_pixel",
)
SAMPLE_INPUTS = (
    "atlas_sample_km",
    "atlas_sample_close",
    "atlas_sample_near",
    "atlas_sample_wide",
    "atlas_sample_years",
    "atlas_sample_volcano_share",
)
ATLAS_INPUTS = ARCHIVE_INPUTS + SAMPLE_INPUTS

_CLOSE_KM = 0.8
_NEAR_KM = 2.5
_WIDE_KM = 15
# What is left of a year's weight after each later year that was watched.
_KEPT_A_YEAR = 0.5
# A sample misses most sites in any one year, so its silence says little.
_KEPT_A_SAMPLED_YEAR = 0.9
# Roughly how many more hot days VIIRS sees than MODIS does, at the same site.
_VIIRS_DAYS_PER_MODIS_DAY = 4
_FORGOTTEN_AFTER_YEARS = 6
_FADED = ("days", "months", "pixels", "night", "static", "volcano", "megawatts")


@dataclass(frozen=True, eq=False)
class Atlas:
    records: pd.DataFrame
    watched: pd.DataFrame

    @classmethod
    def empty(cls) -> "Atlas":
        return cls(
            pd.DataFrame(columns=RECORD_COLUMNS, dtype=np.int64),
            pd.DataFrame(columns=WATCHED_COLUMNS, dtype=np.int64),
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Atlas":
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(
                pd.DataFrame({name: arrays[f"record_{name}"] for name in RECORD_COLUMNS}),
                pd.DataFrame({name: arrays[f"watched_{name}"] for name in WATCHED_COLUMNS}),
            )

    def to_bytes(self) -> bytes:
        arrays = {}
        for prefix, table in (("record", self.records), ("watched", self.watched)):
            for name in table:
                arrays[f"{prefix}_{name}"] = pd.to_numeric(table[name], downcast="integer")
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, **arrays)
        return content.getvalue()

    @cached_property
    def fingerprint(self) -> str:
        checksum = hashlib.sha256()
        for table in (self.records, self.watched):
            checksum.update(table.to_numpy(np.int64).tobytes())
        return checksum.hexdigest()[:16]

    def inputs(self, rows: pd.DataFrame) -> dict[str, NDArray[np.float32]]:
        """What the years before each row's own say of its place. NaN where there are none."""
        inputs = {name: np.full(len(rows), np.nan, np.float32) for name in ATLAS_INPUTS}
        years = np.unique(self.watched["year"])
        row_year = rows["acquired_at"].to_numpy("datetime64[Y]").astype(np.int64) + 1970
        years_known = np.searchsorted(years, row_year)
        longitude, latitude = schema.coordinates(rows)
        for count in np.unique(years_known[years_known > 0]):
            chosen = years_known == count
            found = self._look_up(years[:count], (longitude[chosen], latitude[chosen]))
            for name, values in found.items():
                inputs[name][chosen] = values
        return inputs

    def _look_up(self, years: Ints, at: tuple[Floats, Floats]) -> dict[str, Floats]:
        records = self.records[self.records["year"] <= years[-1]]
        watched = self.watched[self.watched["year"] <= years[-1]]
        inputs: dict[str, Floats] = {}
        if (watched["source"] != SAMPLE).any():
            places = [
                _faded(records[records["source"] == source], watched, source, years)
                for source in (MODIS, VIIRS)
            ]
            tiles = watched.loc[watched["source"] != SAMPLE, "tile"].unique()
            found = _archive_inputs(pd.concat(places), at)
            # A place that no archive watched is unknown, which is not the same as quiet.
            is_known = pd.Index(tiles).get_indexer(TILES.cells(*at)) >= 0
            is_known |= found["atlas_days_near"] > 0
            inputs |= {name: np.where(is_known, each, np.nan) for name, each in found.items()}
        sampled_years = np.unique(watched.loc[watched["source"] == SAMPLE, "year"])
        if len(sampled_years):
            inputs |= _sample_inputs(records[records["source"] == SAMPLE], sampled_years, at)
        return inputs


def centres(grid: DegreeGrid, cells: Ints) -> tuple[Floats, Floats]:
    west, south = grid.corners(cells)
    return west + grid.degrees / 2, south + grid.degrees / 2


def _faded(records: pd.DataFrame, watched: pd.DataFrame, source: int, years: Ints) -> pd.DataFrame:
    """For each cell, the means of its yearly counts, in which recent watched years weigh most."""
    place, cells = pd.factorize(records["cell"].to_numpy(np.int64))
    tile_of_place, tiles = pd.factorize(TILES.cells(*centres(CELLS, cells)))
    was_watched = _was_watched(tiles, watched[watched["source"] == source], years)
    watched_since = was_watched[:, ::-1].cumsum(axis=1)[:, ::-1] - was_watched
    weights = was_watched * _KEPT_A_YEAR**watched_since
    tile, year = tile_of_place[place], np.searchsorted(years, records["year"])
    weight = weights[tile, year] / weights.sum(axis=1)[tile]
    means = {name: np.bincount(place, records[name] * weight, len(cells)) for name in _FADED}
    quiet_years = np.full(len(cells), len(years))
    np.minimum.at(quiet_years, place, watched_since[tile, year])
    places = pd.DataFrame({"cell": cells, "quiet_years": quiet_years, **means})
    if source == VIIRS:
        places["days"] /= _VIIRS_DAYS_PER_MODIS_DAY
    return places[quiet_years < _FORGOTTEN_AFTER_YEARS]


def _was_watched(tiles: Ints, watched: pd.DataFrame, years: Ints) -> Ints:
    """A row for each tile and a column for each year, with 1 where archives watched it."""
    seen = watched["tile"].to_numpy(np.int64)
    year = np.searchsorted(years, watched["year"])

    def had_rows(asked: Ints, with_rows: Ints) -> Ints:
        position, distinct = pd.factorize(np.concatenate([asked, with_rows]))
        table = np.zeros((len(distinct), len(years)), np.int64)
        table[position[len(asked) :], year] = 1
        return table[position[: len(asked)]]

    since_first_row = np.maximum.accumulate(had_rows(tiles, seen), axis=1)
    blocks = [BLOCKS.cells(*centres(TILES, each)) for each in (tiles, seen)]
    return since_first_row * had_rows(*blocks)


def _archive_inputs(places: pd.DataFrame, at: tuple[Floats, Floats]) -> dict[str, Floats]:
    value = {name: places[name].to_numpy(np.float64) for name in (*_FADED, "quiet_years")}
    near = pairs_within(_NEAR_KM, at, centres(CELLS, places["cell"].to_numpy(np.int64)))
    close = near.within(_CLOSE_KM)
    pixels = near.total(value["pixels"])
    return {
        "atlas_km": near.reduce(np.minimum, near.km, _NEAR_KM),
        "atlas_days_close": close.total(value["days"]),
        "atlas_days_near": near.total(value["days"]),
        "atlas_months": close.reduce(np.maximum, value["months"][close.point], 0),
        "atlas_quiet_years": near.reduce(np.minimum, value["quiet_years"][near.point], np.nan),
        "atlas_night_share": share(near.total(value["night"]), pixels),
        "atlas_static_share": share(near.total(value["static"]), pixels),
        "atlas_volcano_share": share(near.total(value["volcano"]), pixels),
        "atlas_frp_a_pixel": share(near.total(value["megawatts"]), pixels),
    }


def _sample_inputs(
    records: pd.DataFrame, years: Ints, at: tuple[Floats, Floats]
) -> dict[str, Floats]:
    age = len(years) - 1 - np.searchsorted(years, records["year"])
    place, cells = pd.factorize(records["cell"].to_numpy(np.int64))
    weight, volcano = (
        np.bincount(place, records[name] * _KEPT_A_SAMPLED_YEAR**age, len(cells))
        for name in ("pixels", "volcano")
    )
    wide = pairs_within(_WIDE_KM, at, centres(CELLS, cells))
    near = wide.within(_NEAR_KM)
    first_year, last_year = np.full(len(cells), np.inf), np.zeros(len(cells))
    np.minimum.at(first_year, place, records["year"].to_numpy(np.float64))
    np.maximum.at(last_year, place, records["year"].to_numpy(np.float64))
    first = near.reduce(np.minimum, first_year[near.point], np.inf)
    last = near.reduce(np.maximum, last_year[near.point], 0)
    return {
        "atlas_sample_km": wide.reduce(np.minimum, wide.km, _WIDE_KM),
        "atlas_sample_close": near.within(_CLOSE_KM).total(weight),
        "atlas_sample_near": near.total(weight),
        "atlas_sample_wide": wide.total(weight),
        # From the first year with a row nearby to the last. A wildfire has only one.
        "atlas_sample_years": np.maximum(last - first + 1, 0),
        "atlas_sample_volcano_share": share(near.total(volcano), near.total(weight)),
    }
