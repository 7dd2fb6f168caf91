"""The atlas and the published lists that a workspace scores with."""

import zipfile
import zlib
from functools import lru_cache
from pathlib import Path

import numpy as np

from firesift.core.errors import InputError
from firesift.core.settings import Settings
from firesift.dataset.lists import lists_at_hand, stored_lists
from firesift.features.atlas import Atlas
from firesift.features.land_cover import coarse_cover
from firesift.features.sea import is_open_sea
from firesift.features.world import World
from firesift.models.serving import STARTER_FOLDER

STARTER_ATLAS = STARTER_FOLDER / "atlas.npz"


def known_world(settings: Settings) -> World:
    """It never uses the network."""
    return World(read_atlas(settings.atlas or STARTER_ATLAS), stored_lists(settings))


def load_maps(settings: Settings) -> None:
    """Unpack the atlas, the lists, and the maps of sea and land cover, which stay in memory."""
    read_atlas(settings.atlas or STARTER_ATLAS)
    lists_at_hand(settings)
    somewhere = np.zeros(1), np.zeros(1)
    is_open_sea(*somewhere)
    coarse_cover(*somewhere)


def read_atlas(path: Path) -> Atlas:
    try:
        return _parsed(path.read_bytes())
    except OSError as error:
        fault = f"can't be read: {error.strerror}"
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        fault = "is damaged, or is no atlas"
    raise InputError(f"{path} {fault}. Check the setting atlas, or run `firesift atlas` again.")


@lru_cache(maxsize=2)
def _parsed(content: bytes) -> Atlas:
    return Atlas.from_bytes(content)
