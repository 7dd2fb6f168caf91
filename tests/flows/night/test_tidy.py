import os

from firesift.flows.night.tidy import prune
from firesift.storage.files import write_bytes
from tests.support import moment, snapshot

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
