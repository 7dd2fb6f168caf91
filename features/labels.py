"""What NASA's `type` is taken to mean, and where it is not to be trusted."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.persistence import DISPUTED_CELL
from firesift.features.sea import is_open_sea


def classes(rows: pd.DataFrame) -> Ints:
    """Each row's label, as a position in `CLASSES`. Most `offshore` rows are plants on land."""
    label = rows["type"].to_numpy(np.int64)
    on_land = np.where(label == schema.OFFSHORE, schema.STATIC_LAND, label)
    return np.where(is_open_sea(*schema.coordinates(rows)), schema.OFFSHORE, on_land)


def disputed(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Rows called a vegetation fire in a cell that was hot all through that calendar year.

    It looks at later days, so it only ever chooses rows, and is never an input.
    """
    labelled_fire = rows["type"].eq(schema.FIRE).fillna(False).to_numpy(bool)
    return np.asarray(labelled_fire & DISPUTED_CELL.holds(rows))
