"""Labelled rows with their inputs, and the split that validation uses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import separate_areas

FIT, CALIBRATE, TEST = range(3)
_FORWARD_CUTS = (0.7, 0.85)


@dataclass(frozen=True)
class Examples:
    rows: pd.DataFrame
    inputs: pd.DataFrame
    # The same rows as a young or patchy workspace would see them.
    thinned: pd.DataFrame
    classes: NDArray[np.int64]
    disputed: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Examples":
        return Examples(
            self.rows[chosen],
            self.inputs[chosen],
            self.thinned[chosen],
            self.classes[chosen],
            self.disputed[chosen],
        )

    @property
    def is_fire(self) -> NDArray[np.bool_]:
        return np.asarray(self.classes == schema.FIRE)

    def both_views(self) -> tuple[pd.DataFrame, NDArray[np.int64]]:
        return pd.concat([self.inputs, self.thinned]), np.tile(self.classes, 2)


def forward_split(rows: pd.DataFrame) -> NDArray[np.intp]:
    """Each row's part, by whole days. Far-apart areas, whose years may differ, are cut apart."""
    day = schema.days(rows)
    parts = np.zeros(len(rows), np.intp)
    for _, members in separate_areas(rows):
        parts[members] = np.searchsorted(np.quantile(day[members], _FORWARD_CUTS), day[members])
    return parts
