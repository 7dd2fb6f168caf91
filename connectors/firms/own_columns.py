"""The columns that users have added to a FIRMS table."""

from collections.abc import Iterable, Sequence

import pandas as pd

from firesift.connectors.firms.records import OPTIONAL, Download
from firesift.core import schema

# A leading zero or a long run of digits marks a code, which must stay text. So does `12E3`, since
# programs write an exponent with a sign, or after a decimal point.
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_DECIMAL = _WHOLE + r"(\.\d+([eE][+-]?\d\d?)?|[eE][+-]\d\d?)?"


def free_name(name: str, taken: Iterable[str]) -> str:
    """The name, with `_own` added while it is taken. GeoPackage doesn't tell cases apart."""
    lowered = {each.lower() for each in taken}
    while name.lower() in lowered:
        name += "_own"
    return name


def own_columns(
    parts: Sequence[Download], taken: Sequence[str], as_text: bool = False
) -> pd.DataFrame:
    """The parts' own columns, under names that are not taken, indexed by `row_keys`."""
    blocks = {
        number: _with_free_names(part.own_cells, ())
        for number, part in enumerate(parts)
        if part.own_cells is not None
    }
    if not blocks:
        return pd.DataFrame(index=row_keys([pd.RangeIndex(0)]))
    cells = pd.concat(blocks)
    declared_text = {heading for part in parts for heading in part.declared_text}
    columns = {}
    for heading in cells:
        text = cells[heading].mask(cells[heading] == "")
        columns[heading] = text if as_text or heading in declared_text else _typed(text)
    return _with_free_names(pd.DataFrame(columns), [*taken, *OPTIONAL])


def row_keys(numbers_by_part: Sequence[pd.Index]) -> pd.Index:
    """An index of each row's part, and its line or record in that part."""
    rows = [pd.DataFrame(index=numbers) for numbers in numbers_by_part]
    return pd.concat(dict(enumerate(rows))).index


def by_detection_id(own: pd.DataFrame, parts: Sequence[Download]) -> pd.DataFrame:
    """Of a detection's copies, the one that is scored gives the values."""
    own = own.reindex(row_keys([part.detections.index for part in parts]))
    rows = pd.concat([part.detections for part in parts], ignore_index=True)
    kept = schema.without_copies(rows.assign(position=rows.index))
    return own.iloc[kept["position"].to_numpy()].set_axis(pd.Index(kept["id"]))


def _with_free_names(table: pd.DataFrame, taken: Sequence[str]) -> pd.DataFrame:
    names: list[str] = []
    for heading in table.columns:
        names.append(free_name(heading, [*taken, *names]))
    return table.set_axis(names, axis=1)


def _typed(text: pd.Series) -> pd.Series:
    """Whole numbers, decimals or truth values if all filled cells are, and otherwise the text."""
    filled = text.dropna()
    if filled.empty:
        return text
    if filled.str.fullmatch(_WHOLE).all():
        return text.astype("float64").astype("Int64")
    if filled.str.fullmatch(_DECIMAL).all():
        return text.astype("float64").astype("Float64")
    if filled.str.lower().isin(["true", "false"]).all():
        return text.str.lower().map({"true": True, "false": False}).astype("boolean")
    return text
