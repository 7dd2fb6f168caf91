"""Users' own areas and assets: named shapes, from a vector file or a CSV file of points."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files.tables import column_name
from firesift.connectors.files.user_labels import read_shapes
from firesift.core.errors import InputError
from firesift.core.text import DEFAULT_ENCODING

_log = logging.getLogger(__name__)
# Headings that settle it, best first. Of GADM's and OCHA's levels, the finest is the feature's own.
_NAME_HEADINGS = (
    "name",
    *(f"name_{level}" for level in range(5, -1, -1)),
    *(f"adm{level}_{end}" for level in range(4, -1, -1) for end in ("name", "en")),
    "nuts_name",
    "lau_name",
    "shapename",
)
_NAME_WORD = re.compile(
    r"name|onoma|[οό]ν[οό]μα|naam|nazwa|naziv|назв|имя|title|label"  # noqa: RUF001
    r"|(^|_)(nom|nome|nombre|nama|navn|namn|nimi|ad[iı]|isim|ime|nm)(_|$)"  # noqa: RUF001
)
_KIND_HEADINGS = ("kind", "type", "category", "class", "power", "place")
_KIND_BY_DIMENSION = {0: "point", 1: "line", 2: "area"}


def read_areas(
    path: Path, name_columns: Sequence[str] = (), encoding: str = DEFAULT_ENCODING
) -> pd.DataFrame:
    """Each polygon's `name` and `geometry`."""
    features = _read_features(path, name_columns, encoding)
    is_polygon = shapely.area(features["geometry"].to_numpy(object)) > 0
    if not is_polygon.any():
        raise InputError(f"{path} holds no polygon, so it has no areas. Give points as assets.")
    if not is_polygon.all():
        _log.warning("%s: skipped %d features that are no polygons", path, (~is_polygon).sum())
    return features.loc[is_polygon, ["name", "geometry"]]


def read_assets(
    path: Path, name_columns: Sequence[str] = (), encoding: str = DEFAULT_ENCODING
) -> pd.DataFrame:
    """Each feature's `name`, `kind` and `geometry`."""
    return _read_features(path, name_columns, encoding)


def _read_features(path: Path, name_columns: Sequence[str], encoding: str) -> pd.DataFrame:
    table = read_shapes(path, encoding)
    if table.empty:
        raise InputError(f"{path} holds no shapes")
    shapes = table.geometry.to_numpy()
    _refuse_uncut(path, shapes)
    texts = _texts(pd.DataFrame(table.drop(columns=table.geometry.name)))
    name = pd.Series(path.stem, table.index, dtype="str")
    if heading := _name_heading(path, texts, name_columns):
        name = texts[heading].fillna(name)
    kind = pd.Series(shapely.get_dimensions(shapes), table.index).map(_KIND_BY_DIMENSION)
    for heading in reversed(_KIND_HEADINGS):
        if heading in texts and _has_letters(texts[heading]):
            kind = texts[heading].fillna(kind)
    return pd.DataFrame({"name": name, "kind": kind, "geometry": shapes})


def _refuse_uncut(path: Path, shapes: np.ndarray) -> None:
    """A step from 179° to -179° would be read as going round the world."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    lines = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1]])
    points, line = shapely.get_coordinates(lines, return_index=True)
    step = np.abs(np.diff(points[:, 0]))
    if ((step > 180) & (step < 359.99) & (np.diff(line) == 0)).any():
        raise InputError(f"{path} has a shape across the antimeridian. Cut it in two there.")


def _texts(fields: pd.DataFrame) -> pd.DataFrame:
    """The columns that hold anything, as text on one line, with nulls for blanks."""
    texts = {}
    for heading, values in fields.items():
        text = values.convert_dtypes().astype("str").str.normalize("NFC")
        text = text.str.replace("[\\s\u00a0]+", " ", regex=True).str.strip()
        text = text.mask(text == "")
        if text.notna().any() and column_name(str(heading)) not in texts:
            texts[column_name(str(heading))] = text
    return pd.DataFrame(texts, fields.index)


def _has_letters(text: pd.Series) -> bool:
    return any(letter.isalpha() for value in text.dropna() for letter in value)


def _name_heading(path: Path, texts: pd.DataFrame, name_columns: Sequence[str]) -> str | None:
    """The column that names the features, or None if the file has no words to name them by."""
    for heading in (*map(column_name, name_columns), *_NAME_HEADINGS):
        if heading in texts:
            return heading
    worded = [
        heading
        for heading in texts.columns
        if heading not in (*_KIND_HEADINGS, "latitude", "longitude")
        and _has_letters(texts[heading])
    ]
    candidates = [heading for heading in worded if _NAME_WORD.search(heading)] or worded
    if not candidates:
        return None
    if all(texts[heading].equals(texts[candidates[0]]) for heading in candidates):
        return candidates[0]
    examples = [f"{heading} ({texts[heading].dropna().iloc[0][:30]!r})" for heading in candidates]
    raise InputError(
        f"{path}: the names could be in any of the columns {', '.join(examples[:8])}. "
        f'Choose one with the setting name_columns, such as name_columns = "{candidates[0]}".'
    )
