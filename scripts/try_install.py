"""Try an install with no extra, in an empty folder. `check_installs.sh` runs this with each one.

Its argument is the checkout that was installed.
"""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.demo import summer
from firesift.demo.services import simulated_services

PACKAGE_FOLDERS = ("firesift", "connectors", "features", "flows", "models", "storage")
OWN_VARIABLES = ("FIRESIFT_", "PREFECT_")
HEAVY_PREFIXES = ("torch", "pytorch", "triton", "nvidia", "cuda")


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
    program = Path(sys.executable).with_name("firesift")
    run = subprocess.run([program, *command.split()], capture_output=True, text=True)
    printed = run.stdout + run.stderr
    if run.returncode != status or text not in printed:
        sys.exit(f"{printed}\nFailed, with status {run.returncode}: firesift {command}")
    print(f"Passed: firesift {command}", flush=True)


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
        for name, value in (services.settings() | night).items():
            os.environ[f"FIRESIFT_{name.upper()}"] = value
        when = f"{summer.NIGHT:%Y-%m-%dT%H:%M}"
        expect(f"nightly --region {summer.REGION} --as-of {when} --workspace night", "New fires")
    if not any(Path("night").rglob("danger.tif")):
        sys.exit("The night wrote no danger map.")


def main() -> None:
    check_files(Path(sys.argv[1]))
    check_no_pytorch()
    for name in [name for name in os.environ if name.upper().startswith(OWN_VARIABLES)]:
        del os.environ[name]
    os.environ.update(
        FIRESIFT_OFFLINE="true",
        FIRESIFT_CACHE_FOLDER=str(Path("cache").resolve()),
        PREFECT_HOME=str(Path("prefect").resolve()),
    )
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


if __name__ == "__main__":
    main()
