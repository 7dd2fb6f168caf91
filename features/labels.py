"""What NASA's `type` is taken to mean, and where it is not to be trusted."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.features.grid import Ints, PlainCells
from firesift.features.sea import is_open_sea

_ALL_YEAR_DAYS = 16
_ALL_YEAR_MONTHS = 4


def classes(rows: pd.DataFrame) -> Ints:
    """Positions in `CLASSES`. Most of NASA's `offshore` rows are plants on land."""
    label = rows["type"].to_numpy(np.int64)
    on_land = np.where(label == schema.OFFSHORE, schema.STATIC_LAND, label)
    return np.where(is_open_sea(*schema.coordinates(rows)), schema.OFFSHORE, on_land)


def disputed(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Rows called a vegetation fire in a cell that was hot all through that calendar year.

    It looks at later days, so it only ever chooses rows, and is never an input.
    """
    when = rows["acquired_at"].dt
    cell_year = pd.DataFrame({"day": when.day_of_year, "month": when.month}).groupby(
        [PlainCells().cells(*schema.coordinates(rows)), when.year.to_numpy()]
    )
    hot = cell_year.transform("nunique")
    all_year = (hot["day"] >= _ALL_YEAR_DAYS) & (hot["month"] >= _ALL_YEAR_MONTHS)
    return np.asarray(all_year & rows["type"].eq(schema.FIRE).fillna(False), bool)
