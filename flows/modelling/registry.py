"""Find a model by the names that users give: an id, a kind, `starter` or `previous`."""

from dataclasses import replace
from pathlib import Path

from firesift.core.errors import InputError
from firesift.models.card import Card, Recipe
from firesift.models.serving import STARTER_FOLDER, Images, Model, read_card
from firesift.storage.registry import Registry
from firesift.storage.workspace import Workspace

STARTER = "starter"


def serving_name(workspace: Workspace) -> str:
    return [STARTER, *Registry(workspace).promotions()][-1]


def _resolve(workspace: Workspace, name: str) -> str:
    registry = Registry(workspace)
    if name == "previous":
        served = [STARTER, *registry.promotions()]
        if len(served) < 2:
            raise InputError("No other model has served in this workspace.")
        return served[-2]
    if name.startswith(STARTER) and name in (STARTER, read_card(STARTER_FOLDER, Card).id):
        return STARTER
    if found := registry.newest(name):
        return found
    raise InputError(
        f"There is no model {name!r} in {workspace.root}. `firesift models` lists them, and "
        "`firesift train` makes one."
    )


def _folder(workspace: Workspace, resolved: str) -> Path:
    return STARTER_FOLDER if resolved == STARTER else Registry(workspace).folder(resolved)


def load_model(workspace: Workspace, name: str | None = None) -> Model:
    resolved = _resolve(workspace, name or serving_name(workspace))
    model = Model.load(_folder(workspace, resolved), workspace.settings.threads)
    return replace(model, images=images_for(workspace, model.card.recipe))


def images_for(workspace: Workspace, recipe: Recipe) -> Images | None:
    if recipe.kind != "fusion":
        return None
    from firesift.flows.modelling.tile_images import TileImages  # GDAL is slow to load

    return TileImages(workspace, recipe.preset)


def list_models(workspace: Workspace) -> list[tuple[Card, bool]]:
    """Each model's card, and whether it serves."""
    serving = serving_name(workspace)
    names = (STARTER, *Registry(workspace).ids())
    return [(read_card(_folder(workspace, name), Card), name == serving) for name in names]


def promote(workspace: Workspace, name: str) -> Card:
    from firesift.flows.alerting import delivery  # scoring shouldn't load an HTTP client

    resolved = _resolve(workspace, name)
    card = read_card(_folder(workspace, resolved), Card)
    before = serving_name(workspace)
    if resolved != before:
        Registry(workspace).promote(resolved)
        key = f"promotion {len(Registry(workspace).promotions())} {card.id}"
        body = f"It takes over from {before}. To roll back: firesift models promote previous"
        delivery.queue(workspace, [delivery.message(key, f"firesift: {card.id} now serves", body)])
        delivery.deliver(workspace)
    return card
