"""Record what inputs are made from, and notice when that has changed."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from firesift.core.columns.inputs import GROUPS
from firesift.core.coverage import ALL_DAYS
from firesift.core.lineage import Lineage
from firesift.core.settings import Settings
from firesift.dataset.rasters import raster_columns
from firesift.dataset.world import known_world
from firesift.models.card import Card
from firesift.storage.files import file_digest
from firesift.storage.notes import Note, Notes
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_SERVICES = ("firms_url", "weather_url", "nasadem_url", "glo30_url", "stac_url", "worldcover_url")
_CHOICES = ("terrain_source", "ndvi_source", "stac_collection", "atlas", "simulated")
_USERS_LABELS = ("known_sites", "corrections")


def lineage_of(selection: Selection, with_inputs: bool = True) -> Lineage:
    settings = selection.workspace.settings
    world = known_world(settings) if with_inputs else None
    return Lineage(
        version=version("firesift"),
        settings=_described(settings) | {"simulated": str(selection.workspace.simulated)},
        **scope_of(selection),
        atlas=world.atlas.fingerprint if world else None,
        lists=world.lists.fingerprint if world else None,
        rasters={name: file_digest(path) for name, path in raster_columns(settings).items()},
    )


def scope_of(selection: Selection) -> dict[str, Any]:
    first, last = selection.days.first, selection.days.last
    return {
        "region": selection.region.name if selection.region else None,
        "first_day": None if first == ALL_DAYS.first else first,
        "last_day": None if last == ALL_DAYS.last else last,
    }


def _described(settings: Settings) -> dict[str, str]:
    described = {name: str(urlsplit(getattr(settings, name)).hostname) for name in _SERVICES}
    for name in _CHOICES:
        if value := getattr(settings, name):
            described[name] = Path(str(value)).name
    for name in _USERS_LABELS:
        if path := getattr(settings, name):
            described[name] = f"{path.name} {file_digest(path)}"
    return described


def changed_at_scoring(settings: Settings, card: Card) -> list[str]:
    """As `changed_inputs`, for what the settings name now. Only what the model reads is opened."""
    if card.lineage is None:
        return []
    world, rasters = known_world(settings), raster_columns(settings)
    now = Lineage(
        version="",
        atlas=world.atlas.fingerprint,
        lists=world.lists.fingerprint,
        rasters={name: file_digest(path) for name, path in rasters.items() if name in card.inputs},
    )
    advice = "Test it with `firesift evaluate`, or train again."
    return [f"{change} {advice}" for change in changed_inputs(now, card)]


def note_changes(workspace: Workspace, card: Card) -> None:
    """Tell the operator, who hears of it again every few days until the model is replaced."""
    for text in changed_at_scoring(workspace.settings, card):
        title = "firesift: a model's input has changed"
        Notes(workspace).add(Note(cause=text, day=card.trained_at.date(), title=title, text=text))


def changed_inputs(now: Lineage, card: Card) -> list[str]:
    """A sentence for each thing that the model reads, and that is not as it was in training."""
    then, read = card.lineage, set(card.inputs)
    if then is None:
        return []
    changed = [
        f"The file of {name} has"
        for name, digest in now.rasters.items()
        # A file that can't be read has a message of its own.
        if name in read and digest and digest != then.rasters.get(name)
    ]
    if read & GROUPS["atlas"].keys() and now.atlas != then.atlas:
        changed.append("The atlas has")
    if read & GROUPS["lists"].keys() and now.lists != then.lists:
        changed.append("The lists of flares and volcanoes have")
    return [f"{subject} changed since {card.id} was trained." for subject in changed]
