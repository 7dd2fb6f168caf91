import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from firesift.flows.orchestration.retention import prune, prune_runs
from firesift.storage.files import write_bytes
from tests.support import detections, moment, run_command, snapshot, store

NOW = moment("2025-08-20T04:00")
OLD = ["2025-08-09.geojson", "2025-08-09.qml", "events/2025-08-09.geojson"]
OLD_REPLAY = ["replays/20250801T040000Z/map.html", "replays/20250801T040000Z/events/a.geojson"]
KEPT = ["2025-08-10.geojson", "latest.geojson", "2025-08-01-my-notes.geojson", "events.geojson"]
NEW_REPLAY = ["replays/20200801T040000Z/2020-08-01.geojson"]


def test_layers_go_only_with_a_retention(configure):
    folder = configure().root / "layers" / "greece"
    for name in OLD + OLD_REPLAY + KEPT + NEW_REPLAY:
        write_bytes(folder / name, b"{}")
        if name not in NEW_REPLAY:
            os.utime(folder / name, (0, 0))
    before = snapshot(folder)
    prune(configure(), NOW)
    assert snapshot(folder) == before
    prune(configure(keep_layers_days=10), NOW)
    assert set(snapshot(folder)) == {folder / name for name in KEPT + NEW_REPLAY}
    assert len(list((folder / "replays").iterdir())) == 1


def test_old_runs_go_with_all_that_hangs_on_them(rasters, workspace):
    def counts():
        tables = "flow_run", "flow_run_state", "task_run", "log", "artifact", "artifact_collection"
        with closing(sqlite3.connect(workspace.root / "prefect" / "prefect.db")) as database:
            return [database.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables]

    now = datetime.now(UTC)
    prune_runs(workspace, now)  # there is no database yet
    store(workspace, detections({}))
    done = run_command("backfill", "--only", "terrain", "--json", "--workspace", workspace.root)
    assert '"no_tile": 1' in done.stdout
    recorded = counts()
    assert all(recorded)
    prune_runs(workspace, now + timedelta(days=29))
    assert counts() == recorded
    prune_runs(workspace, now + timedelta(days=31))
    assert not any(counts())
