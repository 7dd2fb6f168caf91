"""The dataset, as a table and for a network of one's own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from firesift.api.arguments import (
    Area,
    Day,
    Location,
    fetch_lists,
    selection_of,
)
from firesift.api.tile_reading import tile_store
from firesift.core import schema
from firesift.core.extras import require_extra
from firesift.flows.export import export_of

if TYPE_CHECKING:
    from firesift.api.torch_rows import TorchRows


def load_dataset(
    workspace: Location = None,
    region: Area = None,
    first: Day = None,
    last: Day = None,
    *,
    layer: str = "detections",
    columns: str | Sequence[str] | None = None,
    answers: bool = False,
) -> gpd.GeoDataFrame:
    """What `firesift export` writes. Days are UTC, and both ends are included."""
    selection = selection_of(workspace, region, first, last)
    export = export_of(selection, layer, columns, answers)
    if export.needs_lists:
        fetch_lists(selection.workspace, for_training=True)
    rows = pd.concat(export.chunks(), ignore_index=True)
    shapes = rows["geometry"] if "geometry" in rows else shapely.points(*schema.coordinates(rows))
    # Without the copy, pandas warns of a fragmented table whenever a column is added.
    table = gpd.GeoDataFrame(rows[export.columns].copy(), geometry=np.asarray(shapes), crs=4326)
    table.attrs = rows.attrs
    return table


def torch_dataset(
    rows: pd.DataFrame,
    columns: str | Sequence[str],
    target: str | None = "corrected_label",
    *,
    tiles: bool = False,
    workspace: Location = None,
) -> "TorchRows":
    """A PyTorch `Dataset` whose items hold a row's `table`, `target` and, with `tiles`, `tile`."""
    require_extra("networks", "A PyTorch Dataset")
    from firesift.api.torch_rows import TorchRows

    return TorchRows(rows, columns, target, tile_store(workspace) if tiles else None)
