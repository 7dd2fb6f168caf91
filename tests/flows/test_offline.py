"""Built-in addresses are swapped for a server on loopback, which must hear nothing."""

import json
from datetime import UTC, datetime

import pytest

from firesift.connectors.services.http import Http
from firesift.connectors.services.planetary import signed
from firesift.connectors.services.rasters import RemoteRaster
from firesift.core.errors import OfflineError
from firesift.core.settings import Settings
from firesift.demo.firms import FirmsStandIn
from firesift.flows.context.sources import SOURCES
from firesift.flows.context.terrain import terrain_tiles
from firesift.flows.offline import backbone_location, within_reach
from tests.support import Receiver, daily, detections, firms_text, run_night

ADDRESSES = [name for name in Settings.model_fields if name.endswith("_url")]


@pytest.fixture
def built_in(monkeypatch, configure, tmp_path):
    with Receiver() as server:
        with monkeypatch.context() as defaults:
            for name in ADDRESSES:
                defaults.setattr(Settings.model_fields[name], "default", f"{server.url}/{name}")
                monkeypatch.delenv(f"FIRESIFT_{name.upper()}")
            Settings.model_rebuild(force=True)
            configure(offline=True, lists="", cache_folder=tmp_path / "cache")
            assert {getattr(Settings(), name)[:16] for name in ADDRESSES} == {"http://127.0.0.1"}
            yield server
        Settings.model_rebuild(force=True)
    assert server.requests == []


@pytest.mark.parametrize("name", ADDRESSES)
def test_each_address_is_refused_unless_the_user_set_it(monkeypatch, name):
    monkeypatch.delenv(f"FIRESIFT_{name.upper()}")
    address = Settings.model_fields[name].default
    for url in (f"{address}/a?b", address.replace("://", "://customer-")):
        with pytest.raises(OfflineError, match=f"offline.*{name}"):
            Settings(offline=True).for_workers().refuse_if_offline(url)
    Settings(offline=True, **{name: address}).refuse_if_offline(f"{address}/a?b")


def test_no_client_connects(built_in, configure):
    settings = configure(terrain_source="earth-engine").settings
    for request in (
        lambda: Http(settings).send("A file", settings.firms_url),
        lambda: RemoteRaster(f"{settings.glo30_url}/a.tif", settings).use(print),
        lambda: terrain_tiles(settings),
    ):
        with pytest.raises(OfflineError):
            request()
    assert signed(settings, "http://127.0.0.1:9/a.tif", "a/b") == "http://127.0.0.1:9/a.tif"
    assert within_reach(SOURCES, settings) == []


def test_score_and_doctor_say_what_is_left_out(built_in, firesift, tmp_path):
    (tmp_path / "day.csv").write_text(firms_text({}))
    done = firesift("score", tmp_path / "day.csv", "--out", tmp_path / "out.geojson")
    assert (done.status, "offline" in done.err, "Fetching" in done.err) == (0, True, False)
    report = json.loads(firesift("doctor", "--json").out)
    skipped = {each["name"] for each in report["checks"] if "offline is set" in each["detail"]}
    assert report["ok"]
    assert skipped >= {"FIRMS", "flare surveys", "volcanoes", *(each.name for each in SOURCES)}


def test_a_night_needs_only_the_users_own_firms(built_in, configure):
    with pytest.raises(Exception, match=r"offline.*firms_url"):
        run_night(configure(), "20,38,24,41", None)
    now = datetime.now(UTC)
    with FirmsStandIn(detections(*daily(now.date(), 1, acq_time=0)), now) as firms:
        workspace = configure(firms.settings(True), history_days=0)
        night = run_night(workspace, "20,38,24,41", None)
    assert (night.new_detections, night.warnings) == (1, [])


def test_a_backbone_must_be_on_this_machine(monkeypatch, tmp_path):
    pytest.importorskip("huggingface_hub")
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    assert backbone_location(Settings(offline=True), str(tmp_path)) == str(tmp_path)
    with pytest.raises(OfflineError, match="offline"):
        backbone_location(Settings(offline=True), "nobody/nothing")
