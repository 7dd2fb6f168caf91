import base64
import io
import json

import pandas as pd
import pytest
from PIL import Image

from firesift.demo.firms import FirmsStandIn
from firesift.flows.photos.score import ScoredFile
from firesift.flows.photos.watch import Watcher
from tests.photo_builders import scene, tags, write_video
from tests.support import (
    BIN,
    Receiver,
    assert_valid_geopackage,
    background,
    moment,
    read_layer,
    run_night,
    wait_for,
)


@pytest.fixture
def hook(configure):
    with Receiver() as receiver:
        configure(alert_urls=receiver.url.replace("http", "json"))
        yield receiver


def test_a_photo_dropped_in_a_watched_folder_alerts_and_reaches_the_layer(inbox, hook, tmp_path):
    layer, upload = tmp_path / "photos.geojson", io.BytesIO()
    scene(True, size=(640, 480)).save(upload, "jpeg", exif=tags(23.2, 38.1, "2026:08:01 15:00:00"))
    words = "photos", "score", inbox, "--watch", "--out", layer
    workspace = "--workspace", tmp_path / "workspace"
    with background(BIN / "firesift", *words, *workspace, log=tmp_path / "log"):
        wait_for(lambda: "Watching" in (tmp_path / "log").read_text())
        (inbox / "DJI_0001.JPG").write_bytes(upload.getvalue())
        wait_for(layer.exists)
    (point,) = read_layer(layer).to_dict("records")
    assert (point["class"], point["longitude"], point["latitude"]) == ("fire", 23.2, 38.1)
    (alert,) = (json.loads(request.body) for request in hook.requests)
    assert "38.10000, 23.20000" in alert["title"]
    assert "2026-08-01 12:00 UTC" in alert["message"]
    thumbnail = base64.b64decode(alert["attachments"][0]["base64"])
    assert Image.open(io.BytesIO(thumbnail)).size == (320, 240)


def test_a_file_is_scored_once_it_stops_growing(tmp_path):
    watcher, path = Watcher([tmp_path], lambda _: ScoredFile([{}])), tmp_path / "a.jpg"
    for second in range(0, 12, 3):
        path.write_bytes(b"x" * second)
        assert not watcher.look(second)
    assert [bool(watcher.look(second)) for second in (10, 12, 20)] == [False, True, False]


def test_one_alert_for_each_place(inbox, hook, firesift, tmp_path):
    def add(seed, *place, taken="2026:08:01 15:00:00"):
        scene(True, seed).save(inbox / f"{seed}.jpg", exif=tags(*place, taken=taken))
        firesift("photos", "score", inbox, "--out", tmp_path / "out.geojson")
        return len(hook.requests)

    assert [add(1, 23.2, 38.1), add(2, 23.201, 38.1), add(3, 23.3, 38.1)] == [1, 1, 2]
    assert [add(4, 23.2, 38.1, taken="2026:08:03 15:00:00"), add(5), add(6)] == [3, 4, 4]
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [feature["geometry"] is None for feature in features] == [False] * 4 + [True] * 2


@pytest.mark.parametrize(("frames", "alerts"), [("0101101", 0), ("0111110", 1)])
def test_video_needs_fire_in_several_frames_in_a_row(
    inbox, hook, firesift, tmp_path, frames, alerts
):
    write_video(inbox / "a.mp4", frames)
    firesift("photos", "score", inbox, "--out", tmp_path / "out.gpkg")
    assert_valid_geopackage(tmp_path / "out.gpkg")
    assert len(hook.requests) == alerts


def test_a_video_that_is_scored_again_keeps_its_frames_and_places(
    inbox, firesift, workspace, tmp_path
):
    (log := tmp_path / "log.csv").write_text("seconds,lon,lat\n0,23.2,38.1\n")
    for frames, options in (("1111", ("--flight-log", log)), ("111111", ())):
        write_video(inbox / "a.mkv", frames)
        assert firesift("photos", "score", inbox, "--out", inbox / "a.csv", *options).status == 0
    stored = pd.read_parquet(workspace.root / "photos")
    assert (len(stored), stored["longitude"].count()) == (6, 4)


def test_a_photo_confirms_the_event_that_it_is_near(inbox, aegean, configure, firesift, tmp_path):
    def events():
        features = json.loads((layers / "events.geojson").read_text())["features"]
        return pd.DataFrame(feature["properties"] for feature in features).set_index("id")

    with FirmsStandIn(aegean, moment("2026-08-01T04:00")) as firms:
        workspace = configure(firms.settings(with_key=True), context="none")
        run_night(workspace, "22,37,25,39", firms.now)
        (layers,) = workspace.root.glob("layers/*")
        before = events()
        fire = before["area_km2"].idxmax()
        place = tuple(
            aegean.loc[aegean["acquired_at"].between("2026-07-31", firms.now)]
            .query("23 < longitude < 23.4 and 38.03 < latitude < 38.3")
            .nlargest(1, "frp")[["longitude", "latitude"]]
            .iloc[0]
        )
        scene(False).save(inbox / "green.jpg", exif=tags(*place, "2026:08:01 09:00:00"))
        scene(True).save(inbox / "old.jpg", exif=tags(*place, "2026:07:27 09:00:00"))
        scene(True).save(inbox / "far.jpg", exif=tags(22.1, 38.9, "2026:08:01 09:00:00"))
        firesift("photos", "score", inbox, "--out", tmp_path / "out.csv")
        pd.testing.assert_frame_equal(events(), before)

        scene(True).save(inbox / "near.jpg", exif=tags(*place, "2026:08:01 09:00:00"))
        firesift("photos", "score", inbox, "--out", tmp_path / "out.csv")
        assert list(events().query("confirmed").index) == [fire]
        assert len(read_layer(layers / "photos.geojson")) == 4
        firms.now = moment("2026-08-02T04:00")
        run_night(workspace, "22,37,25,39", firms.now)
        assert events()["confirmed"].sum() == 1
