"""The list of context sources."""

from firesift.core import context


def context_inputs() -> dict[str, tuple[str, ...]]:
    """The columns that models may read, by the name of their source."""
    return {"weather": context.WEATHER, "terrain": context.TERRAIN, "ndvi": ("ndvi_mean",)}
