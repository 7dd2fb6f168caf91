"""Scalers as first layers, so that they are fitted on training rows and stored in the graph."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Table = NDArray[np.float32]


class Rescale(nn.Module):
    """Subtract, divide, and put zero for what is missing."""

    origin: Tensor
    unit: Tensor

    def __init__(self, origin: Table, unit: Table) -> None:
        super().__init__()
        self.register_buffer("origin", torch.tensor(origin, dtype=torch.float32))
        self.register_buffer("unit", torch.tensor(np.where(unit > 0, unit, 1), dtype=torch.float32))

    @classmethod
    def min_max(cls, table: Table) -> "Rescale":
        return cls(np.nanmin(table, 0), np.nanmax(table, 0) - np.nanmin(table, 0))

    @classmethod
    def standard(cls, table: Table) -> "Rescale":
        return cls(np.nanmean(table, 0), np.nanstd(table, 0))

    def forward(self, table: Tensor) -> Tensor:
        return torch.where(table.isnan(), 0, (table - self.origin) / self.unit)


class Ramps(nn.Module):
    """Each input as a ramp over each of its quantile ranges, and a flag for a missing value.

    A network can then put a threshold where it likes, as trees do, and no outlier can move it far.
    """

    starts: Tensor
    widths: Tensor

    def __init__(self, table: Table, count: int = 6) -> None:
        super().__init__()
        edges = np.stack([self._edges(column, count) for column in table.T])
        self.register_buffer("starts", torch.tensor(edges[:, :-1].T.copy()))
        self.register_buffer("widths", torch.tensor(np.maximum(np.diff(edges), 1e-3).T.copy()))
        self.width = table.shape[1] * (count + 1)

    @staticmethod
    def _edges(column: Table, count: int) -> Table:
        # Most places have no history, and their zeros would take up most of the quantiles.
        least = np.nanmin(column)
        above = column[column > least]
        inner = np.quantile(above if len(above) else least, np.linspace(0.05, 0.99, count))
        return np.array([least, *inner], np.float32)

    def forward(self, table: Tensor) -> Tensor:
        missing = table.isnan()
        known = torch.where(missing, self.starts[0], table)
        ramps = ((known[:, None] - self.starts) / self.widths).clamp(0, 1)
        return torch.cat([ramps.flatten(1), missing.float()], 1)


class Columns(nn.Module):
    positions: Tensor

    def __init__(self, positions: list[int]) -> None:
        super().__init__()
        self.register_buffer("positions", torch.tensor(positions))

    def forward(self, table: Tensor) -> Tensor:
        return table.index_select(1, self.positions)


class Channels(nn.Module):
    """Fold a row into channels. `nn.Unflatten` can fix the batch size in the exported graph."""

    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        self._shape = (-1, channels, length)

    def forward(self, table: Tensor) -> Tensor:
        return table.reshape(self._shape)
