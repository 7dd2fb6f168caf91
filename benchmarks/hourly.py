"""The CPU of each kind of hourly `nightly`: the last release's, ours, and ours in a Prefect flow.

The busy region has a real day's 26,000 savanna detections, moved a little each day for three
weeks. The Aegean has its real year. The flows report to the server that `serve` starts.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from released import CHECKOUT, command_of, unpack_release
from timing import measure, real_data

from firesift.connectors.firms.files import read_download
from firesift.core import schema
from firesift.demo.firms import FirmsStandIn

REGION = "-18,-35,52,38"
DAYS = 21
DETECTIONS_A_DAY = 26_000
LAST_DAY = datetime(2026, 8, 21, tzinfo=UTC)
AEGEAN = "19,34,29,42"
AEGEAN_DAY = datetime(2026, 8, 2, tzinfo=UTC)
# The hour of each run, and the hour up to which FIRMS has detections.
RUNS = {
    "first run": (11, 11),
    "a new overpass": (12, 12),
    "nothing new": (13, 12),
    "nothing new for four hours": (16, 12),
    "first of a new day": (24, 12),
}
MONTHLY = "0 0 15 * *"
START_SECONDS = 45
IDLE_SECONDS = 60
# The server writes tasks down a moment after they end.
RECORDING_SECONDS = 2


def busy_weeks() -> pd.DataFrame:
    files = sorted(real_data().glob("firms/nrt/*_Global_*"))
    day = pd.concat(read_download(path).detections for path in files)
    west, south, east, north = map(float, REGION.split(","))
    day = day[
        day["longitude"].between(west + 1, east - 1) & day["latitude"].between(south + 1, north - 1)
    ]
    day = day.sort_values("latitude").iloc[:DETECTIONS_A_DAY]
    clock = day["acquired_at"] - day["acquired_at"].dt.floor("D")
    random = np.random.default_rng(0)
    days = []
    for age in range(DAYS):
        east, north = random.uniform(-0.5, 0.5, 2).round(5)
        moved = day.assign(
            longitude=day["longitude"] + east,
            latitude=day["latitude"] + north,
            acquired_at=LAST_DAY - timedelta(days=age) + clock,
        )
        days.append(moved)
    rows = pd.concat(days, ignore_index=True)
    return rows.assign(id=schema.detection_ids(rows)).astype(schema.DTYPES)


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    """`serve`, with no night due. Gives its server's address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = command_of(CHECKOUT, {"schedule": MONTHLY}, folder)
    command += ["serve", f"--region={AEGEAN}", f"--port={port}", f"--workspace={folder}/serve"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(START_SECONDS)
            if process.poll() is not None:
                sys.exit("`serve` has stopped.")
            yield f"http://127.0.0.1:{port}/api", psutil.Process(process.pid)
        finally:
            process.terminate()


def with_children(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cpu_so_far(process: psutil.Process) -> float:
    return sum(each.cpu_times().user + each.cpu_times().system for each in with_children(process))


def report_idling(serve: psutil.Process) -> None:
    before = cpu_so_far(serve)
    time.sleep(IDLE_SECONDS)
    hourly = (cpu_so_far(serve) - before) * 3600 / IDLE_SECONDS
    mebibytes = sum(each.memory_info().rss for each in with_children(serve)) / 2**20
    print(f"Idle, `serve` takes {hourly:.0f} s of CPU an hour, and {mebibytes:,.0f} MiB")


def timed_run(command: list[str], before: Path, serve: psutil.Process) -> tuple[float, float]:
    """The CPU of a run on a copy of the workspace `before`, and that of `serve` meanwhile."""
    workspace = before.with_suffix(".run")
    shutil.rmtree(workspace, ignore_errors=True)
    if before.exists():
        shutil.copytree(before, workspace)
    start = cpu_so_far(serve)
    seconds = measure(*command, "--workspace", workspace).cpu_seconds
    time.sleep(RECORDING_SECONDS)
    return seconds, cpu_so_far(serve) - start


def against(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Ratios are of neighbouring runs, since a machine's speed drifts."""
    low, middle, high = np.quantile(ours / theirs, [0, 0.5, 1])
    return f"{np.median(ours):.1f} s (ratio {middle:.2f}, from {low:.2f} to {high:.2f})"


def compare(
    rows: pd.DataFrame, region: str, day: datetime, url: str, serve: psutil.Process, repeats: int
) -> None:
    with tempfile.TemporaryDirectory() as temporary, FirmsStandIn(rows, day) as firms:
        folder, settings = Path(temporary), firms.settings(with_key=True)
        settings["history_days"] = str((day - rows["acquired_at"].min()).days + 2)
        commands = {
            "released": command_of(unpack_release(folder / "code"), settings, folder),
            "now": command_of(CHECKOUT, settings, folder),
            "served": command_of(CHECKOUT, settings, folder, PREFECT_API_URL=url),
        }
        stored = 0
        for case, (hour, newest_hour) in RUNS.items():
            now, firms.now = day + timedelta(hours=hour), day + timedelta(hours=newest_hour)
            words = ["nightly", f"--region={region}", "--as-of", now.isoformat()]
            costs = [
                [timed_run(commands[name] + words, folder / name, serve) for name in commands]
                for _ in range(repeats if stored else 1)
            ]
            for name in commands:
                shutil.rmtree(folder / name, ignore_errors=True)
                (folder / f"{name}.run").rename(folder / name)
            (theirs, _), (ours, _), (served, server) = np.transpose(costs, (1, 2, 0))
            arrived = (rows["acquired_at"] <= firms.now).sum() - stored
            stored += arrived
            print(
                f"  {case}, {arrived:,} rows: {np.median(theirs):.1f} s released, "
                f"{against(ours, theirs)} now, {against(served + server, theirs)} in a flow, "
                f"of which {np.median(server):.1f} s in the server",
                flush=True,
            )


def main(only: str | None, repeats: int) -> None:
    aegean = read_download(real_data() / "firms/nrt/aegean_2025-08_2026-08.csv").detections
    regions = {"aegean": (aegean, AEGEAN, AEGEAN_DAY), "busy": (busy_weeks(), REGION, LAST_DAY)}
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as (url, serve):
        report_idling(serve)
        for name in [only] if only else regions:
            print(name, flush=True)
            compare(*regions[name], url, serve, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["aegean", "busy"])
    parser.add_argument("--repeats", type=int, default=5)
    main(**vars(parser.parse_args()))
