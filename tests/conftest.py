import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import settings

from firesift.cli.main import main
from firesift.connectors.firms.files import read_download
from firesift.connectors.services.prefect_server import NO_TELEMETRY
from firesift.demo.rasters import RasterStandIn
from firesift.models.photos.model import PhotoRecipe
from firesift.storage.workspace import Workspace
from tests.photo_builders import labelled_folder, write_backbone
from tests.support import prefect_server_at

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("FIRESIFT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
CLOSED_PORT = "http://127.0.0.1:9"


def pytest_configure():
    """No test reaches past loopback, or sees the settings of whoever runs it."""
    from firesift.core.settings import Settings

    for name in [n for n in os.environ if n.startswith(("FIRESIFT_", "PREFECT_", "AWS_"))]:
        if not name.startswith("FIRESIFT_TEST_"):
            del os.environ[name]
    addresses = [name for name in Settings.model_fields if name.endswith("_url")]
    os.environ.update({f"FIRESIFT_{name.upper()}": CLOSED_PORT for name in addresses})
    os.environ["FIRESIFT_GEOSTATIONARY"] = "off"  # or every night would warn of those closed ports
    os.environ["FIRESIFT_CACHE_FOLDER"] = tempfile.mkdtemp(prefix="firesift-cache-")
    os.environ["FIRESIFT_LISTS"] = tempfile.mkdtemp(prefix="firesift-no-lists-")
    os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="firesift-tests-")
    os.environ.update(NO_TELEMETRY, FIRESIFT_RETRY_SECONDS="0", AWS_EC2_METADATA_DISABLED="true")


def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)


@pytest.fixture(autouse=True)
def own_environment():
    """A command that runs in this process silences Prefect, which later tests must not inherit."""
    with mock.patch.dict(os.environ):
        for name in [n for n in os.environ if n.startswith("PREFECT_LOGGING_")]:
            del os.environ[name]
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        reason = f"The real data is not at {DATA}. Set FIRESIFT_TEST_DATA."
        pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)
    return DATA


@pytest.fixture(scope="session")
def aegean(data):
    return read_download(data / "firms/nrt/aegean_2025-08_2026-08.csv").detections


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def configure(monkeypatch, tmp_path):
    """Set `FIRESIFT_*` variables, and open the workspace under them."""

    def configure(*groups, **values):
        for name, value in {k: v for group in (*groups, values) for k, v in group.items()}.items():
            monkeypatch.setenv(f"FIRESIFT_{name.upper()}", str(value))
        return Workspace(tmp_path / "workspace")

    return configure


@pytest.fixture
def firesift(monkeypatch, capsys, tmp_path):
    """Run a command in this process, on the test's workspace."""

    def run(*words):
        arguments = ["firesift", *map(str, words), "--workspace", str(tmp_path / "workspace")]
        monkeypatch.setattr(sys, "argv", arguments)
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One real server for all tests, since it is slow to start."""
    with prefect_server_at(tmp_path_factory.mktemp("prefect")) as server:
        yield server


@pytest.fixture
def rasters(configure):
    """A raster stand-in that the settings point at. Put its files in `rasters.content`."""
    content = {}
    with RasterStandIn(content.get) as stand_in:
        stand_in.content = content
        configure(stand_in.settings(), attempts=2)
        yield stand_in


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    from firesift.flows.photos.train import train_photos  # PyTorch is slow to load

    folder = tmp_path_factory.mktemp("photo-model")
    recipe = PhotoRecipe(backbone=str(write_backbone(folder / "backbone")))
    train_photos(Workspace(folder / "w"), labelled_folder(folder / "photos"), None, recipe, None)
    return folder / "w"


@pytest.fixture
def inbox(small_model, tmp_path):
    """An empty folder, beside a workspace whose model takes orange for fire."""
    shutil.copytree(small_model, tmp_path / "workspace", dirs_exist_ok=True)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"
