"""The publishers of the flare surveys and of the list of volcanoes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from firesift.connectors.files.lists import parse_list
from firesift.core.errors import InputError, ServiceError
from firesift.core.lists import PublishedLists
from firesift.core.settings import Settings

_SURVEY = "VIIRS_Global_flaring_d.7_slope_0.029353"
_VOLCANO_QUERY = (
    "service=WFS&version=2.0.0&request=GetFeature"
    "&typeName=GVP-VOTW:Smithsonian_VOTW_Holocene_Volcanoes&outputFormat=json"
)
# How each format begins, which a log-in page or an error doesn't.
_SIGNATURES = {".xlsx": b"PK\x03\x04", ".geojson": b'"Feature'}


@dataclass(frozen=True)
class Publisher:
    # What it publishes, in messages.
    what: str
    host_name: str
    # The setting that holds its address.
    setting: str
    # The most useful first.
    file_names: tuple[str, ...]
    refresh_after: timedelta

    def address(self, settings: Settings) -> str:
        return str(getattr(settings, self.setting))


FLARES = Publisher(
    "flare surveys",
    "the Earth Observation Group",
    "flares_url",
    # A survey's name holds the day of its release, so a new one has to be added here.
    (
        f"{_SURVEY}_2024_v20240730_web_IDmatch.xlsx",
        f"{_SURVEY}_2023_v20230614_web_IDmatch.xlsx",
        f"{_SURVEY}_2022_v20230526_web.xlsx",
        f"{_SURVEY}_2021_web.xlsx",
        f"{_SURVEY}_2020_web_v1.xlsx",
        f"{_SURVEY}_2019_web_v20201114.xlsx",
        f"{_SURVEY}_2018_web.xlsx",
        f"{_SURVEY}_2017_web_v1.xlsx",
        "VIIRS_Global_flaring_d.7_slope_0.0298_2012-2016_web.xlsx",
    ),
    timedelta(days=180),
)
VOLCANOES = Publisher(
    "volcanoes",
    "the Global Volcanism Program",
    "volcanoes_url",
    ("volcanoes.geojson",),
    timedelta(days=30),
)
PUBLISHERS = (FLARES, VOLCANOES)


@dataclass(frozen=True)
class ListDownload:
    content: bytes
    lists: PublishedLists


def _url(settings: Settings, publisher: Publisher, name: str) -> str:
    address = publisher.address(settings)
    if publisher is FLARES:
        return f"{address}/{name}"
    # An address with a query of its own is taken as it is.
    return address if "?" in address else f"{address}?{_VOLCANO_QUERY}"


def download(
    settings: Settings, publisher: Publisher, name: str, on_answer: Callable[[], None]
) -> ListDownload:
    """One file, if it is a whole list. `on_answer` is called as soon as a reply begins."""
    from firesift.connectors.services.http import Http, Reply  # `score` mostly fetches nothing

    hooks = {"response": lambda *_, **__: on_answer()}
    content = Http(settings).fetch(name, _url(settings, publisher, name), Reply.body, hooks=hooks)
    try:
        return ListDownload(content, parse_list(Path(name), content))
    except InputError:
        raise _not_the_list(name) from None


def probe(settings: Settings, publisher: Publisher) -> None:
    """Read the start of a publisher's newest file."""
    from firesift.connectors.services.http import Http

    name = publisher.file_names[0]
    start = Http(settings).send(name, _url(settings, publisher, name), kilobytes=2).body()
    if _SIGNATURES[Path(name).suffix] not in start:
        raise _not_the_list(name)


def _not_the_list(name: str) -> ServiceError:
    return ServiceError(f"{name}: something other than the list came, such as a log-in page")
