"""These tests run against the stand-ins, or with FIRESIFT_TEST_LIVE=1 against the real services."""

import os

import pytest

from firesift.core.settings import Settings
from firesift.demo import landscape
from firesift.demo.services import simulated_services
from tests.earth_engine import EarthEngineTransport
from tests.support import moment

LIVE = os.environ.get("FIRESIFT_TEST_LIVE") == "1"
ACCOUNTS = ("firms_key", "weather_key", "earth_engine_project", "earth_engine_key_file")


@pytest.fixture(scope="module")
def services():
    """The settings under which to reach them."""
    if LIVE:
        fields = Settings.model_fields
        public = {n: fields[n].default for n in fields if n.endswith(("_url", "retry_seconds"))}
        yield public | {name: os.getenv(f"FIRESIFT_TEST_{name.upper()}", "") for name in ACCOUNTS}
    else:
        with simulated_services() as stand_ins:
            yield stand_ins.settings()


@pytest.fixture
def settings(services, configure):
    return configure(services).settings


@pytest.fixture
def with_firms_key(settings):
    return settings if settings.firms_key else pytest.skip("Set FIRESIFT_TEST_FIRMS_KEY")


@pytest.fixture
def with_earth_engine(settings, configure, monkeypatch, tmp_path):
    if LIVE:
        reason = "Set FIRESIFT_TEST_EARTH_ENGINE_PROJECT"
        return settings if settings.earth_engine_project else pytest.skip(reason)
    scene = "COPERNICUS/S2_SR_HARMONIZED/20250803T092031_T34SEJ"
    paths = {
        ("NASA/NASADEM_HGT/001", "elevation"): "/nasadem/NASADEM_HGT_n39e022.tif",
        (scene, "B4"): "/scenes/1/red.tif",
        (scene, "B8"): "/scenes/1/nir.tif",
        (scene, "SCL"): "/scenes/1/clear.tif",
    }
    for (_, band), path in paths.items():
        (tmp_path / f"{band}.tif").write_bytes(landscape.files(path))
    bands = {key: [tmp_path / f"{key[1]}.tif"] for key in paths}
    EarthEngineTransport(bands, {scene: moment("2025-08-03T09:20")}).install(monkeypatch)
    return configure(earth_engine_project="stand-in").settings
