"""The last release, unpacked from git, to be measured beside this checkout."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from timing import local_settings

from firesift.flows.orchestration.server import NO_TELEMETRY

RELEASE = "092a041"
CHECKOUT = Path(__file__).parents[1]


def unpack_release(folder: Path) -> Path:
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return folder


def command_of(code: Path, settings: dict[str, str], scratch: Path, **variables: str) -> list[str]:
    """The start of a command line that runs the firesift in that folder, under these settings."""
    settings = local_settings() | settings | {"cache_folder": f"{scratch}/cache"}
    variables |= {f"FIRESIFT_{name.upper()}": value for name, value in settings.items()}
    variables |= NO_TELEMETRY | {"PYTHONPATH": str(code), "PREFECT_HOME": f"{scratch}/prefect"}
    own = [name for name in os.environ if name.startswith(("FIRESIFT_", "PREFECT_"))]
    return [
        "env",
        *(f"--unset={name}" for name in own),
        *(f"{name}={value}" for name, value in variables.items()),
        *(sys.executable, "-P", "-m", "firesift"),
    ]
