"""Labelled rows with their inputs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema


@dataclass(frozen=True)
class Examples:
    rows: pd.DataFrame
    inputs: pd.DataFrame
    # The same rows as a young or patchy workspace would see them.
    thinned: pd.DataFrame | None
    classes: NDArray[np.int64]
    disputed: NDArray[np.bool_]
    context_inputs: schema.ContextInputs

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """All parts as one. Each must have thinned inputs."""
        return cls(
            pd.concat([part.rows for part in parts], ignore_index=True),
            pd.concat([part.inputs for part in parts], ignore_index=True),
            pd.concat([part.thinned for part in parts], ignore_index=True),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.disputed for part in parts]),
            parts[0].context_inputs,
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Examples":
        return Examples(
            self.rows[chosen],
            self.inputs[chosen],
            None if self.thinned is None else self.thinned[chosen],
            self.classes[chosen],
            self.disputed[chosen],
            self.context_inputs,
        )

    @property
    def is_fire(self) -> NDArray[np.bool_]:
        return np.asarray(self.classes == schema.FIRE)

    @property
    def part(self) -> NDArray[np.intp]:
        """Each row's part of the split that they were chosen for."""
        return np.asarray(self.rows["part"])

    def views(self) -> tuple[pd.DataFrame, NDArray[np.int64]]:
        """Inputs and classes to learn from: each row as it is, and again thinned."""
        if self.thinned is None:
            return self.inputs, self.classes
        return pd.concat([self.inputs, self.thinned]), np.tile(self.classes, 2)

    def fingerprint(self) -> str:
        rows = pd.util.hash_pandas_object(self.inputs, index=False)
        return hashlib.sha256(rows.to_numpy().tobytes() + self.classes.tobytes()).hexdigest()[:16]
