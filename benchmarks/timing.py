"""Run a command, and measure its time and peak memory."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

FIRESIFT = Path(sys.executable).with_name("firesift")
DATA = Path(os.environ.get("FIRESIFT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.mebibytes:,.0f} MiB"


def measure(*command: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def real_data() -> Path:
    if not DATA.is_dir():
        print(f"Skipped: the real data is not at {DATA}. Set FIRESIFT_TEST_DATA.")
        sys.exit(0)
    return DATA


def global_day() -> pd.DataFrame:
    files = sorted(real_data().glob("firms/nrt/*_Global_*"))
    return pd.concat(
        (pd.read_csv(path, dtype={"acq_time": str}) for path in files), ignore_index=True
    )
