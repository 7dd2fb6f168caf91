"""Look ids up in Arrow. `Series.isin` would make a Python object of each one."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def positions(ids: pd.Series, others: pd.Series) -> NDArray[np.int64]:
    """The position of each of `ids` in `others`, or -1."""
    if ids.empty or others.empty:
        return np.full(len(ids), -1, np.int64)
    return np.array(pc.index_in(pa.array(ids), pa.array(others)).fill_null(-1), np.int64)


def among(ids: pd.Series, others: pd.Series) -> NDArray[np.bool_]:
    """Which of `ids` are in `others`."""
    return positions(ids, others) >= 0
