"""What the setting `offline` leaves out. `Settings.refuse_if_offline` is the guard itself."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from firesift.core.errors import OfflineError
from firesift.core.health import Check
from firesift.core.settings import Settings

if TYPE_CHECKING:
    from firesift.flows.context.source import ContextSource


def blocking_setting(source: "ContextSource", settings: Settings) -> str | None:
    """The setting whose built-in address keeps a context source out of reach, if one does."""
    setting = f"{source.name}_url"
    if source.name == "land_cover":
        setting = "worldcover_url"
    elif source.name == "terrain":
        choices = {"stac": "nasadem_url", "earth-engine": "earth_engine_url"}
        setting = choices.get(settings.terrain_source, setting)
    elif source.name == "ndvi":
        setting = "stac_url" if settings.ndvi_source == "stac" else "earth_engine_url"
    return setting if settings.is_off_limits(setting) else None


def within_reach(sources: Iterable["ContextSource"], settings: Settings) -> list["ContextSource"]:
    return [source for source in sources if not blocking_setting(source, settings)]


def skipped_check(name: str, setting: str) -> Check:
    return Check(name, lambda: f"skipped, since offline is set and {setting} is not", "")


def backbone_location(settings: Settings, name: str) -> str:
    """A photo backbone's name or, under `offline`, the folder that already holds it."""
    if not settings.offline or os.environ.get("HF_ENDPOINT") or Path(name).is_dir():
        return name
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:  # no model can have that name
        config = None
    if not isinstance(config, str):
        raise OfflineError(
            f"The backbone {name} is not on this machine, and the setting offline keeps firesift "
            "from Hugging Face. Give --backbone a folder, or set HF_ENDPOINT to a mirror."
        )
    return str(Path(config).parent)
