import json
import os
import random
import shutil
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date

import geopandas as gpd
import pandas as pd
import pyogrio
import pytest
import s3fs

from firesift import api
from firesift.demo import summer
from firesift.demo.server import Response
from firesift.demo.services import simulated_services
from firesift.flows.backfill import choose, chosen_parts, run_backfill
from firesift.flows.export import PAPER_COLUMNS
from firesift.flows.status import workspace_status
from firesift.flows.tasks import Tasks
from firesift.outputs.gis.publish import publish_season
from firesift.storage import object_store
from firesift.storage.detections import DetectionStore
from firesift.storage.season_files import SeasonFiles
from firesift.storage.workspace import Workspace
from tests.support import (
    BIN,
    detections,
    free_port,
    moment,
    program,
    read_layer,
    run_command,
    run_night,
    shown_run,
    store,
    track,
    wait_for,
)

PARTS = chosen_parts()
SPAN = date(2025, 4, 24), date(2025, 5, 6)
COMMAND = ("backfill", "--region", summer.REGION, "--from", SPAN[0], "--to", SPAN[1])


@pytest.fixture(scope="module")
def running():
    with simulated_services() as services:
        yield services


@pytest.fixture
def services(running, configure):
    configure(running.settings())
    yield running
    tamper(running, lambda _, good: good)


def tamper(services, how):
    services.firms.tamper = services.weather.tamper = services.rasters.tamper = how


@pytest.fixture(scope="module")
def undisturbed(running, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in running.settings().items():
            patch.setenv(f"FIRESIFT_{name.upper()}", value)
        workspace = Workspace(tmp_path_factory.mktemp("undisturbed"))
    done = run_backfill(choose(workspace, summer.REGION, *SPAN, PARTS), PARTS, False, Tasks())
    assert not done.failures
    return workspace.root


def faults(seed):
    chance = random.Random(seed)
    kinds = (
        lambda _: Response(b"slow down", 429),
        lambda _: Response(b"<html>oops</html>", 500),
        lambda good: replace(good, cut_after=len(good.body) // 2),
        lambda good: replace(good, delay_seconds=2.5),
    )
    return lambda _, good: chance.choice(kinds)(good) if chance.random() < 0.12 else good


def assert_same_dataset(location, undisturbed):
    ours, theirs = api.load_dataset(location), api.load_dataset(undisturbed)
    pd.testing.assert_frame_equal(ours, theirs)
    assert api.load_tiles(ours, location).equals(api.load_tiles(theirs, undisturbed))


def disturbed_backfill(services, location, environment, kills):
    """Kill it after a random number of requests, a few times, and then run it to its end."""
    environment |= {"FIRESIFT_TIMEOUT_SECONDS": "2", "FIRESIFT_ATTEMPTS": "3"}
    tamper(services, faults(0))
    words = [*map(str, COMMAND), "--workspace", str(location)]
    for stand_in in kills:
        stop = len(stand_in.requests) + random.Random(1).randint(
            1, 12 if stand_in is services.rasters else 2
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [BIN / "firesift", *words], env=os.environ | environment, **quiet
        ) as run:
            while run.poll() is None and len(stand_in.requests) < stop:
                time.sleep(0.005)
            run.kill()
        assert run.returncode == -9
    for _ in range(6):
        with suppress(subprocess.TimeoutExpired):  # which is one more kill
            if run_command(*words, timeout=120, **environment).returncode == 0:
                return
    pytest.fail("The backfill never ended")


def test_a_killed_and_disturbed_backfill_ends_the_same(
    services, undisturbed, prefect_server, tmp_path
):
    kills = services.firms, services.weather, services.rasters
    disturbed_backfill(services, tmp_path / "w", dict(prefect_server.environment), kills)
    assert_same_dataset(tmp_path / "w", undisturbed)


@pytest.fixture(scope="module")
def object_server(tmp_path_factory):
    weed = program("weed")
    folder = tmp_path_factory.mktemp("seaweed")
    ports = {
        f"{p}.port{g}": free_port()
        for p in ("master", "volume", "filer", "s3")
        for g in ("", ".grpc")
    }
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    options = ["-s3", "-s3.port.iceberg=0", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
    options += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=30"]
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("wb") as log:
        for name, value in environment.items():
            patch.setenv(name, value)
        command = [weed, "server", *options, *(f"-{name}={port}" for name, port in ports.items())]
        with subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server:
            try:
                files = s3fs.S3FileSystem(skip_instance_cache=True)
                wait_for(
                    lambda: (
                        files.makedirs("fires", exist_ok=True)
                        or files.pipe("fires/up", b"1")
                        or True
                    )
                )
                yield
            finally:
                server.kill()


def test_so_does_one_on_dask_and_s3(services, undisturbed, prefect_server, object_server):
    import dask
    from distributed import LocalCluster

    from firesift.flows.orchestration.prefect_tasks import WITHOUT_PROFILER

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with dask.config.set(WITHOUT_PROFILER), LocalCluster(n_workers=2, **options) as cluster:
        environment = prefect_server.environment | {"FIRESIFT_DASK": cluster.scheduler_address}
        disturbed_backfill(services, "s3://fires/w", environment, [services.rasters])
        with cluster.get_client() as client:
            executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert all(executed.values())
    assert_same_dataset("s3://fires/w", undisturbed)


def test_the_season_is_kept_in_an_object_store(object_server, monkeypatch, tmp_path):
    def stored_ids(source):
        return pyogrio.read_dataframe(source, layer="detections")["id"].tolist()

    workspace = Workspace("s3://fires/season")
    for machine, day in enumerate(("2025-08-13", "2025-08-14")):
        monkeypatch.setenv("HOME", str(tmp_path / str(machine)))
        track(workspace, detections({"acq_date": day}).assign(**{"class": "wildfire"}))
        assert publish_season(workspace, moment(day)) == []
        (workspace.root / f"scored/{day}.parquet").unlink()
    # The second machine started from the day's one upload.
    assert len(stored_ids(SeasonFiles(workspace).geopackage)) == 2
    (tmp_path / "uploaded.gpkg").write_bytes((workspace.root / "gis/season.gpkg").read_bytes())
    assert len(stored_ids(tmp_path / "uploaded.gpkg")) == 1

    working, upload = SeasonFiles(workspace).geopackage, workspace.root / "gis/season.gpkg"
    working.write_bytes(b"no database" * 500)
    assert publish_season(workspace, moment(day)) == []
    assert len(stored_ids(working)) == 1  # from the upload, since its rows are gone
    for path in (working, upload):
        path.write_bytes(b"no database" * 500)
    assert publish_season(workspace, moment(day)) == []
    assert upload.read_bytes() == working.read_bytes()
    assert len(list(workspace.root.glob("damaged/*/gis/season.gpkg"))) == 1


def test_writers_at_once_lose_nothing_in_an_object_store(object_server, monkeypatch):
    monkeypatch.setattr(object_store, "LEASE_SECONDS", 6.0)
    (Workspace("s3://fires/shared").root / ".locks/write.lock/7").write_bytes(b"a killed holder")
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: store(Workspace("s3://fires/shared"), detections({"latitude": n})),
                range(8),
            )
        )
    assert len(DetectionStore(Workspace("s3://fires/shared")).read()) == 8


def test_a_failed_partition_stops_no_other_and_only_it_is_fetched_again(
    services, prefect_server, workspace
):
    def run():
        return run_command(
            *COMMAND, "--json", "--workspace", workspace.root, **prefect_server.environment
        )

    # April's detections need the weather from March on.
    services.weather.tamper = lambda r, good: (
        Response(b"", 500) if "2025-03" in r.query["start_date"][:7] else good
    )
    first = run()
    report = json.loads(first.stdout)
    assert (first.returncode, len(report["failures"])) == (1, 1)
    assert report["failures"][0].startswith("weather, 2025-04")
    assert all(report["new"].values())
    shown = shown_run(prefect_server.url, workspace, failed_tasks=1)
    assert (shown.run["state_type"], shown.counts["failed partitions"]) == ("FAILED", 1)
    assert shown.run["name"].startswith("backfill ")
    assert [name[:15] for name in shown.failed_tasks] == ["weather 2025-04"]
    services.weather.tamper = lambda _, good: good
    services.rasters.requests.clear()
    second = run()
    assert (second.returncode, services.rasters.requests) == (0, [])
    assert [name for name, count in json.loads(second.stdout)["new"].items() if count] == [
        "weather"
    ]


@pytest.mark.parametrize(
    ("extra", "settings"),
    [
        ((), {"PREFECT_API_URL": "http://127.0.0.1:9/api", "FIRESIFT_DASK": "local"}),
        (("--only", "fires"), {}),
    ],
    ids=["nothing to do", "no server"],
)
def test_prefect_is_loaded_only_for_work_on_a_server(
    services, undisturbed, tmp_path, extra, settings
):
    root = shutil.copytree(undisturbed, tmp_path / "copy")
    (tmp_path / "pyproject.toml").write_text('[project]\ndependencies = ["prefect"]\n')
    (tmp_path / ".env").write_text("COLOUR=red\n")
    services.firms.requests.clear()
    words = *COMMAND, *extra, "--workspace", root
    done = run_command(*words, cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1", **settings)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "pandas" in loaded, "prefect" in loaded) == (0, True, False)
    # FIRMS is asked only whether it now has the labels that are outstanding.
    assert [each.path for each in services.firms.requests if "availability" not in each.path] == []


def test_export_and_the_api_give_the_papers_columns(undisturbed, tmp_path):
    for name in ("d.parquet", "d.csv"):
        assert (
            run_command("export", "--out", tmp_path / name, "--workspace", undisturbed).returncode
            == 0
        )
    rows, text = gpd.read_parquet(tmp_path / "d.parquet"), pd.read_csv(tmp_path / "d.csv")
    pd.testing.assert_frame_equal(rows, api.load_dataset(undisturbed))
    assert len(PAPER_COLUMNS) == 23
    assert list(text.columns[:23]) == list(PAPER_COLUMNS)
    assert text[["slope", "temperature_2m_max", "ndvi_tile", "site_days_7d"]].notna().all(axis=None)
    tiles = api.load_tiles(rows, undisturbed)
    assert tiles.mean(("y", "x")).values == pytest.approx(rows["ndvi_mean"], abs=1e-3)
    assert (
        len(api.load_dataset(undisturbed, first="2025-05-01"))
        == (rows["acq_date"] >= "2025-05").sum()
    )


@pytest.mark.parametrize(
    ("down", "missing"), [("weather", {"weather"}), ("rasters", {"terrain", "ndvi", "land_cover"})]
)
def test_a_source_that_is_down_never_stops_the_night(configure, down, missing):
    def kinds():
        night = run_night(configure(history_days=3, attempts=1), "22,39,23,40", summer.NIGHT)
        assert len(read_layer(night.layer))
        filled = workspace_status(configure(), summer.NIGHT).context_filled
        return bool(night.failures), {name for name, share in filled.items() if share}

    everything = {"weather", "terrain", "ndvi", "land_cover"}
    # GDAL would answer from its memory for files that an earlier test has read.
    with simulated_services() as services:
        configure(services.settings())
        getattr(services, down).tamper = lambda *_: Response(b"down", 503)
        assert kinds() == (True, everything - missing)
        tamper(services, lambda _, good: good)
        assert kinds() == (False, everything)
