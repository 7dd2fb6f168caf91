"""The workspace's NDVI tiles. A tile's reference is its path from the workspace's root."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core.context import TILE_PIXELS
from firesift.core.errors import WorkspaceError
from firesift.storage.files import file_digest, write_bytes
from firesift.storage.workspace import Workspace

# An object store is slow to answer each request.
_READERS = 8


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

    def digests(self, references: pd.Series) -> pd.Series:
        """Null where a row has no tile, or its file is gone."""
        distinct = references.dropna().unique().tolist()
        with ThreadPoolExecutor(_READERS) as pool:
            found = pool.map(file_digest, (self._root / each for each in distinct))
            digests = {each: digest for each, digest in zip(distinct, found, strict=True) if digest}
        return references.map(digests).astype("str")

    def read_tile(self, reference: str) -> tuple[NDArray[np.float32], dict[str, str]] | None:
        """Pixels and tags, or None for a tile that is gone or damaged."""
        from firesift.storage.tiles import decode_tile  # GDAL is slow to load

        try:
            return decode_tile((self._root / reference).read_bytes())
        except (OSError, ValueError):
            return None

    def pixels(self, reference: object) -> NDArray[np.float32]:
        """All NaN for a row that has no tile. A tile that is gone raises an error."""
        from firesift.storage.tiles import decode_tile  # GDAL is slow to load

        if not isinstance(reference, str):
            return np.full((TILE_PIXELS, TILE_PIXELS), np.nan, np.float32)
        return decode_tile(self.geotiff(reference))[0]

    def geotiff(self, reference: str) -> bytes:
        path = self._root / reference
        try:
            return path.read_bytes()
        except FileNotFoundError:
            raise WorkspaceError(
                f"{path} is missing. `firesift backfill` fetches it again."
            ) from None

    def write_tile(self, reference: str, geotiff: bytes) -> None:
        """It needs no lock: whoever writes a tile writes the same bytes."""
        write_bytes(self._root / reference, geotiff)
