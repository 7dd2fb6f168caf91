"""Users' own areas and assets: named shapes, from a vector file or a CSV file of points."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files.tables import column_name
from firesift.connectors.files.totals import says_total
from firesift.connectors.files.user_labels import read_shapes
from firesift.core.errors import InputError
from firesift.core.text import DEFAULT_ENCODING

_log = logging.getLogger(__name__)
# GADM's and OCHA's levels, in any language. The finest is the feature's own.
_LEVEL = re.compile(r"name_(\d)|adm(\d)_(?:name|[a-z]{2})")
_NAME_HEADINGS = ("nuts_name", "lau_name", "shapename")
_CODE_WORD = re.compile(
    r"code|insee|geoid|fips|shapeid|(^|_)(gid|id|no|nr|num|number|ref|kod)(_|$)"
)
_NO_NAME_WORD = re.compile(
    r"status|owner|operator|condition|desig|source|voltage|material|^@(?!id)"
)
# A column with fewer values than this for each feature is a class, and not a name.
_LEAST_DISTINCT = 0.02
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
    features, texts = _read_features(path, name_columns, encoding)
    features["name"] = _with_parents(features["name"].fillna(path.stem), texts)
    is_polygon = shapely.area(features["geometry"].to_numpy(object)) > 0
    if not is_polygon.any():
        raise InputError(f"{path} holds no polygon, so it has no areas. Give points as assets.")
    if not is_polygon.all():
        _log.warning("%s: skipped %d features that are no polygons", path, (~is_polygon).sum())
    return features.loc[is_polygon, ["name", "geometry"]]


def read_assets(
    path: Path, name_columns: Sequence[str] = (), encoding: str = DEFAULT_ENCODING
) -> pd.DataFrame:
    """Each feature's `name`, `kind` and `geometry`. One with no name is called by its place."""
    features, _ = _read_features(path, name_columns, encoding)
    unnamed = features[features["name"].isna()]
    names = unnamed["kind"].mask(unnamed["kind"].isin(_KIND_BY_DIMENSION.values()), path.stem)
    if len(features) > 1:
        names = with_places(names, unnamed["geometry"].to_numpy(object))
    return features.assign(name=features["name"].fillna(names))


def with_places(names: pd.Series, shapes: np.ndarray) -> pd.Series:
    """Such as `substation at 38.200, 23.400`. No two are alike."""
    points = shapely.point_on_surface(shapes)
    places = map(" at {:.3f}, {:.3f}".format, shapely.get_y(points), shapely.get_x(points))
    names = names + pd.Series(list(places), names.index, "str")
    number = names.groupby(names).cumcount() + 1
    return names.mask(number > 1, names + " no. " + number.astype("str"))


def _with_parents(names: pd.Series, texts: pd.DataFrame) -> pd.Series:
    """Areas of one name are told apart by the finest level or code in which they differ."""
    codes = [heading for heading in texts.columns if _CODE_WORD.search(heading)]
    for heading in (*_levels(texts), *codes):
        differs = texts[heading].groupby(names).transform("nunique") > 1
        names = names.mask(differs & texts[heading].notna(), names + " (" + texts[heading] + ")")
    return names


def _levels(texts: pd.DataFrame) -> list[str]:
    """The finest first, and of one level the English name."""

    def order(heading: str) -> tuple[int, bool]:
        return -int(re.sub(r"\D", "", heading)), not re.search("name|_en", heading)

    return sorted(filter(_LEVEL.fullmatch, texts.columns), key=order)


def _read_features(
    path: Path, name_columns: Sequence[str], encoding: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features, whose `name` may be null, and all their columns as text."""
    table = read_shapes(path, encoding)
    if table.empty:
        raise InputError(f"{path} holds no shapes")
    shapes = table.geometry.to_numpy()
    _refuse_uncut(path, shapes)
    texts = _texts(pd.DataFrame(table.drop(columns=table.geometry.name)))
    name = pd.Series(None, table.index, dtype="str")
    if heading := _name_heading(path, texts, name_columns):
        name = texts[heading]
    for label in filter(says_total, {name.iloc[0], name.iloc[-1]}):
        _log.warning("%s: %r is kept as a place. Remove it if it is a row of totals", path, label)
    kind = pd.Series(shapely.get_dimensions(shapes), table.index).map(_KIND_BY_DIMENSION)
    for heading in reversed(_KIND_HEADINGS):
        if heading in texts and _has_letters(texts[heading]):
            kind = texts[heading].fillna(kind)
    return pd.DataFrame({"name": name, "kind": kind, "geometry": shapes}), texts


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
    for heading in (*map(column_name, name_columns), "name", *_levels(texts), *_NAME_HEADINGS):
        if heading in texts:
            return heading
    worded = [
        heading
        for heading in texts.columns
        if heading not in (*_KIND_HEADINGS, "latitude", "longitude")
        and _has_letters(texts[heading])
    ]
    distinct = texts.nunique()
    candidates = [heading for heading in worded if _NAME_WORD.search(heading)] or [
        heading
        for heading in worded
        if not _NO_NAME_WORD.search(heading) and distinct[heading] >= _LEAST_DISTINCT * len(texts)
    ]
    candidates.sort(key=lambda heading: -distinct[heading])
    if not candidates:
        return None
    if all(texts[heading].equals(texts[candidates[0]]) for heading in candidates):
        return candidates[0]
    examples = [f"{heading} ({texts[heading].dropna().iloc[0][:30]!r})" for heading in candidates]
    raise InputError(
        f"{path}: the names could be in any of the columns {', '.join(examples[:8])}. "
        f'Choose one with the setting name_columns, such as name_columns = "{candidates[0]}".'
    )
