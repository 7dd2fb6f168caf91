"""The optional parts of an install, and what to say when one is missing."""

from importlib.util import find_spec
from typing import Literal

from firesift.core.errors import MissingExtraError

Extra = Literal["networks", "photos"]
_NETWORK_MODULES = ("torch", "pytorch_lightning")
_MODULES: dict[Extra, tuple[str, ...]] = {
    "networks": _NETWORK_MODULES,
    "photos": (*_NETWORK_MODULES, "av", "imagehash", "pi_heif", "transformers"),
}


def has_extra(extra: Extra) -> bool:
    """Whether an extra's libraries are installed. It imports none of them."""
    return all(find_spec(module) for module in _MODULES[extra])


def how_to_install(extra: Extra) -> str:
    return f"the extra [{extra}]: pip install 'firesift[{extra}]'"


def require_extra(extra: Extra, purpose: str) -> None:
    """Raise unless an extra is installed. `purpose` opens the message."""
    if not has_extra(extra):
        raise MissingExtraError(f"{purpose} needs {how_to_install(extra)}")
