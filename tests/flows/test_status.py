import json
from datetime import UTC, datetime, timedelta

import pytest

from firesift.core.region import box_region
from firesift.storage.detections import DetectionStore
from firesift.storage.files import write_bytes
from firesift.storage.publication import RegionState
from tests.support import detections, watched


@pytest.fixture
def state(workspace):
    """That of a region whose night has just been published."""
    now, region = datetime.now(UTC), box_region("19,34,29,42")
    DetectionStore(workspace).add(detections({}), [watched(str(now.date()), None)])
    state = RegionState(workspace, region.name)
    state.claim(region)
    state.write("published", {"as_of": now.isoformat()})
    return state


def test_layers_from_a_fast_clock_are_a_problem(state, firesift):
    assert firesift("status").status == 0
    state.write("published", {"as_of": (datetime.now(UTC) + timedelta(hours=20)).isoformat()})
    result = firesift("status")
    assert (result.status, "check the clock" in result.out) == (1, True)


def test_a_failed_run_is_in_the_first_line(state, firesift):
    state.write("run", {"at": datetime.now(UTC).isoformat(), "region": "", "error": "No answer"})
    result = firesift("status")
    assert result.out.startswith(f"All is fresh, but {state.name}: the last run failed")
    assert result.status == 0


def test_disk_use_and_damaged_files_are_shown(state, firesift, workspace, tmp_path):
    write_bytes(workspace.root / "tiles/a/1.tif", bytes(1_500_000))
    write_bytes(workspace.root / "tiles/b/2.tif", bytes(500_000))
    write_bytes(workspace.root / "damaged/weather/part.parquet", b"")
    report = json.loads(firesift("status", "--json", "--prometheus", tmp_path / "m.prom").out)
    assert next(iter(report["disk_bytes"].items())) == ("tiles", 2_000_000)
    assert report["damaged_files"] == ["damaged/weather/part.parquet"]
    metrics = (tmp_path / "m.prom").read_text()
    assert 'firesift_disk_bytes{folder="tiles"} 2e+06' in metrics
    assert "firesift_damaged_files 1.0" in metrics
    text = firesift("status").out
    assert "2.0 MB" in text
    assert "Set aside: damaged/weather/part.parquet" in text
