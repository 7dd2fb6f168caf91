"""What users know better: a file of their own heat sites, and one of corrected detections."""

import logging
import re
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from shapely.affinity import scale

from firesift.connectors.files import cells
from firesift.connectors.files.own_files import positions, read_table_file, usable
from firesift.connectors.files.site_classes import names_a_fire, site_class
from firesift.connectors.files.spreadsheets import SPREADSHEETS
from firesift.connectors.files.tables import COORDINATES, column_name
from firesift.connectors.files.totals import are_totals, says_total_in_english
from firesift.connectors.files.vectors import read_vector
from firesift.core import schema
from firesift.core.sensors import SATELLITES
from firesift.core.text import DEFAULT_ENCODING

_log = logging.getLogger(__name__)
# A pixel's centre can be a few hundred metres from the heat, and a point is not all of a plant.
_POINT_REACH_DEGREES = 0.75 / 111.2
_OUTLINE_REACH_DEGREES = 0.3 / 111.2
_CLASSES = {name: code for code, name in enumerate(schema.CLASSES)} | {
    **{str(code): code for code in range(len(schema.CLASSES))},
    **dict.fromkeys(("fire", "wildfire"), schema.FIRE),
    **dict.fromkeys(("static", "industry", "other"), schema.STATIC_LAND),
}
_ID = re.compile(r"(\w+)-(20\d{10})-(\d{1,7})([NS])-(\d{1,8})([EW])", re.IGNORECASE)
FIRE_ID = r"20\d{6}-[0-9a-f]{8}"
_SATELLITES = {name.lower(): name for name in SATELLITES}


def read_shapes(path: Path, encoding: str) -> gpd.GeoDataFrame:
    """Read a vector file, or a table of points, in WGS 84. It may be empty."""
    if path.suffix.lower() in (".csv", ".txt", ".tsv", *SPREADSHEETS):
        table = _points_of_text(path, encoding)
    else:
        table = read_vector(path, may_be_empty=True, encoding=encoding)
    shapes = table.geometry.to_numpy()
    is_total = are_totals(table, shapely.get_x(shapes), shapely.get_y(shapes))
    if is_total.any():
        x, y = shapes[is_total][0].coords[0]
        _log.warning(
            "%s: skipped %d row(s) of totals: %g, %g is the sum or mean of other rows' coordinates",
            path,
            is_total.sum(),
            y,
            x,
        )
    return table[~is_total].reset_index(drop=True)


def read_known_sites(path: Path, encoding: str = DEFAULT_ENCODING) -> pd.DataFrame:
    """Read a user's heat sites as the columns `name`, `code` (a class) and `area`.

    The file's own `name` and `class` columns are optional. A row whose class is a fire,
    or is not understood, is left out.
    """
    table = read_shapes(path, encoding)
    fields = pd.DataFrame(table.drop(columns=table.geometry.name)).rename(columns=column_name)
    fields = fields.loc[:, ~fields.columns.duplicated()].astype("str")
    code = _site_codes(path, fields).dropna()
    fields = fields.reindex(index=code.index, columns=["name"]).astype("str")
    areas = []
    for shape in table.geometry[code.index]:
        narrowing = np.cos(np.radians(shape.centroid.y))
        reach = _OUTLINE_REACH_DEGREES if shape.area else _POINT_REACH_DEGREES
        # Buffered where a degree east is as long as a degree north, so that the reach is round.
        buffered = scale(shape, narrowing, origin=(0, 0)).buffer(reach)
        areas.append(scale(buffered, 1 / narrowing, origin=(0, 0)))
    name = fields["name"].fillna("").str.replace(r"\s+", " ", regex=True).str.strip()
    sites = {
        "name": name.mask(name == "", "unnamed"),
        "code": code.astype(int),
        "area": areas,
    }
    return pd.DataFrame(sites).reset_index(drop=True)


def _site_codes(path: Path, fields: pd.DataFrame) -> pd.Series:
    """Each row's class, or null with a warning for a row that must dismiss nothing."""
    words = fields.reindex(columns=["class"]).astype("str")["class"]
    code = cells.each_distinct(words, site_class, np.float64)
    has_no_class = cells.is_blank(words)
    code[has_no_class] = schema.STATIC_LAND
    for name in fields:
        texts = fields[name].fillna("")
        is_no_site = cells.each_distinct(texts, says_total_in_english, bool)
        # Down a column, `Total` is an operator.
        if name != "name":
            is_no_site &= ~texts.duplicated(keep=False)
        if name in ("type", "kind", "category"):
            # A GPX file's track may be the drive from one site to the next.
            is_no_site |= texts.map(names_a_fire).astype(bool) | texts.isin(["track", "route"])
        words = words.mask(has_no_class & is_no_site, texts)
        code[has_no_class & is_no_site] = np.nan
    if code.isna().any():
        _log.warning(
            "%s: rows that say %s dismiss nothing. Give a site one of the classes %s",
            path,
            ", ".join(map(repr, words[code.isna()].unique()[:5])),
            ", ".join(schema.CLASSES[1:]),
        )
    return code


def _points_of_text(path: Path, encoding: str) -> gpd.GeoDataFrame:
    table = read_table_file(path, {"latitude", "longitude"}, encoding, COORDINATES)
    places = positions(table)
    good = usable(table, places.notna().all(axis=1), "the coordinates can't be read as degrees")
    points = gpd.points_from_xy(places["longitude"][good], places["latitude"][good])
    return gpd.GeoDataFrame(table.cells[good], geometry=points, crs=4326)


def _degrees_of_id(digits: pd.Series, letter: pd.Series, negative: str) -> pd.Series:
    """A coordinate from its part of a detection's id, which counts in 0.00001°."""
    degrees = digits.astype(float) / 1e5
    return degrees.mask(letter.str.upper() == negative, -degrees)


def class_code(word: str) -> int | None:
    """The class that a correction names, or None if the word is not understood."""
    return _CLASSES.get(column_name(word))


def parse_detection_ids(ids: pd.Series) -> pd.DataFrame:
    """The satellite, time and place in each id, in any letter case. Other text gives nulls."""
    parts = ids.str.strip().str.extract(f"(?i)^{_ID.pattern}$")
    satellite, minute, latitude, north_south, longitude, east_west = (parts[n] for n in parts)
    return pd.DataFrame(
        {
            "satellite": satellite.str.lower().map(_SATELLITES).astype(schema.DTYPES["satellite"]),
            "acquired_at": pd.to_datetime(minute, format="%Y%m%d%H%M", utc=True, errors="coerce"),
            "latitude": _degrees_of_id(latitude, north_south, negative="S"),
            "longitude": _degrees_of_id(longitude, east_west, negative="W"),
        }
    )


def read_corrections(path: Path, encoding: str = DEFAULT_ENCODING) -> pd.DataFrame:
    """Read a user's corrections: each `id`, its satellite, time and place, and the right `code`.

    A row that names a whole fire has no satellite, time or place.
    """
    table = read_table_file(path, {"id", "class"}, encoding)
    code = cells.each_distinct(table.cells["class"], class_code, np.float64)
    rows = parse_detection_ids(table.cells["id"])
    is_detection = rows.notna().all(axis=1)
    ids = table.cells["id"].str.strip().str.lower()
    is_fire = ids.str.fullmatch(FIRE_ID).astype(bool)
    ids[is_detection] = schema.detection_ids(rows[is_detection])
    cause = f"it needs an id from a layer or an alert, and one of {', '.join(schema.CLASSES)}"
    good = usable(table, (is_detection | is_fire) & code.notna(), cause)
    rows = rows[good].assign(id=ids[good], code=code[good].astype(int))
    return rows.drop_duplicates("id", keep="last").reset_index(drop=True)
