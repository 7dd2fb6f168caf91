"""On Windows, a file that a GIS has open can't be replaced."""

from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from firesift.demo.firms import FirmsStandIn
from firesift.demo.weather import WeatherStandIn
from firesift.flows.night import night as night_module
from firesift.storage.workspace import Workspace
from tests.support import Receiver, detections, moment, read_layer, run_night

NOW = moment("2025-08-17T04:00")


@pytest.fixture
def desk(configure, monkeypatch):
    held, replace = set(), Path.replace

    def replace_unless_held(draft, target):
        if target.name in held:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    def night(now):
        firms.now = now
        return run_night(Workspace(root), "22,39,23,40", now)

    def layers():
        files = root.glob("layers/*/*.*")
        return {path.name: path.read_bytes() for path in files if path.suffix != ".qml"}

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    # A busy region publishes only what has changed.
    monkeypatch.setattr(night_module, "_BUSY_DETECTIONS", 0)
    place = {"longitude": 22.5, "latitude": 39.5, "acq_time": 0, "frp": 90}
    rows = detections(*({"acq_date": f"2025-08-{day}"} | place for day in (10, 17, 18)))
    with FirmsStandIn(rows, NOW) as firms, WeatherStandIn() as weather, Receiver() as hook:
        own = {"alert_urls": hook.url.replace("http", "json"), "context": "none", "history_days": 9}
        root = configure(firms.settings(True), weather.settings(), own, danger_degrees=2).root
        yield SimpleNamespace(night=night, layers=layers, held=held, hook=hook, root=root)


def test_the_other_files_are_written_and_the_next_run_catches_up(desk, configure):
    configure(danger=True)
    desk.held.add("2025-08-10.geojson")
    desk.night(NOW)
    first = desk.layers()
    held = {"firesift.gpkg", "events.geojson", "last_24h.geojson", "danger.geojson"}
    desk.held.update(held)
    report = desk.night(NOW + timedelta(days=1))
    second = desk.layers()
    written = {name for name in second if second[name] != first.get(name)}
    assert not written & held
    assert written >= {"map.html", "report.html", "perimeters.geojson", "latest.geojson"}
    assert "danger.tif" in written
    told = b" ".join(request.body for request in desk.hook.requests).decode()
    for name in held:
        assert f"{name} can't be replaced" in " ".join(report.warnings)
        assert f"{name} can't be replaced" in told

    # By now this day has left the week that each run writes.
    desk.held.remove("2025-08-10.geojson")
    desk.night(NOW + timedelta(days=1))
    assert len(read_layer(*desk.root.glob("layers/*/2025-08-10.geojson"))) == 1

    desk.held.clear()
    report = desk.night(NOW + timedelta(days=1))  # with nothing new
    third = desk.layers()
    assert held <= {name for name in third if third[name] != second.get(name)}
    assert "can't be replaced" not in " ".join(report.warnings)
