"""Workspaces of both releases keep all their rows, ids, classes, decisions and pending alerts."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest

from firesift.core.coverage import ALL_DAYS, END_OF_TIME
from firesift.core.errors import WorkspaceError
from firesift.demo import summer
from firesift.demo.firms import FirmsStandIn
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.fires.sites import site_record
from firesift.flows.opening import open_workspace
from firesift.storage import files
from firesift.storage.corrections import DecisionLog
from firesift.storage.detections import DetectionStore
from firesift.storage.disk_use import damaged_files
from firesift.storage.selection import Selection
from firesift.storage.workspace import FORMAT, Workspace
from tests.support import Receiver, read_layer, run_night, snapshot

FIXTURES = Path(__file__).parents[2] / "fixtures"
REGION = "21.5,39,23,40.8"


def unpacked(release, folder):
    shutil.unpack_archive(FIXTURES / f"workspace-{release}.zip", folder)
    return folder


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request):
    return request.param


@pytest.fixture
def old(release, tmp_path):
    return unpacked(release, tmp_path / "workspace")


def scored_rows(workspace):
    selection = Selection(workspace, None, ALL_DAYS, END_OF_TIME)
    return ScoredDetections(workspace).read(selection).set_index("id")


def contents(workspace):
    fires = FireRecord(workspace, is_draft=True).fires(summer.NIGHT).drop(columns="geometry")
    names = {str(path.relative_to(workspace.root)) for path in snapshot(workspace.root)}
    return {n for n in names if ".locks" not in n}, scored_rows(workspace).to_csv(), fires.to_csv()


def test_the_past_keeps_its_classes_and_ids(old):
    layers = pd.concat(map(read_layer, old.glob("layers/*/2025-*.geojson"))).set_index("id")
    events = pd.concat(map(gpd.read_file, sorted(old.glob("layers/*/events/*.geojson"))))
    sites = pd.concat(map(read_layer, old.glob("layers/*/sites.geojson")))
    detections = pd.read_parquet(old / "detections")

    workspace = open_workspace(old)
    assert (workspace.marker().format, damaged_files(workspace)) == (FORMAT, [])
    assert set(detections["id"]) <= set(DetectionStore(workspace).read()["id"])
    answers = ["class", "p_fire", "review", "reason"]
    pd.testing.assert_frame_equal(
        scored_rows(workspace).loc[layers.index, answers], layers[answers]
    )
    record = FireRecord(workspace)
    merged = events["merged"].dropna().str.split(",").explode()
    assert all(map(record.current_id, [*events["id"], *merged]))
    newest = events.drop_duplicates("id", keep="last").nlargest(1, "detections")
    assert (
        record.fires(summer.NIGHT, ids=newest["id"])["detections"].item()
        == newest["detections"].item()
    )
    assert set(sites["id"]) <= set(site_record(workspace)["id"])
    assert not [*old.glob("answers"), *old.glob("fires/tracked"), *old.glob("regions/*/scores*")]


def test_the_record_the_season_and_the_decisions_stay_as_they_were(tmp_path, firesift):
    old = unpacked("0.2.0", tmp_path / "workspace")
    before = FireRecord(Workspace(old), is_draft=True).fires(summer.NIGHT)
    with closing(sqlite3.connect(old / "gis/season.gpkg")) as season:
        classes = dict(season.execute("SELECT id, class FROM detections"))

    workspace = open_workspace(old)
    pd.testing.assert_frame_equal(FireRecord(workspace).fires(summer.NIGHT), before)
    rows = scored_rows(workspace)
    assert rows["class"][list(classes)].to_dict() == classes

    dismissal, *_, of_one = DecisionLog(workspace).read()
    corrected = [each.id for decision in (dismissal, of_one) for each in decision.detections]
    assert set(rows["class"][corrected]) == {"static_land"}
    assert rows["first_class"][corrected].isna().all(), "0.2.0 had put the person's answer there"
    assert rows["first_class"].count() > 100
    assert firesift("correct", dismissal.id, "--undo", "--by", "duty").status == 0
    assert (
        FireRecord(workspace).fires(summer.NIGHT, ids=[dismissal.id])["status"].item()
        != "dismissed"
    )


def fire_ids(text):
    return set(re.findall(r"\d{8}-[0-9a-f]{8}", text))


def test_a_night_tells_what_was_pending_and_repeats_nothing(old, configure):
    def stored(folder):
        messages = [json.loads(path.read_text()) for path in old.glob(f"alerts/{folder}/*.json")]
        return [each for each in messages if each.get("audience", "everything") == "everything"]

    sent = fire_ids(" ".join(each["title"] + each["body"] for each in stored("sent")))
    pending, (former,) = stored("pending"), stored("sent")[0]["delivered"]
    now = summer.NIGHT + timedelta(hours=1)
    with (
        FirmsStandIn(None, now, summer.NIGHT.date() - timedelta(days=5)) as firms,
        Receiver() as receiver,
    ):
        # The receiver takes the place of the address that the workspace was written with.
        address = receiver.url.replace("http", "json")
        for path in old.glob("alerts/**/*.json"):
            path.write_text(path.read_text().replace(former, files.fingerprint(address)))
        firms.rows = DetectionStore(open_workspace(old)).read()
        workspace = configure(firms.settings(with_key=True), alert_urls=address, context="none")
        for as_of in (now, now + timedelta(hours=1)):
            night = run_night(workspace, REGION, as_of)
            assert (night.new_detections, night.new_events, night.failures) == (0, 0, [])
        texts = [request.body.decode() for request in receiver.requests]

    owed = fire_ids(" ".join(each["title"] + each["body"] for each in pending))
    owed = set(map(FireRecord(workspace).current_id, owed))
    told = [name for text in texts for name in fire_ids(text)]
    # The others are of the last three days, and older releases never told of them.
    assert sorted(name for name in told if name in owed | sent) == sorted(owed)
    assert len(set(told)) == len(told) <= len(owed) + 3
    others = {each["title"] for each in pending if each["key"].startswith(("photo", "promotion"))}
    assert len(owed) >= 1 < len(others)
    assert sorted(title for title in receiver.titles() if title in others) == sorted(others)
    assert night.model.startswith("trees-")
    assert len(read_layer(night.layer)) > 0
    assert not damaged_files(workspace)


def test_a_kill_at_any_moment_loses_nothing(release, tmp_path, monkeypatch):
    draft, writes = files._local_draft, []

    def counting(path):
        if len(writes) == last_write:
            raise KeyboardInterrupt
        if path.is_relative_to(tmp_path):
            writes.append(path)
        return draft(path)

    monkeypatch.setattr(files, "_local_draft", counting)
    last_write = None
    whole = contents(open_workspace(unpacked(release, tmp_path / "whole")))
    count = max(n for n, path in enumerate(writes) if path.name == "workspace.json")
    for stop in (count // 2, count - 2, count):
        root = unpacked(release, tmp_path / str(stop))
        writes.clear()
        last_write = stop
        with pytest.raises(KeyboardInterrupt):
            open_workspace(root)
        last_write = None
        for found, expected in zip(contents(open_workspace(root)), whole, strict=True):
            assert found == expected, stop


def test_a_lost_marker_only_repeats_the_migration(old):
    before = contents(open_workspace(old))
    (old / "workspace.json").unlink()
    assert contents(open_workspace(old)) == before


def test_read_only_storage_is_read_through_a_temporary_copy(old, firesift, tmp_path):
    (old / ".locks").rmdir()
    (old / ".locks").touch()  # which stops root too
    before = snapshot(old)
    assert firesift("report", "--out", tmp_path / "fires.csv").status == 0
    assert len(pd.read_csv(tmp_path / "fires.csv")) > 0
    assert firesift("export", "--out", tmp_path / "rows.csv").status == 0
    with (
        pytest.raises(WorkspaceError, match="workspace can't be written"),
        open_workspace(old).lock(),
    ):
        pass
    assert snapshot(old) == before


def test_an_id_that_only_0_1_0_published_stays_valid(tmp_path):
    old = unpacked("0.1.0", tmp_path / "old")
    for path in old.glob("regions/*/events.parquet"):
        path.unlink()
    path = next(old.glob("layers/21*/events/2025-08-13.geojson"))
    shown = json.loads(path.read_text())["features"][0]["properties"]
    held = shown["id"][:9] + "00000000"
    for each in path.parent.glob("*.geojson"):
        each.write_text(each.read_text().replace(shown["id"], held))
    record = FireRecord(open_workspace(old))
    assert record.current_id(held) == held
    assert record.members([held])["acquired_at"].min() == pd.Timestamp(shown["first_seen"])


def test_both_ids_that_0_1_0_gave_a_fire_in_two_regions_stay_valid(tmp_path):
    old = unpacked("0.1.0", tmp_path / "old")
    one, other = sorted(old.glob("regions/*/events.parquet"))
    members = pd.read_parquet(one).query("not usual")
    twice = members[members["event"] == members["event"].max()]
    second_id = twice["event"].iloc[0][:9] + "ffffffff"
    twice.assign(event=second_id, born_as=second_id).to_parquet(other)
    record = FireRecord(open_workspace(old))
    assert record.current_id(second_id) == twice["event"].iloc[0]
    # Field burns are linked less widely than they were, so a few have fires of their own.
    assert (record.event_ids(members) == members["event"]).mean() > 0.9
    assert all(map(record.current_id, members["event"].unique()))
    assert all(map(record.current_id, members["born_as"].unique()))
