"""Compute an atlas from detections. What is kept of a year depends on no later year."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Grid, Ints
from firesift.features import atlas
from firesift.features.atlas import Atlas
from firesift.features.points import pairs_within

_SQUARE = Grid(1.0)
# Fields and savannas burn in fewer months than this, within one square of 2 km.
_FEWEST_MONTHS = 5
# A lone row with no other this near says nothing of a place. A sample's rows lie further apart.
_COMPANY_KM = {atlas.MODIS: 2.5, atlas.VIIRS: 2.5, atlas.SAMPLE: 15}
_COUNTS = ["pixels", "night", "static", "volcano", "megawatts"]


def daily_counts(rows: pd.DataFrame, is_sample: bool = False) -> pd.DataFrame:
    """The rows summed by kind of archive, cell and day: all that an atlas needs of them."""
    label = rows["type"].to_numpy(np.int64, na_value=-1)
    source = np.where(rows["instrument"] == "MODIS", atlas.MODIS, atlas.VIIRS)
    counts = pd.DataFrame(
        {
            "source": atlas.SAMPLE if is_sample else source,
            "cell": atlas.CELLS.cells(*schema.coordinates(rows)),
            "day": schema.days(rows),
            "pixels": 1,
            "night": (rows["daynight"] == "N").to_numpy(np.int32),
            "static": (label >= schema.STATIC_LAND).astype(np.int32),
            "volcano": (label == schema.VOLCANO).astype(np.int32),
            "megawatts": 0.0 if is_sample else np.nan_to_num(rows["frp"]),
        }
    )
    return counts.groupby(["source", "cell", "day"], as_index=False, sort=False).sum()


def build_atlas(parts: Iterable[pd.DataFrame]) -> Atlas:
    """`parts` are tables of `daily_counts`."""
    counts = pd.concat(parts, ignore_index=True)
    month = counts["day"].to_numpy().astype("datetime64[D]").astype("datetime64[M]").astype(int)
    counts = counts.assign(year=1970 + month // 12, month=month % 12)
    records, watched = [Atlas.empty().records], [Atlas.empty().watched]
    for _, of_year in counts.groupby(["source", "year"]):
        source, year = of_year["source"].iloc[0], of_year["year"].iloc[0]
        tiles = atlas.TILES.cells(*atlas.centres(atlas.CELLS, of_year["cell"].to_numpy()))
        watched.append(pd.DataFrame({"source": source, "tile": np.unique(tiles), "year": year}))
        records.append(_records(of_year).assign(source=source, year=year))
    kept = pd.concat(records, ignore_index=True)
    return Atlas(
        kept[~_is_lone_row(kept)].sort_values(["source", "cell", "year"], ignore_index=True),
        pd.concat(watched).sort_values(["source", "tile", "year"], ignore_index=True),
    )


def _is_lone_row(records: pd.DataFrame) -> NDArray[np.bool_]:
    """Records of one row, with no other record nearby in that year or an earlier one."""
    is_lone = np.zeros(len(records), bool)
    cell, year = records["cell"].to_numpy(np.int64), records["year"].to_numpy(np.int64)
    for source, km in _COMPANY_KM.items():
        others = np.flatnonzero(records["source"] == source)
        singles = others[records["pixels"].to_numpy()[others] == 1]
        at, others_at = (atlas.centres(atlas.CELLS, cell[each]) for each in (singles, others))
        pairs = pairs_within(km, at, others_at)
        single, other = singles[pairs.row], others[pairs.point]
        is_lone[singles] = True
        is_lone[single[(other != single) & (year[other] <= year[single])]] = False
    return is_lone


def _records(counts: pd.DataFrame) -> pd.DataFrame:
    """The cells of one year that were hot in many months, or that NASA labelled as no fire."""
    counts = counts.assign(months=months_hot(_SQUARE, counts))
    is_labelled = (counts["static"] > 0) | (counts["volcano"] > 0)
    by_cell = counts[is_labelled | (counts["months"] >= _FEWEST_MONTHS)].groupby("cell")
    records = by_cell[_COUNTS].sum().round().astype(np.int64)
    return records.assign(
        days=by_cell["day"].nunique(), months=by_cell["months"].max()
    ).reset_index()


def months_hot(grid: Grid, counts: pd.DataFrame) -> Ints:
    """For each row of one year's counts, the number of months in which its square was hot."""
    at = atlas.centres(atlas.CELLS, counts["cell"].to_numpy())
    own, squares = pd.factorize(grid.cells(*at))
    index, month = pd.Index(squares), counts["month"].to_numpy()
    # The spare last row takes the squares that nobody asks for, whose position is -1.
    was_hot = np.zeros((len(squares) + 1, 12), bool)
    for neighbours in grid.neighbourhoods(*at).T:
        was_hot[index.get_indexer(neighbours), month] = True
    return np.asarray(was_hot.sum(axis=1)[own])
