"""Find a registered danger model."""

from collections.abc import Iterator, Sequence

from firesift.core.errors import InputError
from firesift.models.danger.model import DangerModel
from firesift.storage.registry import Registry
from firesift.storage.workspace import Workspace


def _newest_first(workspace: Workspace) -> Iterator[DangerModel]:
    registry = Registry(workspace, "danger")
    return (DangerModel.load(registry.folder(name)) for name in reversed(registry.ids()))


def load_danger_model(workspace: Workspace, name: str | None) -> DangerModel:
    """Load the model with this id, or the newest of this method, or with no name the newest."""
    for model in _newest_first(workspace):
        if name in (None, model.card.id, model.card.method):
            return model
    raise InputError(
        f"{workspace.root} has no {name or 'danger'} model. `firesift danger train` makes one."
    )


def model_for(workspace: Workspace, columns: Sequence[str]) -> DangerModel | None:
    """The newest model of fire that reads nothing but these columns."""
    for model in _newest_first(workspace):
        if model.card.target == "fire" and set(model.card.inputs) <= set(columns):
            return model
    return None
