"""Try an install, in an empty folder. `check_installs.sh` runs this with each one.

Its arguments are the checkout that was installed, and one of `TRIALS`.
"""

import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from firesift.demo import summer
from firesift.demo.firms import FirmsStandIn
from firesift.demo.services import simulated_services

PACKAGE_FOLDERS = ("firesift", "connectors", "features", "flows", "models", "storage")
OWN_VARIABLES = ("FIRESIFT_", "PREFECT_")
HEAVY_PREFIXES = ("torch", "pytorch", "triton", "nvidia", "cuda")
PROGRAM = Path(sys.executable).with_name("firesift")


def check_files(checkout: Path) -> None:
    """Every committed file of the package must be installed, data and all."""
    listing = subprocess.check_output(
        ["git", "ls-files", *PACKAGE_FOLDERS], cwd=checkout, text=True
    )
    expected = {
        f"firesift/{name.removeprefix('firesift/')}"
        for name in listing.splitlines()
        if not (checkout / name).is_symlink()
    }
    missing = expected - {str(file) for file in metadata.files("firesift") or []}
    if missing:
        sys.exit(f"The install lacks {', '.join(sorted(missing))}")
    print(f"All {len(expected)} files are installed.", flush=True)


def check_no_pytorch() -> None:
    names = [package.name.lower() for package in metadata.distributions()]
    heavy = [name for name in names if name.startswith(HEAVY_PREFIXES)]
    if heavy:
        sys.exit(f"The install has {', '.join(heavy)}")
    print(f"None of its {len(names)} packages is PyTorch or CUDA.", flush=True)


def expect(command: str, text: str, status: int = 0) -> None:
    """Run a firesift command, which must print this text and end with this status."""
    run = subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True)
    printed = run.stdout + run.stderr
    if run.returncode != status or text not in printed:
        sys.exit(f"{printed}\nFailed, with status {run.returncode}: firesift {command}")
    print(f"Passed: firesift {command}", flush=True)


def configure(settings: dict[str, str]) -> None:
    os.environ.update({f"FIRESIFT_{name.upper()}": value for name, value in settings.items()})


@contextmanager
def serving(command: str, folder: str = ".") -> Iterator[str]:
    """Run a command that serves, on a free port. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [PROGRAM, *command.split(), f"--port={port}"]
    with subprocess.Popen(words, cwd=folder, start_new_session=True) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    print(f"Passed: firesift {command}", flush=True)


def wait_for(what: str, check: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        with suppress(requests.RequestException, LookupError):
            if check():
                return
        time.sleep(1)
    sys.exit(f"Failed: {what} did not come.")


def write_fire_days(path: Path) -> None:
    random = np.random.default_rng(0)
    ranges = {"temp": (10, 40), "rh": (15, 90), "wind": (0, 30), "rain": (0, 2)}
    days = pd.DataFrame({name: random.uniform(*span, 80) for name, span in ranges.items()})
    days["fire"] = (days["temp"] > 25).astype(int)
    days.round(1).to_csv(path, index=False)


def run_a_night() -> None:
    """A short night against the stand-ins, with its danger map."""
    night = {"simulated": "true", "danger": "true", "danger_degrees": "2", "history_days": "3"}
    with simulated_services() as services:
        configure(services.settings() | night)
        when = f"{summer.NIGHT:%Y-%m-%dT%H:%M}"
        expect(f"nightly --region {summer.REGION} --as-of {when} --workspace night", "New fires")
    if not any(Path("night").rglob("danger.tif")):
        sys.exit("The night wrote no danger map.")


def try_main() -> None:
    check_no_pytorch()
    write_fire_days(Path("days.csv"))

    expect("train --model fusion", "firesift[networks]", status=1)
    expect("photos score . --out photos.csv", "firesift[photos]", status=1)
    # The stack holds three kinds of model, and each must export to ONNX.
    expect("danger train days.csv --model svm+dt+rf --repeats 1", "Registered")
    expect("danger predict days.csv", "p_fire")
    expect("models", "svm+dt+rf")
    run_a_night()
    expect("demo", "New fires")
    expect("evaluate --model trees --workspace firesift-demo", "Report")


def try_serve() -> None:
    """In the clone, as its owner would start it. A run that was only made up for doesn't count."""

    def states() -> set[str]:
        runs = requests.post(f"{address}/api/flow_runs/filter", json={}, timeout=30).json()
        return {run["state_type"] for run in runs if isinstance(run, dict)}

    now, workspace, rows = datetime.now(UTC), Path("served").resolve(), summer.simulate()
    rows["acquired_at"] += timedelta(days=(now - summer.NIGHT).days)
    with FirmsStandIn(rows, now) as firms:
        own = {"schedule": "60", "context": "none", "history_days": "3", "simulated": "true"}
        configure(firms.settings(with_key=True) | own | {"workspace": str(workspace)})
        with serving(f"serve --region {summer.REGION}", "clone") as address:
            wait_for("a scheduled night", lambda: states() & {"COMPLETED", "CRASHED", "FAILED"})
            if states() & {"CRASHED", "FAILED"} or not any(workspace.rglob("latest.geojson")):
                sys.exit("The scheduled night failed.")


def try_gis() -> None:
    run_a_night()
    expect("gis config --workspace night", "Wrote")
    with serving("gis serve --workspace night") as address:
        items = f"{address}/collections/fires/items?f=json"
        wait_for("a fire", lambda: requests.get(items, timeout=30).json()["features"])


def try_networks() -> None:
    expect("demo", "fusion-")
    expect("train --model ensemble --epochs 1 --workspace firesift-demo", "Trained ensemble")


def try_photos() -> None:
    """With a small backbone that is made here, so that nothing is downloaded."""
    builders = runpy.run_path(str(Path(sys.argv[1], "tests", "photo_builders.py")))
    builders["labelled_folder"](Path("photos"))
    builders["write_backbone"](Path("backbone"))
    builders["write_video"](Path("flight.mp4"), "0110")
    expect("photos train photos --backbone backbone", "Trained")
    expect("photos score photos flight.mp4 --out photos.csv", "photos.csv")


TRIALS = {
    "main": try_main,
    "serve": try_serve,
    "gis": try_gis,
    "networks": try_networks,
    "photos": try_photos,
}


def main() -> None:
    check_files(Path(sys.argv[1]))
    for name in [name for name in os.environ if name.upper().startswith(OWN_VARIABLES)]:
        del os.environ[name]
    os.environ.update(
        FIRESIFT_OFFLINE="true",
        FIRESIFT_CACHE_FOLDER=str(Path("cache").resolve()),
        PREFECT_HOME=str(Path("prefect").resolve()),
    )
    TRIALS[sys.argv[2]]()


if __name__ == "__main__":
    main()
