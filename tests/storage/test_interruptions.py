import os
import resource
import signal
import subprocess

import pandas as pd
import pytest

from firesift.storage.detections import DetectionStore
from tests.support import BIN

# The kill comes when a month's draft is written, and is about to be put in place.
KILL_AFTER = """
import os, pathlib, signal, sys

def kill(event, arguments):
    if event == "os.rename":
        folder = pathlib.Path(arguments[1]).parents[1]
        if folder.name == "detections" and len(list(folder.glob("*/*.parquet"))) >= {months}:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
"""


@pytest.fixture
def ingest(data, workspace):
    def start(name="nrt/aegean_2025-08_2026-08.csv", **options):
        words = [BIN / "firesift", "ingest", data / "firms" / name, "--workspace", workspace.root]
        return subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )

    return start


def test_a_killed_ingest_leaves_whole_files_and_is_completed_by_the_next(
    ingest, workspace, aegean, tmp_path
):
    for months in (1, 4, 8):
        (tmp_path / "sitecustomize.py").write_text(KILL_AFTER.format(months=months))
        run = ingest(env=os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"})
        run.communicate()
        assert run.returncode == -signal.SIGKILL
        assert 0 < len(pd.read_parquet(workspace.root / "detections")) < len(aegean)
    ingest().communicate()
    assert set(DetectionStore(workspace).read()["id"]) == set(aegean["id"])


def test_a_full_disk_gives_one_message_and_loses_nothing(ingest, workspace):
    ingest("nrt/area_api_firms_viirs_snpp_EUROPE_2025-10-28_2025-11-04.csv").communicate()
    before = set(DetectionStore(workspace).read()["id"])
    run = ingest(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)))
    error = run.communicate()[1]
    assert (run.returncode, error.count("\n"), "can't be written" in error) == (1, 1, True)
    assert before <= set(DetectionStore(workspace).read()["id"])
    assert not list(workspace.root.rglob("*.tmp"))


def test_two_commands_at_once(ingest, workspace):
    for run in [
        ingest(f"labelled/{name}")
        for name in ("viirs-snpp_2021_Chile.csv", "SouthKorea_fire_archive_SV-C2_601039.csv")
    ]:
        run.communicate()
    assert len(DetectionStore(workspace).read()) == 24_669 + 26_543
