"""The workspace's NDVI tiles. A tile's reference is its path from the workspace's root."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core.errors import WorkspaceError
from firesift.storage.files import write_bytes
from firesift.storage.workspace import Workspace


class TileStore:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root

    @staticmethod
    def tile_reference(scene: str, place: str) -> str:
        return f"tiles/{scene}/{place}.tif"

    def holds(self, references: pd.Series) -> NDArray[np.bool_]:
        scenes = {reference.rpartition("/")[0] for reference in references.dropna().unique()}
        found = {
            f"{scene}/{path.name}" for scene in scenes for path in (self._root / scene).glob("*")
        }
        return references.isin(found).to_numpy()

    def read_tile(self, reference: str) -> tuple[NDArray[np.float32], dict[str, str]] | None:
        """Pixels and tags, or None for a tile that is gone or damaged."""
        from firesift.storage.tiles import decode_tile  # GDAL is slow to load

        try:
            return decode_tile((self._root / reference).read_bytes())
        except (OSError, ValueError):
            return None

    def geotiff(self, reference: str) -> bytes:
        path = self._root / reference
        if not path.exists():
            raise WorkspaceError(f"{path} is missing. `firesift backfill` fetches it again.")
        return path.read_bytes()

    def write_tile(self, reference: str, geotiff: bytes) -> None:
        """It needs no lock: whoever writes a tile writes the same bytes."""
        write_bytes(self._root / reference, geotiff)
