"""A night as a real Prefect server sees it, and with that server down or stalled."""

import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import requests

from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import Response, StandIn
from firesift.flows.night.stages import ALERT, CHECK, FETCH_RECENT, FETCH_REST, FINISH, PUBLISH
from tests.support import BIN, Receiver, background, daily, detections, run_command, wait_for

BOX = "20,38,24,41"
# The command, on a disk that fails once while the scored detections are written.
ON_A_FLAKY_DISK = """
from firesift.cli.main import main
from firesift.storage import daily

faults, write = [OSError(5, "Input/output error")], daily.write_parquet

def failing_once(*arguments):
    if faults:
        raise faults.pop()
    write(*arguments)

daily.write_parquet = failing_once
main()
"""


@pytest.fixture
def watch(configure):
    now = datetime.now(UTC)
    rows = detections(*daily(now.date(), 1, acq_time=0, frp=900))
    with FirmsStandIn(rows, now) as firms, Receiver() as hook:
        address = hook.url.replace("http", "json")
        workspace = configure(
            firms.settings(True), alert_urls=address, context="none", history_days=9
        )
        words = "nightly", "--region", BOX, "--workspace", workspace.root
        yield SimpleNamespace(firms=firms, hook=hook, workspace=workspace, words=words)


def runs_of(server, workspace):
    """The oldest first, each with its tasks."""

    def call(path, **body):
        return requests.post(f"{server.url}{path}", json=body, timeout=30).json()

    runs = call("/flow_runs/filter", sort="START_TIME_ASC")
    runs = [run for run in runs if run["parameters"].get("workspace") == workspace.address]
    for run in runs:
        of_run = {"flow_run_id": {"any_": [run["id"]]}}
        run["tasks"] = call("/task_runs/filter", task_runs=of_run, sort="EXPECTED_START_TIME_ASC")
    return runs


def task_named(run, name):
    return next(task for task in run["tasks"] if task["name"] == name)


def test_the_tasks_do_the_work_and_a_passing_fault_is_retried(watch, prefect_server):
    def slowly(_, good):
        sent_at.append(datetime.now(UTC))
        return Response(good.body, delay_seconds=2)

    sent_at, watch.hook.tamper = [], slowly
    command = [sys.executable, "-c", ON_A_FLAKY_DISK, *watch.words]
    done = subprocess.run(command, env=os.environ | prefect_server.environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")

    wait_for(lambda: task_named(runs_of(prefect_server, watch.workspace)[0], "tidy")["end_time"])
    (run,) = runs_of(prefect_server, watch.workspace)
    listed = FETCH_RECENT + ALERT + CHECK + PUBLISH + FETCH_REST + ALERT + PUBLISH + FINISH
    stages = [stage.name for stage in listed]
    assert [task["name"] for task in run["tasks"] if task["name"] in stages] == stages
    assert {task["state_type"] for task in [run, *run["tasks"]]} == {"COMPLETED"}
    assert [task_named(run, name)["run_count"] for name in ("score", "decide")] == [2, 1]
    alert = task_named(run, "alert")
    start, end = (datetime.fromisoformat(alert[name]) for name in ("start_time", "end_time"))
    assert start < sent_at[0] < end
    assert alert["total_run_time"] >= 2


def test_a_night_killed_before_its_alerts_shows_as_crashed(watch, prefect_server, tmp_path):
    with watch.workspace.lock():
        asked, go_on = threading.Event(), threading.Event()
    watch.firms.tamper = lambda _, good: (asked.set(), go_on.wait(120), good)[-1]
    environment = os.environ | prefect_server.environment
    with background(BIN / "firesift", *watch.words, log=tmp_path / "log", env=environment):
        assert asked.wait(120)
        wait_for(lambda: task_named(runs_of(prefect_server, watch.workspace)[0], "pull"))
    go_on.set()
    assert watch.hook.requests == []

    assert run_command(*watch.words, **prefect_server.environment).returncode == 0
    killed, later = runs_of(prefect_server, watch.workspace)
    assert [each["state_type"] for each in (killed, task_named(killed, "pull"), later)] == [
        *("CRASHED", "CRASHED", "COMPLETED")
    ]
    assert not list(watch.workspace.root.glob(".locks/run-*"))


class Relay(StandIn):
    """Passes requests on to a server until `fails` says otherwise, and then never answers."""

    def __init__(self, server, fails):
        super().__init__()
        self.server, self.fails, self.ended = server, fails, threading.Event()
        self.failed_at = None

    def respond(self, request):
        if self.failed_at or self.fails(request):
            self.failed_at = self.failed_at or time.monotonic()
            self.ended.wait(120)
            return Response(b"", 503)
        address = self.server.url.removesuffix("/api") + request.path
        headers = {"Content-Type": "application/json"}
        reply = requests.request(
            request.method, address, params=request.query, data=request.body, headers=headers
        )
        return Response(reply.content, reply.status_code, headers)


@pytest.mark.parametrize("moment", ["at once", "as the flow starts", "during the pull"])
def test_a_server_that_stalls_holds_up_no_alert(watch, prefect_server, tmp_path, moment):
    fails = {
        "at once": lambda request: True,
        "as the flow starts": lambda request: "set_state" in request.path,
        "during the pull": lambda request: bool(watch.firms.requests),
    }
    with Relay(prefect_server, fails[moment]) as relay:
        environment = os.environ | {"PREFECT_API_URL": f"{relay.url}/api"}
        with background(BIN / "firesift", *watch.words, log=tmp_path / "log", env=environment):
            # The stalled requests are held for longer than this.
            wait_for(lambda: any("new fire" in title for title in watch.hook.titles()), 60)
            assert relay.failed_at
        relay.ended.set()


def test_with_the_server_down_the_alerts_still_go_out(watch):
    done = run_command(*watch.words, PREFECT_API_URL="http://127.0.0.1:9/api")
    assert (done.returncode, "not kept in Prefect" in done.stderr) == (0, True)
    assert any("new fire" in title for title in watch.hook.titles())


def test_serve_runs_its_nights_when_the_server_has_gone(watch, prefect_server, tmp_path):
    def is_serving(request):
        return request.path.endswith("/deployments/")

    with Relay(prefect_server, is_serving) as relay:
        own = {"PREFECT_API_URL": f"{relay.url}/api", "FIRESIFT_SCHEDULE": "5"}
        words = BIN / "firesift", "serve", *watch.words[1:]
        with background(*words, log=tmp_path / "log", env=os.environ | own):
            wait_for(lambda: any("new fire" in title for title in watch.hook.titles()), 90)
        relay.ended.set()
    for deployment in requests.post(f"{prefect_server.url}/deployments/filter", json={}).json():
        requests.delete(f"{prefect_server.url}/deployments/{deployment['id']}")


def test_serve_reports_and_makes_up_for_a_run_that_crashes_as_it_starts(
    watch, prefect_server, tmp_path
):
    crash = "import os\nif 'PREFECT__FLOW_RUN_ID' in os.environ: os._exit(1)"
    (tmp_path / "sitecustomize.py").write_text(crash)
    own = {"PYTHONPATH": str(tmp_path), "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    environment = os.environ | prefect_server.environment | own | {"FIRESIFT_SCHEDULE": "5"}
    words = BIN / "firesift", "serve", *watch.words[1:]
    with background(*words, log=tmp_path / "log", env=environment):
        wait_for(lambda: any("new fire" in title for title in watch.hook.titles()))
        wait_for(
            lambda: "firesift: the start of the night in Prefect failed" in watch.hook.titles()
        )
    assert "Its run is Crashed" in (tmp_path / "log").read_text()
    for deployment in requests.post(f"{prefect_server.url}/deployments/filter", json={}).json():
        requests.delete(f"{prefect_server.url}/deployments/{deployment['id']}")
