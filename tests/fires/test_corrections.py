import json

import pytest

from firesift.core import schema
from firesift.demo.firms import FirmsStandIn
from firesift.fires.decisions import dismissals
from firesift.fires.user_labels import UserFiles
from firesift.storage.detections import DetectionStore
from tests.support import Receiver, detections, moment, read_layer, run_night


def patch(day, side):
    return [
        {"acq_date": day, "longitude": 22.1 + x * 0.0044, "latitude": 39.5 + y * 0.0034, "frp": 40}
        for x in range(side)
        for y in range(side)
    ]


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def night(configure, hook):
    """A fire of 9 pixels on the 14th, which has 64 on the 15th. Gives the events by id."""
    rows = detections(*patch("2025-08-14", 3), *patch("2025-08-15", 8))
    with FirmsStandIn(rows, moment("2025-08-14T04:00")) as firms:

        def night(at, **settings):
            firms.now = moment(at)
            urls = hook.url.replace("http", "json")
            settings |= {"history_days": 1, "context": "none", "alert_urls": urls, "danger": False}
            workspace = configure(firms.settings(True), settings)
            done = run_night(workspace, "22,39,23,40", firms.now)
            events = next(workspace.root.glob("layers/*/events.geojson"))
            features = json.loads(events.read_text())["features"]
            night.layer = read_layer(done.layer)
            night.page = events.with_name("report.html").read_text()
            return {each["id"]: each["properties"]["status"] for each in features}

        night.firms = firms
        yield night


def told_of(hook, fire):
    return sum(fire in request.body.decode() for request in hook.requests)


def test_a_dismissed_fire_is_withdrawn_and_announced_again_if_it_spreads(night, hook, firesift):
    (fire,) = night("2025-08-14T04:00")
    assert fire in night.page
    told = told_of(hook, fire)
    words = "correct", fire.upper(), "static_land", "--note", "a kiln", "--by", "desk 2"
    refused = firesift(*words)
    assert (refused.status, "add --yes" in refused.err, told_of(hook, fire)) == (1, True, told)
    assert "firesift correct" not in hook.requests[-1].body.decode()
    done = firesift(*words, "--yes")
    assert done.status == 0, done.err
    assert told_of(hook, fire) == told + 1
    assert "a kiln" in hook.requests[-1].body.decode()
    assert "burning" not in night("2025-08-14T05:00").values()
    assert set(night.layer["class"]) == {"static_land"}
    assert fire not in night.page
    assert told_of(hook, fire) == told + 1
    events = night("2025-08-15T04:00")
    (again,) = [each for each, status in events.items() if status == "burning"]
    assert again in hook.requests[-1].body.decode()
    assert told_of(hook, again) > (told + 1 if again == fire else 0)


def test_an_undo_brings_the_fire_back_and_survives_damage(night, hook, firesift, workspace):
    (fire,) = night("2025-08-14T04:00")
    firesift("correct", fire, "volcano", "--yes")
    night("2025-08-14T05:00")
    told = told_of(hook, fire)
    assert firesift("correct", fire, "--undo").status == 0
    assert "fire reinstated" in hook.titles()[-1]
    max(workspace.root.glob("decisions/log/*")).write_text("{")
    assert night("2025-08-14T06:00") == {fire: "burning"}
    assert told_of(hook, fire) > told
    assert set(night.layer["class"]) == {"vegetation_fire"}
    listed = json.loads(firesift("correct", "--list", "--json").out)
    assert [(each["undone"], each["undoes"]) for each in listed] == [(True, []), (False, [1])]
    for words, cause in {
        (fire, "--undo"): "No decision",
        (fire, "smoke"): "no class",
        ("20250814-00000000", "volcano"): "has no fire",
        ("NOAA20-202508140039-1N-1E", "volcano"): "has no detection",
        ("the big one", "volcano"): "is no id",
    }.items():
        refused = firesift("correct", *words)
        assert (refused.status, cause in refused.err) == (1, True)

    one = night.layer["id"][0]
    assert firesift("correct", one.lower(), "offshore").status == 0
    rows = DetectionStore(workspace).read()
    labels = UserFiles(workspace).labels(rows)
    assert rows["id"][labels.corrected_class == schema.OFFSHORE].tolist() == [one]


def test_a_fire_in_the_file_covers_only_what_it_had_when_first_read(night, workspace, tmp_path):
    (fire,) = night("2025-08-14T04:00")
    path = tmp_path / "corrections.csv"
    path.write_text(f"id,class\n{fire.upper()},static_land\n")
    assert "burning" not in night("2025-08-14T05:00", corrections=path).values()
    night("2025-08-15T04:00")
    assert "burning" in night("2025-08-15T05:00").values()
    path.write_text("id,class\n")
    night("2025-08-15T06:00")
    assert dismissals(workspace) == {}


def test_a_dismissed_detection_can_be_made_a_fire(night, firesift, tmp_path):
    path = tmp_path / "corrections.csv"
    ids = detections(*patch("2025-08-14", 3))["id"]
    path.write_text("id,class\n" + "".join(f"{each},static_land\n" for each in ids))
    assert night("2025-08-14T04:00", corrections=path) == {}
    assert firesift("correct", ids[0], "vegetation_fire").status == 0
    assert list(night("2025-08-14T05:00").values()) == ["burning"]


def test_the_id_of_a_merged_fire_stands_for_the_whole(night, firesift):
    beside = {"acq_date": "2025-08-14", "longitude": 22.143, "frp": 40}
    night.firms.rows = detections(*patch("2025-08-14", 3), beside, *patch("2025-08-15", 8))
    parts = night("2025-08-14T04:00")
    (whole,) = night("2025-08-15T04:00")
    (absorbed,) = parts.keys() - {whole}
    decision = json.loads(firesift("correct", absorbed, "volcano", "--json", "--yes").out)
    assert (decision["id"], decision["detections"]) == (whole, 74)
