"""Read the files in `regions/`. One that lacks what its readers need raises `DamagedError`."""

from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import shapely
from pydantic import AwareDatetime, BaseModel, ValidationError
from shapely.geometry.base import BaseGeometry

from firesift.core.danger import MOISTURE_CODES
from firesift.storage.files import damaged, read_shaped
from firesift.storage.parquet import read_parquet


class _Published(BaseModel):
    as_of: AwareDatetime
    gaps: list[date] = []


class _Run(BaseModel):
    at: AwareDatetime
    region: str | None = None
    error: str | None = None


class _Scans(BaseModel):
    # By source and box.
    read_until: dict[str, AwareDatetime]
    failures: list[str]


class _Agreement(BaseModel):
    rows: int
    accuracy: float | None


class _Grades(BaseModel):
    undisputed: _Agreement
    everything_is_a_fire: _Agreement


_RECORDS: dict[str, type[BaseModel]] = {
    "published": _Published,
    "run": _Run,
    "scans": _Scans,
    "grades": _Grades,
}
_KEYS = {
    "sites": ("id", "longitude", "latitude"),
    "moisture": ("longitude", "latitude", "day", *MOISTURE_CODES),
}


def read_record(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_shaped(path, dict[str, Any])
    if path.stem in _RECORDS:
        try:
            _RECORDS[path.stem].model_validate(record)
        except ValidationError as error:
            raise damaged(path, error) from None
    return record


def read_table(path: Path) -> pd.DataFrame:
    return read_parquet(path, keys=_KEYS.get(path.stem, ()))


def read_area(path: Path) -> BaseGeometry:
    area = shapely.from_wkb(path.read_bytes(), on_invalid="ignore")
    if area is None or area.is_empty:
        raise damaged(path, "it holds no outline")
    return area
