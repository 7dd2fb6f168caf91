"""The last release, unpacked from git, to be measured beside this checkout."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASE = "092a041"
CHECKOUT = Path(__file__).parents[1]


def unpack_release(folder: Path) -> Path:
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def command_of(code: Path, settings: dict[str, str], scratch: Path) -> list[str]:
    """The start of a command line that runs the firesift in that folder, under these settings."""
    variables = [f"FIRESIFT_{name.upper()}={value}" for name, value in settings.items()]
    variables.append(f"FIRESIFT_CACHE_FOLDER={scratch}/cache")
    own = [name for name in os.environ if name.startswith(("FIRESIFT_", "PREFECT_"))]
    unset = [f"--unset={name}" for name in own]
    python = [sys.executable, "-P", "-m", "firesift"]
    return [
        "env",
        *unset,
        *variables,
        f"PYTHONPATH={code}",
        f"PREFECT_HOME={scratch}/prefect",
        *python,
    ]
