"""Read the archives that the starter learns from, without the rows that are kept for testing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from firesift.connectors.firms.files import read_download
from firesift.core import schema
from firesift.core.coverage import Coverage, coverage_of_file

LAST_YEAR = 2021
# For the atlas only, whose year is seen by later years alone. MODIS saw the same fires and flares
# in the year that tests the starter, so these rows must not be learnt from.
_KEPT_AFTER_LAST_YEAR = ("Indonesia",)
_VIIRS_COUNTRIES = {
    "Chile": "Chile",
    "Indonesia": "Indonesia",
    "SouthKorea": "Republic_of_Korea",
    "Sweden": "Sweden",
    "UK": "United_Kingdom",
    "Uruguay": "Uruguay",
}
# Degrees around each box that are left out too, since its fire or lava spills over the edge.
_MARGIN = 0.1
_COLUMNS = [
    *("acquired_at", "latitude", "longitude", "satellite", "instrument", "bright_ti4"),
    *("bright_ti5", "scan", "track", "frp", "confidence", "daynight", "type"),
]


@dataclass(frozen=True)
class LabelledArchives:
    """Labelled rows. `modis` and `viirs` are whole archives, with a column `country`."""

    modis: pd.DataFrame
    viirs: pd.DataFrame
    viirs_coverage: list[Coverage]
    # Random VIIRS rows of the whole world, with only a day, a place, a temperature and a power.
    sample: pd.DataFrame


def read_archives(data: Path) -> LabelledArchives:
    """`data` is the folder of test data."""
    boxes = pd.concat(
        pd.read_csv(data / name) for name in ("firms/known_places.csv", "truth/volcano_places.csv")
    )
    years = range(2016, LAST_YEAR + 1)
    modis = read_modis([data / f"firms/world/modis_{year}.parquet" for year in years])
    viirs, coverage = [], []
    for prefix, country in _VIIRS_COUNTRIES.items():
        for path in sorted((data / "firms/labelled").glob(f"*{prefix}*")):
            rows = read_download(path).detections
            rows = rows[rows["type"].notna()]
            if country not in _KEPT_AFTER_LAST_YEAR:
                rows = rows[rows["acquired_at"].dt.year <= LAST_YEAR]
            viirs.append(rows.assign(country=country))
            coverage += coverage_of_file(rows)
    whole_viirs = schema.without_copies(pd.concat(viirs))[[*_COLUMNS, "country"]]
    sample = _read_sample(data / "firms/world/viirs_sample_2012-2022.parquet")
    return LabelledArchives(
        _outside(modis, boxes), _outside(whole_viirs, boxes), coverage, _outside(sample, boxes)
    )


def read_modis(paths: Sequence[Path]) -> pd.DataFrame:
    words = ["satellite", "daynight", "country"]
    table = pq.read_table(list(paths), read_dictionary=words).drop(["instrument", "version"])
    rows = table.to_pandas(date_as_object=False)
    clock = rows["acq_time"].to_numpy(np.int64)
    since_midnight = (clock // 100 * 60 + clock % 100).astype("timedelta64[m]")
    confidence = np.searchsorted([30, 80], rows["confidence"], side="right")
    rows = rows.assign(
        acquired_at=(rows["acq_date"] + since_midnight).dt.tz_localize("UTC"),
        latitude=rows["latitude"].astype(float).round(4),
        longitude=rows["longitude"].astype(float).round(4),
        instrument=pd.Categorical(["MODIS"]).repeat(len(rows)),
        bright_ti4=rows["brightness"],
        bright_ti5=rows["bright_t31"],
        confidence=pd.Categorical.from_codes(confidence, dtype=schema.DTYPES["confidence"]),
    )
    return _typed(rows).assign(country=rows["country"])


def _read_sample(path: Path) -> pd.DataFrame:
    rows = pd.read_parquet(path).rename(columns={"brightness": "bright_ti4"})
    rows = rows.assign(acquired_at=pd.to_datetime(rows["acq_date"], utc=True), instrument="VIIRS")
    return _typed(rows.reindex(columns=_COLUMNS))


def _typed(rows: pd.DataFrame) -> pd.DataFrame:
    typed = {}
    for name in _COLUMNS:
        column, dtype = rows[name], schema.DTYPES[name]
        if isinstance(column.dtype, pd.CategoricalDtype):  # `astype` would keep their order
            typed[name] = column.cat.set_categories(dtype.categories)
        else:
            typed[name] = column.astype(dtype)
    return pd.DataFrame(typed)


def _outside(rows: pd.DataFrame, boxes: pd.DataFrame) -> pd.DataFrame:
    longitude, latitude = schema.coordinates(rows)
    day = schema.days(rows).astype("datetime64[D]")
    kept = np.ones(len(rows), bool)
    for box in boxes.to_dict("records"):
        at = np.flatnonzero(
            (longitude >= box["west"] - _MARGIN) & (longitude <= box["east"] + _MARGIN)
        )
        at = at[(latitude[at] >= box["south"] - _MARGIN) & (latitude[at] <= box["north"] + _MARGIN)]
        first, last = np.datetime64(box["first_day"]), np.datetime64(box["last_day"])
        kept[at[(day[at] >= first) & (day[at] <= last)]] = False
    return rows[kept].reset_index(drop=True)
