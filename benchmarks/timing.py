"""Run a command, and measure its time and peak memory."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import pandas as pd

from firesift.core.settings import Settings

FIRESIFT = Path(sys.executable).with_name("firesift")
DATA = Path(
    os.environ.get("FIRESIFT_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.mebibytes:,.0f} MiB"


def measure(*command: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    # `status` exits with 1 when the data is old.
    if status and "status" not in command:
        sys.exit(f"{command} failed")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median_cost(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def real_data() -> Path:
    if not DATA.is_dir():
        print(f"Skipped: the real data is not at {DATA}. Set FIRESIFT_TEST_DATA.")
        sys.exit(0)
    return DATA


def local_settings() -> dict[str, str]:
    """The real lists and no context, with every service's address at a closed port."""
    closed = {name: "http://127.0.0.1:9" for name in Settings.model_fields if name.endswith("_url")}
    return closed | {"context": "none", "lists": str(real_data() / "lists"), "geostationary": "off"}


def use_settings(settings: dict[str, str]) -> None:
    """Put these and the local settings in place of this process's own."""
    for name in [name for name in os.environ if name.startswith("FIRESIFT_")]:
        del os.environ[name]
    for name, value in (local_settings() | settings).items():
        os.environ[f"FIRESIFT_{name.upper()}"] = value


def global_day() -> pd.DataFrame:
    files = sorted(real_data().glob("firms/nrt/*_Global_*"))
    return pd.concat(
        (pd.read_csv(path, dtype={"acq_time": str}) for path in files), ignore_index=True
    )
