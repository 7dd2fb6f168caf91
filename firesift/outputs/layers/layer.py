"""What a layer declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat


@dataclass(frozen=True)
class Layer:
    format: LayerFormat
    # Rows with an `id`, a `longitude` and a `latitude`, and a `geometry` unless they are points.
    build: Callable[[Snapshot], pd.DataFrame]
    # The night's GeoJSON files, by name, where they are not just one of the layer's own name.
    split: Callable[[Snapshot, pd.DataFrame], Mapping[str, pd.DataFrame]] | None = None

    @property
    def name(self) -> str:
        return self.format.name

    def table(self, snapshot: Snapshot) -> pd.DataFrame:
        if self.name not in snapshot.tables:
            snapshot.tables[self.name] = self.build(snapshot)
        return snapshot.tables[self.name]

    def files(self, snapshot: Snapshot) -> Mapping[str, pd.DataFrame]:
        if self.split:
            return self.split(snapshot, self.table(snapshot))
        return {self.name: self.table(snapshot)}
