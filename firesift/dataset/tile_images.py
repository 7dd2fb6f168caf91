"""Read the tiles that rows name, as a network's images."""

import logging
import tempfile
from collections.abc import Sequence

import numpy as np

from firesift.features.images import ImageArray, paper_image, small_image
from firesift.storage.tile_store import TileStore

_log = logging.getLogger(__name__)


class TileImages:
    """Turns tile references into a batch of images, which is blank where a row has no tile.

    Small images are kept in a temporary file, since decoding costs more than learning.
    """

    def __init__(self, store: TileStore, preset: str) -> None:
        self._store = store
        self._view = paper_image if preset == "paper" else small_image
        self._blank = self._view(None)
        self._cache = None if preset == "paper" else tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[str, int] = {}

    def __call__(self, references: Sequence[object]) -> ImageArray:
        return np.stack([self._image(r) if isinstance(r, str) else self._blank for r in references])

    def _image(self, reference: str) -> ImageArray:
        if self._cache and reference in self._offsets:
            self._cache.seek(self._offsets[reference])
            kept = self._cache.read(self._blank.nbytes)
            return np.frombuffer(kept, np.float32).reshape(self._blank.shape)
        tile = self._store.read_tile(reference)
        if not tile:
            _log.warning("%s is missing or damaged, and is left out.", reference)
        image = self._view(tile[0] if tile else None)
        if self._cache:
            self._cache.seek(self._offsets.setdefault(reference, len(self._offsets) * image.nbytes))
            self._cache.write(image.tobytes())
        return image
