"""The one function that builds model inputs, for training and for scoring alike."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats, Ints
from firesift.core.coverage import Coverage
from firesift.core.region import Box
from firesift.core.tables import as_table
from firesift.features.cluster import clusters
from firesift.features.grid import Nearby, share
from firesift.features.history.inputs import Inputs, site_history
from firesift.features.history.periods import HISTORY_DAYS, Withheld
from firesift.features.history.summary import HistorySummary
from firesift.features.land_cover import Cover, coarse_cover
from firesift.features.observation import WatchedDays
from firesift.features.sea import is_far_offshore, is_open_sea
from firesift.features.world import World

# No input looks further from a detection than this.
_REACH_KM = 16
REACH_DEGREES = _REACH_KM / KM_PER_DEGREE
_ROWS_PER_BAND = 100_000
_COVERS = {
    f"mostly_{cover.name.lower()}": cover
    for cover in (Cover.BARE, Cover.BUILT, Cover.CROPS, Cover.FOREST, Cover.SHRUBS)
}
GROUND_INPUTS = ("open_sea", "near_shore", *_COVERS)


class Surroundings:
    """The places whose detections can bear on the inputs of some rows."""

    def __init__(self, rows: pd.DataFrame, km: float = _REACH_KM) -> None:
        longitude, latitude = schema.coordinates(rows)
        self._rows, self._km = rows, km
        south, north = latitude.min() - REACH_DEGREES, latitude.max() + REACH_DEGREES
        margin = REACH_DEGREES / np.cos(np.radians(min(max(-south, north), 90)))
        west, east = longitude.min() - margin, longitude.max() + margin
        wraps = west < -180 or east > 180
        self.box = Box(-180, south, 180, north) if wraps else Box(west, south, east, north)

    @cached_property
    def _nearby(self) -> Nearby:
        return Nearby(*schema.coordinates(self._rows), self._km)

    def holds(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        return self._nearby.holds(*schema.coordinates(rows))


def input_bands(
    rows: pd.DataFrame,
    past: pd.DataFrame,
    coverage: Sequence[Coverage],
    context_inputs: schema.ContextInputs,
    withheld: Withheld | None = None,
    world: World | None = None,
    summaries: Sequence[HistorySummary] = (),
    threads: int = 1,
) -> Iterator[tuple[Ints, pd.DataFrame]]:
    """Yield positions in `rows` and their inputs, one band of latitude at a time to bound memory.

    `past` holds every known detection once, `rows` included. Only those up to a row's own minute
    count for it. The `summaries` can stand in for its days that are over a day before the rows.
    """
    withheld = withheld or Withheld.nothing(len(rows))
    world = world or World.unknown()
    by_latitude = np.argsort(rows["latitude"].to_numpy())
    for start in range(0, len(rows), _ROWS_PER_BAND):
        positions = np.sort(by_latitude[start : start + _ROWS_PER_BAND])
        band = rows.iloc[positions]
        observe = partial(
            _observed, band, past, coverage, context_inputs, withheld[positions], summaries, threads
        )
        if threads > 1:
            with ThreadPoolExecutor(1) as pool:
                # A copy, since pandas doesn't promise that threads can share a table.
                places = band[["acquired_at", "longitude", "latitude"]].copy()
                describing = pool.submit(world.describe, places)
                observed, described = observe(), describing.result()
        else:
            observed, described = observe(), world.describe(band)
        tiles = as_table(band, {"ndvi_tile": "str"})
        yield positions, pd.concat([observed, described, tiles], axis=1)


def _observed(
    band: pd.DataFrame,
    past: pd.DataFrame,
    coverage: Sequence[Coverage],
    context_inputs: schema.ContextInputs,
    withheld: Withheld,
    summaries: Sequence[HistorySummary],
    threads: int,
) -> pd.DataFrame:
    """The inputs that don't come from the atlas or the lists."""
    south, north = band["latitude"].min(), band["latitude"].max()
    near = past[past["latitude"].between(south - REACH_DEGREES, north + REACH_DEGREES)]
    watched = WatchedDays(band, coverage, HISTORY_DAYS)
    inputs: Inputs = _pixel(band) | ground_inputs(band) | _context(band, context_inputs)
    inputs |= clusters(band, near)
    inputs |= site_history(band, near, summaries, watched, withheld, threads)
    inputs |= _comparisons(inputs)
    for name in inputs:
        inputs[name] = np.asarray(inputs[name], np.float32)
    # Many inputs share one array, which a copy into a single block would repeat.
    return pd.DataFrame(inputs, band.index, copy=False)


def model_inputs(
    rows: pd.DataFrame,
    past: pd.DataFrame,
    coverage: Sequence[Coverage],
    context_inputs: schema.ContextInputs,
    withheld: Withheld | None = None,
    world: World | None = None,
) -> pd.DataFrame:
    """The inputs of all rows as one table, in the order of the rows."""
    positions, bands = zip(
        *input_bands(rows, past, coverage, context_inputs, withheld, world), strict=True
    )
    return pd.DataFrame(pd.concat(bands).iloc[np.argsort(np.concatenate(positions))]).copy()


def input_names(context_inputs: schema.ContextInputs) -> dict[str, Any]:
    """The columns of `model_inputs` in their order, with their types."""
    values = {"longitude": 0, "latitude": 0, "satellite": "SNPP", "instrument": "VIIRS"}
    row = as_table([values | {"acquired_at": "2020-01-01T00:00Z"}], schema.DTYPES)
    return {str(n): kind for n, kind in model_inputs(row, row, [], context_inputs).dtypes.items()}


def _pixel(rows: pd.DataFrame) -> dict[str, Floats]:
    inputs = {n: rows[n].to_numpy() for n in ("bright_ti4", "bright_ti5", "scan", "track", "frp")}
    return inputs | {
        "contrast": inputs["bright_ti4"] - inputs["bright_ti5"],
        "frp_density": share(inputs["frp"], inputs["scan"] * inputs["track"]),
        "confidence": _category_numbers(rows["confidence"]),
        "night": _category_numbers(rows["daynight"]),
        "modis": (rows["instrument"] == "MODIS").to_numpy(float),
    }


def ground_inputs(rows: pd.DataFrame) -> Inputs:
    """Sea or land, and the main cover within some kilometres, from the built-in maps."""
    at = schema.coordinates(rows)
    at_sea, cover = is_open_sea(*at), coarse_cover(*at)
    near_shore = np.zeros(len(rows), bool)
    near_shore[at_sea] = ~is_far_offshore(at[0][at_sea], at[1][at_sea])
    flags = {"open_sea": at_sea, "near_shore": near_shore}
    flags |= {name: cover == code for name, code in _COVERS.items()}
    return {name: flag.astype(np.float32) for name, flag in flags.items()}


def _category_numbers(values: pd.Series) -> Floats:
    """Each value's position among its categories, or NaN where it is missing."""
    return np.where(values.isna(), np.nan, values.cat.codes)


def _context(rows: pd.DataFrame, context_inputs: schema.ContextInputs) -> Inputs:
    """Every source's columns. Those of a source that the workspace has nothing from are NaN."""
    inputs: Inputs = {}
    missing = np.full(len(rows), np.nan, np.float32)
    for names in context_inputs.values():
        for name in names:
            if name in rows:
                inputs[name] = rows[name].to_numpy(np.float64, na_value=np.nan)
            else:
                inputs[name] = missing
    return inputs


def _comparisons(inputs: dict[str, Floats]) -> dict[str, Floats]:
    """Ratios that trees can't form: a plant stays in one spot and burns evenly, a fire doesn't."""
    pairs = {
        "spot_of_area_30d": ("spot_days_30d", "area_days_30d"),
        "spot_of_area_365d": ("spot_days_365d", "area_days_365d"),
        "site_of_area_365d": ("site_days_365d", "area_days_365d"),
        "site_of_district_pixels": ("site_day_pixels", "district_day_pixels"),
        "frp_of_usual": ("frp", "site_frp_a_pixel"),
        "area_frp_of_usual": ("area_day_frp", "area_usual_frp_a_day"),
        "area_pixels_of_usual": ("area_day_pixels", "area_usual_pixels_a_day"),
    }
    return {name: share(inputs[part], inputs[whole]) for name, (part, whole) in pairs.items()}
