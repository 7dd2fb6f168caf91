"""The main job on real input: the installed command, the real connector and the Prefect flow."""

import json
import re
import subprocess

import pandas as pd
import pytest
import requests

from firesift.demo.firms import KEY, FirmsStandIn
from firesift.demo.server import Response
from tests.support import (
    BOEOTIA,
    CORINTH,
    inside,
    moment,
    program,
    read_layer,
    run_command,
    shown_run,
    snapshot,
)


@pytest.fixture
def nightly(aegean, configure, prefect_server):
    with FirmsStandIn(aegean, moment("2026-08-22")) as firms:
        workspace = configure(firms.settings(with_key=True), context="none")

        def run(as_of, environment=prefect_server.environment):
            words = "--region", "19,34,29,42", "--as-of", as_of, "--workspace", workspace.root
            return run_command("nightly", *words, "--json", **environment)

        yield run, firms, workspace


def test_the_nights_of_the_boeotia_fire(nightly, prefect_server):
    run, _, workspace = nightly
    for day in ("08-01", "08-02", "08-03", "08-06"):
        result = run(f"2026-{day}T04:00")
        assert (result.returncode, result.stderr) == (0, "")
    latest = json.loads(result.stdout)["layer"]
    dated = [
        workspace.root.glob(f"layers/*/2026-{days}.geojson") for days in ("07-31", "08-0[1-5]")
    ]
    rows = pd.concat(read_layer(path) for paths in dated for path in paths)
    assert rows["class"][inside(rows, *BOEOTIA)].tolist() == ["vegetation_fire"] * 2273
    assert set(rows["class"][inside(rows, *CORINTH)]) == {"static_land"}

    shown = shown_run(prefect_server.url, workspace)
    assert shown.run["name"] == "night 19e-34n-29e-42n 2026-08-06 04:00"
    assert set(shown.run["tags"]) == {"firesift", "night", "19e-34n-29e-42n"}
    assert shown.counts["new detections"] == json.loads(result.stdout)["new_detections"] > 0
    assert "Pulling VIIRS_NOAA20_NRT recent" in shown.log

    # One fire began and ended between these nights, and its end is told by the run after its news.
    assert run("2026-08-06T04:00").returncode == 0
    before = snapshot(workspace.root)
    assert run("2026-08-06T04:00").returncode == 0
    changed = {path for path, _ in snapshot(workspace.root).items() ^ before.items()}
    assert changed <= {workspace.root / "quota/firms.json"}

    tasks = requests.post(f"{prefect_server.url}/task_runs/filter", json={}, timeout=30).json()
    assert {"score", "publish"} <= {task["name"] for task in tasks}

    info = subprocess.run(
        [program("ogrinfo"), "-so", "-al", latest], capture_output=True, text=True, check=True
    )
    types = dict(re.findall(r"^(\w+): (\S+)(?: \(\d+\.\d+\))?$", info.stdout, re.MULTILINE))
    assert {name: kind for name, kind in types.items() if kind != "String"} == {
        "Geometry": "Point",
        "acquired_at": "DateTime",
        "p_fire": "Real",
        "frp": "Real",
        "review": "Integer(Boolean)",
    }


def test_a_failed_night_leaks_the_key_nowhere(nightly, prefect_server):
    run, firms, workspace = nightly
    firms.tamper = lambda r, good: good if "availab" in r.path else Response(r.path.encode(), 500)
    result = run("2026-08-01T04:00")
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch(r"Error: .*HTTP 500.*\n", result.stderr)
    written = b"".join((snapshot(workspace.root) | snapshot(prefect_server.home)).values())
    assert b"HTTP 500" in written
    assert KEY.encode() not in written + result.stderr.encode()


def test_a_profiles_server_is_used_and_shows_a_failed_partition(nightly, prefect_server, tmp_path):
    run, firms, workspace = nightly
    firms.rows = firms.rows[firms.rows["acquired_at"] > moment("2026-07-28")]
    firms.tamper = lambda r, good: Response(b"", 500) if "NOAA20_NRT" in r.path else good
    profile = f'active = "ours"\n[profiles.ours]\nPREFECT_API_URL = "{prefect_server.url}"\n'
    (tmp_path / "profiles.toml").write_text(profile)
    assert run("2026-07-30T04:00", {"PREFECT_HOME": str(tmp_path)}).returncode == 0
    shown = shown_run(prefect_server.url, workspace, failed_tasks=2)
    assert (shown.run["state_name"], shown.failed_tasks) == (
        "Degraded",
        ["VIIRS_NOAA20_NRT recent"] * 2,  # quickly, and then patiently
    )
    assert not (workspace.root / "prefect").exists()


def test_with_no_server_prefect_is_not_started(nightly):
    run, firms, workspace = nightly
    firms.rows = firms.rows[firms.rows["acquired_at"] > moment("2026-07-28")]
    done = run("2026-07-29T04:00", {})
    assert (done.returncode, done.stderr) == (0, "")
    assert not (workspace.root / "prefect").exists()
