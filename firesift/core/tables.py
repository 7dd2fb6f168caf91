"""Give a table the columns and types that are declared for it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa


def as_table(rows: Any, dtypes: Mapping[str, Any]) -> pd.DataFrame:
    """Exactly these columns and types, with nulls for any that the rows lack."""
    if isinstance(rows, list) and not rows:
        return _empty(tuple(dtypes.items())).copy(deep=False)
    table = pd.DataFrame(rows)
    found = dict(zip(table.columns, table.dtypes, strict=True))
    changed = {}
    for name, dtype in dtypes.items():
        if name not in found:
            changed[name] = _nulls(table.index, dtype)
        elif found[name] != _resolved(dtype):
            changed[name] = _converted(table[name], dtype)
    if not changed:
        return table[list(dtypes)]
    columns = {name: changed[name] if name in changed else table[name] for name in dtypes}
    return pd.DataFrame(columns, table.index, copy=False)


@cache
def _empty(dtypes: tuple[tuple[str, Any], ...]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes})


@cache
def _resolved(dtype: Any) -> Any:
    return pd.api.types.pandas_dtype(dtype)


def _converted(column: pd.Series, dtype: Any) -> pd.Series:
    if dtype == "str" and column.dtype == "category":
        texts = column.cat.categories.astype("str").array  # each is converted only once
        return pd.Series(texts.take(column.cat.codes.to_numpy(), allow_fill=True), column.index)
    return pd.Series(column.astype(dtype))


def _nulls(index: pd.Index, dtype: Any) -> pd.Series:
    if dtype == "str":  # text is slow to make from `None`
        return pd.Series(pa.nulls(len(index), pa.large_string()), index, dtype)
    if dtype in ("int64", "uint64") and len(index):
        dtype = "Int64"
    return pd.Series([None] * len(index), index, object).astype(dtype)
