"""The list of context sources. Every job and command that deals in context reads it."""

from collections.abc import Iterable

from firesift.core.errors import InputError
from firesift.core.settings import Settings
from firesift.flows.context.land_cover import LandCover
from firesift.flows.context.ndvi import Ndvi
from firesift.flows.context.source import ContextSource
from firesift.flows.context.terrain import Terrain
from firesift.flows.context.weather import Weather

SOURCES: list[ContextSource] = [
    Weather(),
    Terrain(),
    Ndvi(),
    LandCover(),
]


def source_names() -> list[str]:
    return [source.name for source in SOURCES]


def sources_named(names: Iterable[str]) -> list[ContextSource]:
    wanted = set(names)
    return [source for source in SOURCES if source.name in wanted]


def nightly_sources(settings: Settings) -> list[ContextSource]:
    """The sources that the setting `context` chooses."""
    if settings.context == "all":
        return list(SOURCES)
    if settings.context == "none":
        return []
    names = settings.context.split(",")
    if not set(names) <= set(source_names()):
        raise InputError(
            f"The setting context takes all, none, or any of {', '.join(source_names())}."
        )
    return sources_named(names)


def context_inputs() -> dict[str, tuple[str, ...]]:
    """The columns that models may read, by the name of their source."""
    return {source.name: source.inputs for source in SOURCES if source.inputs}
