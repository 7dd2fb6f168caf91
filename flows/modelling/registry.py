"""Find a model by the names that users give: an id, a kind, `starter` or `previous`."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from firesift.core.errors import InputError
from firesift.dataset.tile_images import TileImages
from firesift.models.card import Card, Recipe
from firesift.models.serving import STARTER_FOLDER, Images, Model, read_card, read_graphs, session
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import damaged, read_shaped
from firesift.storage.notes import Note, Notes, add_notice
from firesift.storage.registry import Registry
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace

STARTER = "starter"


def _last_promoted(workspace: Workspace) -> str:
    return [STARTER, *Registry(workspace).promotions()][-1]


def serving_name(workspace: Workspace) -> str:
    """The model that was last promoted, or if it is damaged or gone, the one before it."""
    registry = Registry(workspace)
    promoted = registry.promotions()
    serving = next((name for name in reversed(promoted) if _is_usable(workspace, name)), STARTER)
    if promoted and serving != promoted[-1]:
        add_notice(
            workspace,
            f"The model {promoted[-1]} can't be used, so {serving} serves. Restore it, or run "
            "`firesift models promote`.",
        )
    return serving


def _is_usable(workspace: Workspace, name: str) -> bool:
    if name == STARTER:
        return True
    registry = Registry(workspace)
    try:
        if not registry.holds(name):
            return False
        return read_or_set_aside(workspace, registry.folder(name), _checked_card) is not None
    except OSError:  # it may be readable next time, and so it stays where it is
        return False


def _checked_card(folder: Path) -> Card:
    """A model's card. It raises `DamagedError` unless the card and all graphs can be loaded."""
    if not (folder / "card.json").exists():
        raise damaged(folder, "it has no card")
    card: Card = read_shaped(folder / "card.json", Card)
    graphs = read_graphs(folder)
    if card.recipe.kind == "trees":
        is_complete = {"fire", "source"} <= graphs.keys()
    else:
        is_complete = any(name.startswith("network") for name in graphs)
    if not is_complete:
        raise damaged(folder, "a graph is missing")
    for name, graph in graphs.items():
        if not _can_load(graph):
            raise damaged(folder, f"{name}.onnx can't be loaded")
    return card


@lru_cache(maxsize=8)
def _can_load(graph: bytes) -> bool:
    try:
        session(graph, threads=1)
    except MemoryError:
        raise
    except Exception:  # ONNX Runtime's errors share no other base
        return False
    return True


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
    model = Model.load(_folder(workspace, resolved), workspace.settings.scoring_threads)
    return replace(model, images=images_for(TileStore(workspace), model.card.recipe))


def images_for(tiles: TileStore, recipe: Recipe) -> Images | None:
    if recipe.kind != "fusion":
        return None
    return TileImages(tiles, recipe.preset)


def list_models(workspace: Workspace) -> list[tuple[Card, bool]]:
    """Each model's card, and whether it serves."""
    serving = serving_name(workspace)
    names = [name for name in (STARTER, *Registry(workspace).ids()) if _is_usable(workspace, name)]
    return [(read_card(_folder(workspace, name), Card), name == serving) for name in names]


def promote(workspace: Workspace, name: str) -> Card:
    from firesift.alerts.pager import Pager  # scoring shouldn't load an HTTP client

    resolved = _resolve(workspace, name)
    card = _checked_card(_folder(workspace, resolved))
    before = _last_promoted(workspace)
    if resolved != before:
        Registry(workspace).promote(resolved)
        cause = f"promotion {len(Registry(workspace).promotions())}"
        text = f"It takes over from {before}. To roll back: firesift models promote previous"
        notes = Notes(workspace)
        notes.withdraw(f"firesift: {before} now serves")
        notes.add(Note(cause=cause, title=f"firesift: {card.id} now serves", text=text))
        Pager(workspace).send(datetime.now(UTC))
    return card
