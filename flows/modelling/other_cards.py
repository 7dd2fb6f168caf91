"""The cards of a workspace's photo and danger models, oldest first. Reading them needs no extra."""

from firesift.models.danger.model import DangerCard
from firesift.models.photos.model import PhotoCard
from firesift.models.serving import read_card
from firesift.storage.registry import Registry
from firesift.storage.workspace import Workspace


def photo_cards(workspace: Workspace) -> list[PhotoCard]:
    registry = Registry(workspace, "photos")
    return [read_card(registry.folder(name), PhotoCard) for name in registry.ids()]


def danger_cards(workspace: Workspace) -> list[DangerCard]:
    registry = Registry(workspace, "danger")
    return [read_card(registry.folder(name), DangerCard) for name in registry.ids()]
