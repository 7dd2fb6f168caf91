"""Builders and small readers that tests share."""

import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from email import message_from_bytes, policy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import requests
import shapely
from aiosmtpd.controller import Controller

from firesift.connectors.firms.records import read_csv
from firesift.core.coverage import ALL_DAYS, END_OF_TIME, Coverage, DayRange, coverage_of_file
from firesift.core.schema import DTYPES
from firesift.core.tables import as_table
from firesift.demo.server import Response, StandIn
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.flows.backfill import run_backfill
from firesift.flows.context.join import context_columns, with_context
from firesift.flows.night.driver import run_nights
from firesift.flows.scoring.score import in_scoring_order
from firesift.flows.tasks import Tasks
from firesift.storage.detections import DetectionStore
from firesift.storage.scored import SCORED_TYPES, scored_table
from firesift.storage.selection import Selection

BIN = Path(sys.executable).parent
ROW = {
    "latitude": 39.5,
    "longitude": 22.1,
    "bright_ti4": 330.5,
    "scan": 0.4,
    "track": 0.37,
    "acq_date": "2025-08-14",
    "acq_time": "0039",
    "satellite": "N20",
    "confidence": "n",
    "version": "2.0NRT",
    "bright_ti5": 290.25,
    "frp": 3.5,
    "daynight": "N",
}


def firms_text(*changes):
    """A FIRMS CSV with one row for each dict of changes to an ordinary detection."""
    # Only standard processing has labels.
    made = [ROW | ({"version": "2"} if "type" in change else {}) | change for change in changes]
    rows = pd.DataFrame(made or [ROW], dtype=object)
    return rows[: len(changes)].to_csv(index=False)


def detections(*changes):
    return read_csv("made.csv", firms_text(*changes).encode()).detections


def daily(last, count, step=1, **changes):
    days = pd.date_range(end=last, periods=count, freq=f"{step}D")
    return [{"acq_date": f"{day:%Y-%m-%d}", **changes} for day in days]


def days(first, last=None):
    return DayRange(date.fromisoformat(first), date.fromisoformat(last or first))


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def watched(first, last, satellite="NOAA20", box=(-180, -90, 180, 90), **fields):
    return Coverage(satellite, days(first, last), shapely.box(*box), **{"source": "api"} | fields)


def read_layer(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    features = json.loads(Path(path).read_text(), parse_constant=refuse)["features"]
    return pd.DataFrame(
        feature["properties"]
        | dict(zip(("longitude", "latitude"), feature["geometry"]["coordinates"], strict=True))
        for feature in features
    )


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def inside(rows, west, south, east, north):
    return rows["longitude"].between(west, east) & rows["latitude"].between(south, north)


class Receiver(StandIn):
    def respond(self, request):
        return Response(b"ok")

    def titles(self):
        return [json.loads(request.body)["title"] for request in self.requests if request.body]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def run_command(*words, cwd=None, timeout=600, **environment):
    """Run the installed command, as a user would."""
    return subprocess.run(
        [BIN / "firesift", *map(str, words)],
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


BOEOTIA = (23.00, 38.03, 23.40, 38.30)
CORINTH = (23.062, 37.911, 23.082, 37.927)


def boeotia_fire(rows):
    burning = rows["acquired_at"].between(moment("2026-07-31"), moment("2026-08-06"))
    return inside(rows, *BOEOTIA) & burning


def store(workspace, rows):
    DetectionStore(workspace).add(rows, coverage_of_file(rows))


def everything(workspace):
    return Selection(workspace, None, ALL_DAYS, END_OF_TIME)


def at_places(places, **changes):
    return detections(*({"longitude": x, "latitude": y} | changes for x, y in places))


def backfill(workspace, *parts, now=None):
    """Fill the stored detections' context, below Prefect. Gives the outcome and the joined rows."""
    selection = Selection(workspace, None, ALL_DAYS, now or datetime.now(UTC))
    done = run_backfill(selection, parts, False, Tasks())
    rows = with_context(workspace, selection.read())
    return done, as_table(rows, DTYPES | context_columns()).set_index("id")


def program(name, *folders):
    """An outside program. Without it the test is skipped, or in CI fails."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return shutil.which(name, path=path) or missing(f"{name} is not installed")


def assert_valid_geopackage(*paths):
    """By GDAL's validator. Debian has it for its own Python, in python3-gdal."""
    program("gdal_calc.py")  # comes with it
    words = "/usr/bin/python3", "-m", "osgeo_utils.samples.validate_gpkg", "--extra"
    assert paths
    for path in paths:
        done = subprocess.run([*words, "--warning-as-error", path], capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), path


def wait_for(check, seconds=180):
    """Call `check` until it gives something true, and raises nothing."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Exception):
            if result := check():
                return result
        time.sleep(0.3)
    assert check()


@contextmanager
def background(*command, log, **options):
    """Run a command in a process group of its own, and kill all of that at the end."""
    with Path(log).open("ab") as file:
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words, stdout=file, stderr=file, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        descendants = []
        with suppress(psutil.NoSuchProcess):  # a worker gives each run a group of its own
            descendants = psutil.Process(process.pid).children(recursive=True)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        for each in descendants:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


@contextmanager
def postgres(log):
    """A real server on loopback, whose user is `prefect`. Gives its port."""
    initdb = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")))
    user, port = {"user": "nobody"} if os.geteuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        options = {"cwd": folder, **user}
        subprocess.run(
            [initdb, "-D", "db", "-U", "prefect", "-E", "UTF8", "-N"],
            check=True,
            capture_output=True,
            **options,
        )
        words = (
            initdb.with_name("postgres"),
            "-D",
            "db",
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            folder,
            "-F",
        )
        with background(*words, log=log, **options) as server:
            wait_for(lambda: "ready to accept" in log.read_text())
            yield port
            server.send_signal(3)
            server.wait()


def shown_run(url, workspace, failed_tasks=0):
    """The workspace's newest flow run, as Prefect's UI would show it."""

    def call(path, **body):
        return requests.post(f"{url}{path}", json=body, timeout=30).json()

    def failed():
        tasks = call("/task_runs/filter", task_runs=of_run)
        return [task["name"] for task in tasks if task["state_type"] == "FAILED"]

    runs = call("/flow_runs/filter", sort="START_TIME_DESC")
    runs = [run for run in runs if run["parameters"].get("workspace") == workspace.address]
    of_run = {"flow_run_id": {"any_": [runs[0]["id"]]}}
    wait_for(lambda: len(failed()) >= failed_tasks, 30)  # the server records tasks in batches
    rows = [
        row
        for a in call("/artifacts/filter", artifacts=of_run | {"type": {"any_": ["table"]}})
        for row in json.loads(a["data"])
    ]
    return SimpleNamespace(
        run=runs[0],
        count=len(runs),
        failed_tasks=failed(),
        counts={row["what"]: row["value"] for row in rows},
        log="\n".join(line["message"] for line in call("/logs/filter", logs=of_run)),
    )


@contextmanager
def prefect_server_at(home, **settings):
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    environment = {"PREFECT_HOME": str(home), "PREFECT_API_URL": url}
    own = os.environ | environment | {"PREFECT_SERVER_UI_ENABLED": "false"} | settings
    words = BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port
    with background(*words, log=home / "server.log", env=own):
        wait_for(lambda: requests.get(f"{url}/health", timeout=5).ok)
        yield SimpleNamespace(url=url, home=home, environment=environment)


def run_night(workspace, region, as_of=None):
    """One region's night, through the driver that the command and the schedules use."""
    (result,) = run_nights(workspace, [region], as_of, Tasks())
    if isinstance(result, Exception):
        raise result
    return result


def track(workspace, rows, selection=None):
    """Store answers that are given and not scored, in place of the selection's, and track them."""
    table = scored_table(workspace)
    rows = as_table(rows.assign(superseded=False), SCORED_TYPES)
    stored = table.read_days(ALL_DAYS)
    if selection:
        stored = stored.assign(superseded=stored["superseded"] | selection.holds(stored))
    both = pd.concat([stored, rows]).drop_duplicates("id", keep="last")
    for day, of_day in both.groupby(both["acquired_at"].dt.date):
        table.write(day, in_scoring_order(of_day))
    record = FireRecord(workspace)
    record.follow(ScoredDetections(workspace))
    return record


class AlertsAreOutError(Exception):
    pass


def until_published(workspace, region, as_of=None):
    """A night that is stopped before its slow downloads."""

    def stop():
        raise AlertsAreOutError

    with pytest.raises(AlertsAreOutError):
        run_nights(workspace, [region], as_of, Tasks(), after_alerts=stop)


def write_shapes(path, shapes, **properties):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name} | properties,
            "geometry": shapely.geometry.mapping(shape),
        }
        for name, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def patch_of(count, longitude=22.1, latitude=39.5, **changes):
    """Changes for so many touching pixels, in a square."""
    side = math.ceil(count**0.5)
    return [
        {
            "longitude": round(longitude + n % side * 0.0046, 5),
            "latitude": round(latitude + n // side * 0.0033, 5),
            **changes,
        }
        for n in range(count)
    ]


@contextmanager
def mail_server(refused=()):
    """A real one on loopback. Gives its port, and a list of each mailbox with its letter."""
    inbox, port = [], free_port()

    class Keep:
        async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
            if address in refused:
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            letter = message_from_bytes(envelope.content, policy=policy.default)
            inbox.extend((mailbox, letter) for mailbox in envelope.rcpt_tos)
            return "250 OK"

    (server := Controller(Keep(), "127.0.0.1", port)).start()
    try:
        yield port, inbox
    finally:
        server.stop()
