"""A check that `firesift doctor` runs."""

from collections.abc import Callable
from dataclasses import dataclass

# Farmland in Thessaly, for which every source has data.
PROBE_LONGITUDE = 22.1
PROBE_LATITUDE = 39.5
EARTH_ENGINE_ADVICE = (
    "Check earth_engine_project and earth_engine_url. "
    "Set earth_engine_key_file, or run `earthengine authenticate`."
)


@dataclass(frozen=True)
class Check:
    """`probe` says what it found, or raises. `fix` is the advice for when it raises."""

    name: str
    probe: Callable[[], str]
    fix: str


def network_advice(setting_names: str) -> str:
    return f"Check the network, and {setting_names}."
