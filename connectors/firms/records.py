"""Turn the cells of any FIRMS table into detections in firesift's one spelling."""

import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import BinaryIO, TextIO

import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.delimited import read_blocks, text_stream
from firesift.connectors.files.tables import (
    GRID_HEADING,
    NOT_DEGREES,
    NOT_TEXT,
    PROJECTED,
    UTC_HEADING,
    BadRow,
    Bounds,
    TextTable,
    check_bad_rows,
    excerpt,
)
from firesift.connectors.firms.times import day_and_minute, day_or_night, has_times
from firesift.core import schema
from firesift.core.errors import InputError
from firesift.core.scans import IMAGER_OF, PIXEL_TYPES
from firesift.core.sensors import SATELLITES, sensor_of
from firesift.core.tables import as_table
from firesift.core.text import DEFAULT_ENCODING

_log = logging.getLogger(__name__)
_OTHER_NAMES = {
    "brightness": "bright_ti4",
    "bright_t31": "bright_ti5",
    "day_night": "daynight",
}
# Used only where the FIRMS column is absent: beside it they are the user's own, such as local time.
_LOOSE_NAMES = {
    "lat": "latitude",
    "lon": "longitude",
    "long": "longitude",
    "lng": "longitude",
    "date": "acq_date",
    "time": "acq_time",
}
# Physical bounds, far outside what the sensors report.
_RANGES = {
    "latitude": Bounds(low=-90, high=90),
    "longitude": Bounds(low=-180, high=180),
    "bright_ti4": Bounds(low=0, high=2000),
    "bright_ti5": Bounds(low=0, high=2000),
    "scan": Bounds(low=-100, high=100),
    "track": Bounds(low=-100, high=100),
    "frp": Bounds(low=-1000, high=1e6),
}
_UNITS = {
    **dict.fromkeys(("bright_ti4", "bright_ti5"), "(in)?(°?k|kelvin)"),
    **dict.fromkeys(("scan", "track"), "(in)?(km|kilomet(er|re)s?)"),
    **dict.fromkeys(("acq_date", "acq_time"), UTC_HEADING),
    "frp": "(in)?(mw|megawatts?)",
}
_GEOMETRY_NAMES = ("geometry", "wkt", "geom", "the_geom", ".geo")
# As WKT, as Earth Engine's GeoJSON, or as R's vector.
_POINT = (
    r'(?i)(?:POINT ?Z? ?\(|"coordinates": ?\[|^c\()'
    r"(?P<longitude>[^ ,\[]+)[ ,]+(?P<latitude>[^ ,)\]]+)"
)
_SIDES = {"latitude": "ns", "longitude": "ew"}
_IDENTITY = ("latitude", "longitude", "acq_date", "acq_time", "satellite")
_REQUIRED = (
    *_IDENTITY,
    "bright_ti4",
    "bright_ti5",
    "scan",
    "track",
    "frp",
    "confidence",
)
# FIRMS's other columns and their values. One that holds other values is the user's own.
OPTIONAL = {
    "daynight": r"d|n|day|night",
    "version": r"\d[\d.,]* ?(urt|nrt|rt)?",
    "type": r"[0-3]([.,]0+)?",
    "instrument": r"viirs|modis|abi|ahi|fci|seviri|snpp",
    "country_id": r"[a-z]{3}",
    "acq_datetime": r"\d.*",
}
# Up to this share of other values are damage to FIRMS's column.
_MOST_DAMAGED = 0.01
_SATELLITES = {
    spelling: satellite
    for satellite, spellings in {
        "SNPP": "n npp snpp suominpp",
        "NOAA20": "1 n20 j1 noaa20 jpss1",
        "NOAA21": "2 n21 j2 noaa21 jpss2",
        "Terra": "t terra",
        "Aqua": "a aqua",
    }.items()
    for spelling in spellings.split()
}
_GEOSTATIONARY = {name.lower(): name for name in IMAGER_OF} | {"mtg0": "Met12"}
# In the order of the satellites' categories.
_INSTRUMENTS = pd.Categorical(
    [sensor_of(name).name for name in SATELLITES], dtype=schema.DTYPES["instrument"]
)
_CONFIDENCE = {
    "l": "low",
    "low": "low",
    "n": "nominal",
    "nominal": "nominal",
    "h": "high",
    "high": "high",
}
_DAYNIGHT = {"d": "D", "day": "D", "n": "N", "night": "N"}
_TYPES = {str(code): code for code in range(len(schema.CLASSES))}
_PLAUSIBLE_DAYS = schema.day_number(date(2000, 1, 1)), schema.day_number(date(2099, 12, 31))


@dataclass(frozen=True)
class Download:
    detections: pd.DataFrame
    bad_rows: list[BadRow]
    # The text of a part's columns that FIRMS doesn't define, by line or record, if it has any.
    own_cells: pd.DataFrame | None = None
    # The headings of columns that the file declares to be text.
    declared_text: frozenset[str] = frozenset()
    # The rows of geostationary satellites, which have VIIRS's header and other meanings.
    scans: pd.DataFrame = field(default_factory=lambda: as_table([], PIXEL_TYPES))


def joined(parts: Iterable[Download]) -> Download:
    parts = list(parts)
    rows = schema.without_copies(pd.concat([part.detections for part in parts]))
    scans = pd.concat([part.scans for part in parts], ignore_index=True)
    return Download(rows, [row for part in parts for row in part.bad_rows], scans=scans)


def read_csv(name: str, content: bytes) -> Download:
    return joined(csv_parts(name, lambda: io.BytesIO(content)))


def is_firms_header(headings: list[str]) -> bool:
    return len(set(_firms_names(headings)).intersection(_REQUIRED)) >= 4


def text_blocks(name: str, text: TextIO) -> Iterator[TextTable]:
    return read_blocks(name, text, is_firms_header, "FIRMS data", first_column="lat")


def csv_parts(
    name: str, opened: Callable[[], BinaryIO], encoding: str = DEFAULT_ENCODING
) -> Iterator[Download]:
    def blocks() -> Iterator[TextTable]:
        with opened() as file:
            yield from text_blocks(name, text_stream(name, file, encoding))

    return table_parts(blocks)


def table_parts(blocks: Callable[[], Iterable[TextTable]]) -> Iterator[Download]:
    """The blocks of one table, each as detections. Dates such as 03/04/2025 take a second pass."""

    @cache
    def dates() -> pd.Series:
        tables = (_known_columns(block, _own_positions(block)) for block in blocks())
        return pd.concat([table[["acq_date"]].drop_duplicates() for table in tables])["acq_date"]

    good, bad, first_bad = 0, 0, None
    for block in blocks():
        part = _read_block(block, dates)
        good, bad = good + len(part.detections) + len(part.scans), bad + len(part.bad_rows)
        first_bad = first_bad or next(iter(part.bad_rows), None)
        check_bad_rows(bad, first_bad)
        yield part
    if first_bad and not good:
        raise InputError(f"No row can be used in {first_bad}")


def _read_block(table: TextTable, dates: Callable[[], pd.Series]) -> Download:
    own = _own_positions(table)
    text = _known_columns(table, own)
    values = _values(text, table, dates)
    scans = _scans(text, values)
    if len(scans):
        text, values = text.drop(index=scans.index), values.drop(index=scans.index)
    causes = pd.Series(dtype="str")
    # The last cause of a row stands, and what says which row it is comes first.
    for column in (*reversed(text.columns.drop(["version", *_IDENTITY])), *reversed(_IDENTITY)):
        unread = text[column][values[column].isna()]
        if column not in _IDENTITY:
            unread = unread[unread != ""]  # as all of an absent column is
            unread = unread[~cells.is_blank(unread)]
        if len(unread):
            shown = unread.fillna("").str.slice(0, 40).str.replace(NOT_TEXT, "?", regex=True)
            messages = f"{column} can't be '" + shown + "'"
            if column in _SIDES:
                is_projected = shown.str.match(PROJECTED)
                messages = messages.mask(is_projected, messages + f": {NOT_DEGREES}")
            causes = messages.combine_first(causes)
    is_empty = table.cells.loc[causes.index].fillna("").map(str.strip).eq("").all(axis=1)
    table.reject(causes[~is_empty].sort_index())
    values = values.drop(index=causes.index)
    bad_rows = sorted(table.bad_rows, key=lambda row: int(row.place.split()[-1]))
    return Download(
        _detections(values), bad_rows, _own_cells(table, own), table.declared_text, scans
    )


def _scans(text: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Of their columns, only the place, the time and the power mean the same for all of them."""
    rows = values[values["satellite"].isna()]
    if rows.empty:
        return as_table([], PIXEL_TYPES)
    rows = rows[rows["frp"].notna() | cells.is_blank(text["frp"][rows.index])]
    rows = rows.assign(
        satellite=cells.each_distinct(text["satellite"][rows.index], _GEOSTATIONARY.get, "str"),
        frp=rows["frp"].where(rows["frp"] >= 0),  # FIRMS writes -999 for none
    ).dropna(subset=list(_IDENTITY))
    return as_table(rows.assign(acquired_at=_times(rows)), PIXEL_TYPES)


def _times(values: pd.DataFrame) -> pd.Series:
    minute = (values["acq_date"] * schema.MINUTES_PER_DAY + values["acq_time"]).astype(np.int64)
    return pd.to_datetime(minute * 60_000, unit="ms", utc=True)


def are_own(column_names: list[str]) -> list[bool]:
    """For each column of a table, whether its name shows that a user added it."""
    names = _firms_names(column_names)
    not_own = (*_REQUIRED, *OPTIONAL, *(() if "latitude" in names else _GEOMETRY_NAMES))
    return [name not in not_own for name in names]


def _own_positions(table: TextTable) -> list[int]:
    """The columns that a user added, by their names or else by their values."""
    headings = list(table.cells.columns)
    named = zip(_firms_names(headings), are_own(headings), strict=True)
    return [
        position
        for position, (name, is_own) in enumerate(named)
        if is_own or (name in OPTIONAL and _holds_own_values(table, name, position))
    ]


def _holds_own_values(table: TextTable, name: str, position: int) -> bool:
    column = table.cells.iloc[:, position]
    distinct = column.dropna().unique().tolist()
    others = [cell for cell in distinct if not re.fullmatch(OPTIONAL[name], cell.strip().lower())]
    if any(others):
        filled = column[~cells.is_blank(column)]
        is_other = filled.isin(others)
        if is_other.sum() > _MOST_DAMAGED * len(filled):
            if not is_other.all():
                found = f"{table.name}: {name} holds {excerpt(filled[is_other].iloc[0])}"
                _log.warning("%s, so it is read as your own column", found)
            return True
    if name != "type" or len(others) == len(distinct) or "version" not in table.cells:
        return False
    # NASA labels no real-time row, so these are the user's codes, and must not be learnt from.
    versions = table.cells[["version"]].iloc[:, 0][~column.isin(others) & column.notna()]
    return all(re.search(r"(?i)\d ?[un]?rt", str(version)) for version in versions.unique())


def _own_cells(table: TextTable, own: list[int]) -> pd.DataFrame | None:
    names = list(table.cells.columns)
    spelt = table.headings()
    headings = spelt if len(spelt) >= len(names) else names
    # A column without a heading is a saved index.
    positions = [n for n in own if headings[n]]
    if not positions:
        return None
    return table.cells.iloc[:, positions].set_axis([headings[n] for n in positions], axis=1)


def _firms_names(headings: list[str]) -> list[str]:
    loose = {other: name for other, name in _LOOSE_NAMES.items() if name not in headings}
    if not {"latitude", "lat"}.intersection(headings):  # GIS programs write a point as X and Y
        loose |= {"x": "longitude", "y": "latitude", "point_x": "longitude", "point_y": "latitude"}
    return [(_OTHER_NAMES | loose).get(heading, heading) for heading in headings]


def _known_columns(table: TextTable, own: list[int]) -> pd.DataFrame:
    names = _firms_names(list(table.cells.columns))
    known: dict[str, pd.Series] = {}
    shapes = [number for number, name in enumerate(names) if name in _GEOMETRY_NAMES]
    if shapes and "latitude" not in names:
        point = table.cells.iloc[:, shapes[0]].str.extract(_POINT)
        known = {"latitude": point["latitude"], "longitude": point["longitude"]}
    if {"path", "row"} <= set(names) and "frp" not in names:
        raise InputError(f"{table.name} holds Landsat detections. firesift reads VIIRS and MODIS.")
    if "acq_time" not in names and "acq_date" in names:  # as in ArcGIS's layer of MODIS
        dates = table.cells.iloc[:, names.index("acq_date")]
        if has_times(dates):
            known["acq_time"] = dates
    if missing := [name for name in _REQUIRED if name not in (*names, *known)]:
        if "latitude" in missing and any(re.fullmatch(GRID_HEADING, name) for name in names):
            raise InputError(f"{table.name}: {NOT_DEGREES}.")
        raise InputError(f"{table.name} lacks the FIRMS column(s): {', '.join(missing)}")
    for heading, name in zip(table.cells.columns, names, strict=True):
        if name in _UNITS:
            table.require_unit(heading, _UNITS[name], "Give FIRMS's own units: K, km, MW and UTC.")
    for position, name in enumerate(names):
        if name in (*_REQUIRED, "daynight", "version", "type") and position not in own:
            column = table.cells.iloc[:, position]
            # A join of two file forms has both spellings of a column, each filled in part.
            known[name] = _merged(table, name, known[name], column) if name in known else column
    text = pd.DataFrame(known)
    return text.assign(
        **{name: "" for name in ("daynight", "version", "type") if name not in known}
    )


def _merged(table: TextTable, name: str, one: pd.Series, other: pd.Series) -> pd.Series:
    merged = one.mask(cells.is_blank(one), other)
    if (clash := merged.ne(other) & ~cells.is_blank(other)).any():
        raise InputError(f"{table.name}, {table.unit} {clash.idxmax()}: two {name} columns differ")
    return merged


def _whole(cell: str) -> str:
    """Undo a spreadsheet's `1.0` for `1`."""
    return re.sub(r"[.,]0+$", "", cell)


def _values(text: pd.DataFrame, table: TextTable, dates: Callable[[], pd.Series]) -> pd.DataFrame:
    commas = text["latitude"].str.contains(",", regex=False).sum()
    decimal_comma = commas > 0 and commas > text["latitude"].str.contains(".", regex=False).sum()
    values = {}
    for column, (low, high) in _RANGES.items():
        if column in _SIDES:
            number = cells.degrees(text[column], _SIDES[column], table.column_units.get(column, ""))
        else:
            number = cells.numbers(text[column], decimal_comma)
        values[column] = number.where(number.between(low, high))
    read, dtypes = cells.each_distinct, schema.DTYPES
    day, minute = day_and_minute(table, text, dates, decimal_comma)
    return pd.DataFrame(
        {
            **values,
            "acq_date": day.where(day.between(*_PLAUSIBLE_DAYS)),
            "acq_time": minute,
            "satellite": read(text["satellite"], _satellite, dtypes["satellite"]),
            "confidence": read(text["confidence"], _confidence, dtypes["confidence"]),
            "confidence_percent": read(text["confidence"], _percent, np.float64),
            "daynight": read(text["daynight"], _DAYNIGHT.get, dtypes["daynight"]),
            "version": read(text["version"], _version, "str"),
            "processing": read(text["version"], _processing, dtypes["processing"]),
            "type": read(text["type"], lambda cell: _TYPES.get(_whole(cell)), "Int8"),
        }
    )


def _satellite(cell: str) -> str | None:
    return _SATELLITES.get(re.sub(r"[\s_-]", "", _whole(cell)))


def _percent(cell: str) -> int | None:
    digits = _whole(cell.rstrip("% "))
    return int(digits) if re.fullmatch(r"100|\d\d?", digits) else None


def _confidence(cell: str) -> str | None:
    percent = _percent(cell)
    if percent is None:
        return _CONFIDENCE.get(cell)
    # These are MODIS's own classes.
    if percent < 30:
        return "low"
    if percent < 80:
        return "nominal"
    return "high"


def _version(cell: str) -> str | None:
    return _whole(cell).replace(",", ".").upper() if cell[:1].isdigit() else None


def _processing(cell: str) -> str | None:
    found = re.fullmatch(OPTIONAL["version"], cell)
    return (found[1] or "standard") if found else None


def _detections(values: pd.DataFrame) -> pd.DataFrame:
    # Without a version, only a label shows that a row went through standard processing.
    processing = values["processing"].mask(
        values["processing"].isna() & values["type"].notna(), "standard"
    )
    rows = values.assign(
        # FIRMS itself gives a few real detections a negative pixel size.
        scan=values["scan"].where(values["scan"] > 0),
        track=values["track"].where(values["track"] > 0),
        acquired_at=_times(values),
        instrument=_INSTRUMENTS.take(values["satellite"].cat.codes.to_numpy()),
        processing=processing.fillna("nrt"),
    )
    if rows["daynight"].isna().any():
        by_the_sun = day_or_night(rows).astype(schema.DTYPES["daynight"])
        rows["daynight"] = rows["daynight"].fillna(by_the_sun)
    rows["id"] = schema.detection_ids(rows)
    return rows[list(schema.DTYPES)].astype(schema.DTYPES)
