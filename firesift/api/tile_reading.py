"""The store of a caller's workspace of tiles."""

from functools import cache
from pathlib import Path

from firesift.core.settings import Settings
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace


def tile_store(workspace: str | Path | None) -> TileStore:
    """No setting bears on a tile, and reading them would take longer than the tile does."""
    return TileStore(Workspace(workspace, _default_settings()))


@cache
def _default_settings() -> Settings:
    return Settings.model_construct()
