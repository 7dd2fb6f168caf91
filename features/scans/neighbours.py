"""What was hot around a pixel, up to its own minute. Nothing here looks ahead."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints

# A neighbourhood reaches 3 to 6 km, which is one or two pixels.
_GRID = Grid(cell_km=3, span=3)
# More than the minutes from 1970 to 2200.
_STEPS = 2**27


class Timeline:
    """Things that happened, each in a group and at a step of time, to be counted over spans."""

    def __init__(self, groups: Ints, steps: Ints) -> None:
        keys, self._first, self._entry = np.unique(
            groups * _STEPS + steps, return_index=True, return_inverse=True
        )
        self._keys = keys

    def span(self, groups: Ints, first: Ints, last: Ints) -> tuple[Ints, Ints]:
        """For each query, where its distinct steps from `first` to `last` start and end."""
        return (
            np.searchsorted(self._keys, groups * _STEPS + first),
            np.searchsorted(self._keys, groups * _STEPS + last, side="right"),
        )

    def steps(self, entries: Ints) -> Ints:
        return np.asarray(self._keys[entries] % _STEPS)

    def first_things(self, entries: Ints) -> Ints:
        """The position of one thing at each of these distinct steps."""
        return np.asarray(self._first[entries])

    def sums(self, values: Floats) -> Floats:
        """Of the things at each distinct step."""
        return np.asarray(np.bincount(self._entry, values, len(self._keys)), np.float64)


class Neighbourhoods:
    """Each of the `rows`, once for each of the `asked` places' cells that it lies near."""

    def __init__(self, rows: pd.DataFrame, asked: pd.DataFrame) -> None:
        own, cells = pd.factorize(_GRID.cells(*schema.coordinates(asked)))
        near = _GRID.neighbourhoods(*schema.coordinates(rows))
        found = pd.Index(cells).get_indexer(pd.Index(near.ravel())).reshape(near.shape)
        self.row, column = np.nonzero(found >= 0)
        self.cell: Ints = found[self.row, column].astype(np.int64)
        self.asked_cell: Ints = own.astype(np.int64)
