"""Real servers and workers, killed in mid-run."""

import os
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests

from firesift.demo.firms import FirmsStandIn
from tests.support import (
    BIN,
    background,
    daily,
    detections,
    postgres,
    prefect_server_at,
    read_layer,
    wait_for,
)

INFRA = Path(__file__).parents[2] / "infra"
QUICK = {"PREFECT_WORKER_QUERY_SECONDS": "1", "PREFECT_RUNNER_POLL_FREQUENCY": "1"}


@pytest.fixture
def firms(configure):
    now = datetime.now(UTC)
    with FirmsStandIn(detections(*daily(now.date(), 9, acq_time=0)), now) as stand_in:
        own = {"region": "20,38,24,41", "context": "none", "history_days": 5}
        workspace = configure(stand_in.settings(with_key=True), own)
        configure(workspace=workspace.root)
        yield stand_in


def test_a_worker_on_postgresql_survives_being_killed(firms, workspace, tmp_path):
    def call(path, **body):
        return requests.post(f"{server.url}{path}", json=body, timeout=30).json()

    def schedule_run(hours_ago=0):
        when = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat()
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": when}}
        return call(f"/deployments/{night['id']}/create_flow_run", state=state)["id"]

    def crons_of(deployment):
        found = requests.get(f"{server.url}/deployments/{deployment['id']}", timeout=30).json()
        return [each["schedule"]["cron"] for each in found["schedules"]]

    def state_of(run):
        return requests.get(f"{server.url}/flow_runs/{run}", timeout=30).json()["state_type"]

    with (
        postgres(tmp_path / "db.log") as port,
        prefect_server_at(
            tmp_path,
            PREFECT_SERVER_DATABASE_CONNECTION_URL=f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres",
        ) as server,
    ):
        own = os.environ | server.environment | QUICK | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        own["FIRESIFT_SCHEDULE"] = "0 4 29 2 *"
        worker = {"log": tmp_path / "worker.log", "env": own, "cwd": tmp_path}
        with background("sh", INFRA / "worker.sh", **worker):
            backfill, night, train, watch, week = wait_for(
                lambda: len(found := call("/deployments/filter", sort="NAME_ASC")) == 5 and found
            )
            assert (backfill["schedules"], train["schedules"]) == ([], [])
            assert crons_of(week) == ["0 10 * * 1"]
            wait_for(lambda: crons_of(night) == ["0 4 29 2 *"])
            wait_for(lambda: crons_of(watch) == [])
            first = schedule_run()
            wait_for(lambda: state_of(first) == "COMPLETED")
            (latest,) = workspace.root.glob("layers/*/latest.geojson")
            before, asked, go_on = latest.read_bytes(), threading.Event(), threading.Event()
            firms.rows = detections(
                *daily(firms.now.date(), 9, acq_time=0),
                *daily(firms.now.date(), 2, acq_time=0, latitude=40),
            )
            firms.tamper = lambda _, good: (asked.set(), go_on.wait(), good)[-1]
            killed = schedule_run()
            assert asked.wait(120)
        go_on.set()
        assert (latest.read_bytes(), state_of(killed)) == (before, "RUNNING")

        overdue = [schedule_run(hours) for hours in (72, 48, 24)]
        with background(
            BIN / "prefect", "worker", "start", "--pool", "firesift", "--limit", 1, **worker
        ):
            wait_for(lambda: state_of(overdue[0]) == "COMPLETED")
        assert [state_of(run) for run in (killed, *overdue[1:])] == [
            "CRASHED",
            "CANCELLED",
            "CANCELLED",
        ]
        assert (
            len(read_layer(latest.with_name(f"{firms.now.date() - timedelta(days=1)}.geojson")))
            == 2
        )


def test_serve_runs_on_its_schedule_and_keeps_it_when_stopped(
    firms, workspace, prefect_server, tmp_path
):
    def call(path, **body):
        return requests.post(f"{prefect_server.url}{path}", json=body, timeout=30).json()

    earlier = {"workspace": workspace.address, "region": "20,38,24,41"}
    weekly = call("/flows/", name="firesift-scheduled-week")["id"]
    call("/deployments/", name="20e-38n-24e-41n", flow_id=weekly, parameters=earlier)
    # Of a `serve` that had one more region.
    both = earlier | {"region": ["20,38,24,41", "Cyprus"]}
    call("/deployments/", name="week-box-cyprus", flow_id=weekly, parameters=both)
    training, nowhere = (
        call("/flows/", name="firesift-train")["id"],
        {"workspace": workspace.address},
    )
    call("/deployments/", name="train-box-cyprus", flow_id=training, parameters=nowhere)
    # Of one that serves another region.
    other = earlier | {"region": ["Malta"]}
    call("/deployments/", name="week-malta", flow_id=weekly, parameters=other)
    own = os.environ | prefect_server.environment | QUICK | {"FIRESIFT_SCHEDULE": "15"}
    with background(
        BIN / "firesift", "serve", log=tmp_path / "log", env=own, cwd=tmp_path
    ) as serving:
        wait_for(lambda: list(workspace.root.glob("regions/*/run.json")))
        deployments = call("/deployments/filter", sort="NAME_ASC")
        start = f"/deployments/{deployments[0]['id']}/create_flow_run"
        days = {"first": str(firms.now.date() - timedelta(days=8)), "only": ["firms"]}
        # The server answers 503 while SQLite is busy.
        by_hand = {"id": {"any_": [wait_for(lambda: call(start, parameters=days)["id"])]}}
        wait_for(lambda: call("/flow_runs/filter", flow_runs=by_hand)[0]["end_time"])
        assert call("/flow_runs/filter", flow_runs=by_hand)[0]["state_type"] == "COMPLETED"
        serving.terminate()
        serving.wait(120)
    assert len(read_layer(next(workspace.root.glob("layers/*/last_24h.geojson")))) == 1
    deployments = call("/deployments/filter", sort="NAME_ASC")
    active = {
        d["name"]: [s["active"] and not d["paused"] for s in d["schedules"]] for d in deployments
    }
    assert active == {
        "backfill-20e-38n-24e-41n": [],
        "night-20e-38n-24e-41n": [True],
        "train-20e-38n-24e-41n": [],
        "week-20e-38n-24e-41n": [True],
        "week-malta": [],
    }
    assert any("Pulling" in line["message"] for line in call("/logs/filter"))
    for deployment in deployments:
        requests.delete(f"{prefect_server.url}/deployments/{deployment['id']}", timeout=30)


@pytest.mark.parametrize(
    ("settings", "is_watched"),
    [
        ({"alert_urls": "json://127.0.0.1:9"}, True),
        ({"alert_urls": "json://127.0.0.1:9", "schedule": "nightly"}, False),
        ({}, False),
    ],
)
def test_the_watch_is_for_whoever_has_an_address_and_no_schedule(
    firms, configure, prefect_server, settings, is_watched
):
    from prefect.settings import temporary_settings

    from firesift.flows.schedules import _deployments, scheduled_watch

    workspace = configure(settings)
    crons = {
        each.name: [one.schedule.cron for one in each.schedules or []]
        for each in _deployments(workspace, {"box": "20,38,24,41"}).values()
    }
    assert len(_deployments(workspace, {name: name for name in "abcdefg"})) == 4 + is_watched
    assert crons["night-box"] == ["0 4 * * *"]
    assert crons.get("watch-box") == (["*/10 * * * *"] if is_watched else None)
    with temporary_settings({"api.url": prefect_server.url}):
        scheduled_watch(workspace.address, return_state=True)
    assert bool(list(workspace.root.glob("layers/*/map.html"))) == is_watched
