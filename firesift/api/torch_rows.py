"""Rows of the dataset, for PyTorch."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch.utils.data import Dataset

from firesift.api.row_checks import pixels_of, require_columns
from firesift.core.columns.choice import names_in
from firesift.core.errors import InputError, WorkspaceError
from firesift.core.schema import DTYPES
from firesift.storage.tile_store import TileStore


class TorchRows(Dataset[dict[str, torch.Tensor]]):
    """Missing values stay NaN. A tile is read only when its item is asked for."""

    def __init__(
        self,
        rows: pd.DataFrame,
        columns: str | Sequence[str],
        target: str | None,
        tiles: TileStore | None,
    ) -> None:
        self.columns = list(names_in(columns) if isinstance(columns, str) else columns)
        self._tiles = tiles
        needed = [*self.columns, *([target] if target else []), *(["ndvi_tile"] if tiles else [])]
        require_columns(rows, needed)
        if target in self.columns:
            raise InputError(f"{target} is the target, so it can't be among the columns too.")
        self._table = np.empty((len(rows), len(self.columns)), np.float32)
        for position, name in enumerate(self.columns):
            self._table[:, position] = _numbers(rows[name])
        self._targets = None
        if target:
            if missing := rows[target].isna().sum():
                raise InputError(
                    f"{missing:,} rows have no {target}. Leave them out: "
                    f"rows.dropna(subset={target!r})"
                )
            kind = np.float32 if rows[target].dtype.kind == "f" else np.int64
            self._targets = torch.from_numpy(_numbers(rows[target]).astype(kind))
        self._references = rows["ndvi_tile"].tolist() if tiles else []
        if tiles:
            _require_files(tiles, rows["ndvi_tile"].dropna())

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        item = {"table": torch.tensor(self._table[index])}
        if self._tiles:
            item["tile"] = torch.from_numpy(pixels_of(self._tiles, self._references[index]))[None]
        if self._targets is not None:
            item["target"] = self._targets[index]
        return item


def _require_files(tiles: TileStore, references: pd.Series) -> None:
    """Or else a training would fail in mid-epoch, inside a loader's worker."""
    if len(gone := references[~tiles.holds(references)]):
        raise WorkspaceError(
            f"The workspace lacks the tiles of {len(gone):,} rows, such as {gone.iloc[0]}. Give "
            "the `workspace` that the rows are from, or fetch them again with `firesift backfill`."
        )


def _numbers(column: pd.Series) -> np.ndarray:
    if column.name == "confidence" and column.dtype.kind == "O":  # as models read it
        levels = DTYPES["confidence"].categories
        column = column.astype("str").map({word: number for number, word in enumerate(levels)})
    if column.dtype.kind not in "biuf":
        raise InputError(f"The column {column.name} holds no numbers.")
    return column.to_numpy(np.float64, na_value=np.nan)
