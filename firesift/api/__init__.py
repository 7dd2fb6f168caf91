"""firesift for Python programs. Nothing here starts Prefect, and only networks load PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firesift.api.datasets import load_dataset, torch_dataset
    from firesift.api.learning import compare, evaluate, inputs, train
    from firesift.api.scoring import events, score
    from firesift.api.tiles import load_tile, load_tiles

_MODULES = {
    "datasets": ("load_dataset", "torch_dataset"),
    "learning": ("compare", "evaluate", "inputs", "train"),
    "scoring": ("events", "score"),
    "tiles": ("load_tile", "load_tiles"),
}
__all__ = [
    "compare",
    "evaluate",
    "events",
    "inputs",
    "load_dataset",
    "load_tile",
    "load_tiles",
    "score",
    "torch_dataset",
    "train",
]


def __getattr__(name: str) -> Any:
    """A function's libraries load when it is first used, since they take seconds together."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
