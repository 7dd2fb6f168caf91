"""The columns that users have added to a FIRMS table."""

from collections.abc import Iterable, Sequence

import pandas as pd

from firesift.connectors.firms.records import Download
from firesift.core import schema

# A leading zero or a long run of digits marks a code, which must stay text.
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_DECIMAL = _WHOLE + r"(\.\d+)?([eE][+-]?\d{1,2})?"


def free_name(name: str, taken: Iterable[str]) -> str:
    """The name, with `_own` added while it is taken. GeoPackage doesn't tell cases apart."""
    lowered = {each.lower() for each in taken}
    while name.lower() in lowered:
        name += "_own"
    return name


def own_cells(part: Download, taken: Iterable[str]) -> pd.DataFrame:
    """The text of a part's own columns, by line or record, under names that are not taken."""
    if part.own_cells is None:
        return pd.DataFrame(index=part.detections.index)
    names: list[str] = []
    for heading in part.own_cells.columns:
        names.append(free_name(heading, [*taken, *names]))
    return part.own_cells.set_axis(names, axis=1)


def typed(cells: pd.DataFrame) -> pd.DataFrame:
    """Each column as whole numbers, decimals or truth values if all its cells are, else as text."""
    return pd.DataFrame({name: _typed(cells[name]) for name in cells}, index=cells.index)


def _typed(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").mask(cells == "")
    filled = text.dropna()
    if filled.empty:
        return text
    if filled.str.fullmatch(_WHOLE).all():
        return text.astype("float64").astype("Int64")
    if filled.str.fullmatch(_DECIMAL).all():
        return text.astype("float64")
    if filled.str.lower().isin(["true", "false"]).all():
        return text.str.lower().map({"true": True, "false": False}).astype("boolean")
    return text


def own_columns_by_id(parts: Sequence[Download], taken: Sequence[str]) -> pd.DataFrame | None:
    """None if no part has any. Of a detection's copies, the one that is scored gives the values."""
    if all(part.own_cells is None for part in parts):
        return None
    cells = [own_cells(part, taken).loc[part.detections.index] for part in parts]
    own = typed(pd.concat(cells, ignore_index=True))
    rows = pd.concat([part.detections for part in parts], ignore_index=True)
    kept = schema.without_copies(rows.assign(position=rows.index))
    return own.iloc[kept["position"].to_numpy()].set_axis(pd.Index(kept["id"]))
