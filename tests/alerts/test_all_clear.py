"""No fire is called over without the evidence, and a wrong word is put right."""

import json
import sqlite3
from contextlib import closing

import geopandas as gpd
import pytest

from firesift.core.errors import ServiceError
from firesift.demo.server import Response
from firesift.flows import correct
from firesift.flows.status import workspace_status
from firesift.storage.workspace import Workspace
from tests.support import daily, patch_of

FIERCE = {"frp": 900}
MODIS = {"satellite": "Aqua", "confidence": 80, "scan": 1, "track": 1}


def heads(titles):
    return [title.partition(":")[0] for title in titles]


@pytest.fixture(params=["key", "feeds"])
def route(request, desk, configure):
    if request.param == "feeds":
        configure(firms_key="")


def test_the_end_follows_two_quiet_days_and_reaches_all_who_were_warned(desk, route, configure):
    configure(recipients=json.dumps([{"urls": desk.address("chief"), "severity": "Warning"}]))
    desk.hold(FIERCE, {"latitude": 40.5, "frp": 30})
    got = desk.night("08-14T04:00")
    assert ([each.type for each in got["chief"]], len(got["all"])) == (["warning"], 2)
    assert not desk.night("08-15T23:00")
    (end,) = desk.night("08-16T04:00")["chief"]
    assert (heads([end.title]), end.type, "Cloud" in end.text) == (["No longer seen"], "info", True)
    assert not desk.night("08-17T04:00")


def test_one_who_missed_the_end_hears_only_that_it_burns(desk):
    desk.hold(FIERCE, *patch_of(4, acq_date="2025-08-17", frp=300))
    desk.night("08-14T04:00")
    desk.tamper = lambda *_: Response(b"", 503)
    desk.night("08-16T04:00")
    assert "HTTP 503" in desk.result.warnings[0]
    desk.tamper = lambda _, good: good
    assert heads(desk.titles_of("08-17T04:00")) == ["Warning"]
    assert not desk.night("08-17T05:00")


def test_an_end_that_may_have_arrived_is_taken_back(desk, configure):
    desk.hold(FIERCE, {"acq_date": "2025-08-17"})
    desk.night("08-14T04:00")
    configure(timeout_seconds=1)
    desk.tamper = lambda _, good: Response(b"ok", delay_seconds=1.5)
    assert heads(desk.titles_of("08-16T04:00")) == ["No longer seen"]
    desk.tamper = lambda _, good: good
    (title,) = desk.titles_of("08-17T04:00")
    assert "still burning" in title


def failing(request, good):
    return Response(b"down", 503) if "VIIRS" in request.path else good


def unreadable(request, good):
    if "VIIRS" not in request.path:
        return good
    lines = good.body.split(b"\n")
    is_spoilt = [line.startswith(b"39.5,") and b"08-14" not in line for line in lines]
    spoilt = [
        line.replace(b",900,", b",?,") if bad else line
        for line, bad in zip(lines, is_spoilt, strict=True)
    ]
    return Response(b"\n".join(spoilt))


@pytest.mark.parametrize("fault", [failing, unreadable])
def test_modis_cannot_clear_a_fire_while_viirs_is_out(desk, route, fault):
    desk.hold(*daily("2025-08-20", 7, **FIERCE))
    desk.night("08-14T04:00")
    desk.firms.tamper, told = fault, []
    for day in (16, 17):
        told += desk.night(f"08-{day}T04:00")["all"]
        assert (type(desk.result), desk.heartbeats()) == (ServiceError, 0)
    assert heads(each.title for each in told) == ["Not watched", *["firesift"] * 2]
    assert "Not watched since 03:39 local time on 14 Aug" in told[0].text
    assert desk.fires()["status"].item() == "not_watched"
    (problem,) = workspace_status(Workspace(desk.root), desk.now).problems
    assert "No VIIRS data has been read since 2025-08-1" in problem

    desk.firms.tamper = lambda _, good: good
    (title,) = desk.titles_of("08-18T04:00")
    assert ("still burning" in title, desk.heartbeats()) == (True, 1)


def test_days_on_which_a_satellite_was_out_are_no_evidence_once_it_is_back(desk):
    def without_viirs(request, good):
        lines = good.body.decode().splitlines(keepends=True)
        if "availability" not in request.path:
            return good
        ends = [f"{line[:-11]}2025-08-14\n" if "VIIRS" in line else line for line in lines]
        return Response("".join(ends).encode())

    desk.hold(FIERCE)
    desk.night("08-14T04:00")
    desk.firms.tamper = without_viirs
    for day in (15, 16):
        desk.night(f"08-{day}T12:00")
    desk.firms.tamper = lambda _, good: good
    assert not desk.night("08-17T04:00")
    assert heads(desk.titles_of("08-19T04:00")) == ["No longer seen"]


def test_viirs_can_clear_a_fire_that_only_modis_saw(desk):
    desk.hold(FIERCE | MODIS)
    desk.night("08-14T04:00")
    desk.firms.tamper = lambda request, good: (
        Response(b"", 503) if "MODIS" in request.path else good
    )
    assert heads(desk.titles_of("08-16T04:00")) == ["No longer seen"]


@pytest.mark.parametrize(
    ("regions", "head"),
    [
        (["19,34,22.11,42"], "May have left your region"),
        (["19,34,22.11,42", "22.11,34,29,42"], "No longer seen"),
    ],
)
def test_a_fire_at_the_edge_is_cleared_only_if_the_other_side_is_watched(desk, regions, head):
    desk.hold(FIERCE)
    assert len(desk.night("08-14T04:00", *regions)["all"]) == 1
    assert heads(each.title for each in desk.night("08-16T04:00", *regions)["all"]) == [head]


def test_heat_that_is_taken_for_a_plant_is_no_all_clear(desk, publishing, configure, tmp_path):
    smouldering = daily("2025-08-18", 4)
    desk.hold(FIERCE, *smouldering)
    desk.night("08-14T04:00")
    ids = desk.firms.rows["id"][-len(smouldering) :]
    (tmp_path / "plant.csv").write_text("id,class\n" + "".join(f"{n},static_land\n" for n in ids))
    configure(corrections=tmp_path / "plant.csv")
    (told,) = desk.night("08-17T04:00")["all"]
    assert (heads([told.title]), "now taken for a plant" in told.text) == (["Still hot"], True)

    (folder,) = desk.root.glob("layers/*")
    assert gpd.read_file(folder / "events.geojson")["status"].item() == "still_hot"
    assert "1 earlier fire may still burn" in (folder / "report.html").read_text()
    for day, status in ((17, "still_hot"), (20, "no_longer_seen")):
        desk.night(f"08-{day}T04:00")
        with closing(sqlite3.connect(desk.root / "gis/season.gpkg")) as season:
            assert season.execute("SELECT status FROM fires").fetchall() == [(status,)]


def test_a_fire_that_moves_on_through_a_long_outage_is_not_cleared(desk, route):
    days = daily("2025-08-27", 14, **FIERCE)
    desk.hold(*(row | {"latitude": 39.5 + n * 0.012} for n, row in enumerate(days)))
    desk.night("08-14T04:00")
    titles = desk.titles_of("08-26T04:00") + desk.titles_of("08-27T04:00")
    assert "No longer seen" not in " ".join(titles)
    assert "Warning" in heads(titles)


def test_after_a_years_shutdown_last_years_fire_is_only_not_watched(desk):
    desk.hold(FIERCE, until="2026-08-20", days=400)
    desk.night("08-14T04:00")
    (told,) = desk.night("2026-08-14T04:00")["all"]
    assert ("Not watched: fire" in told.text, "14 Aug 2025" in told.text) == (True, True)
    assert not desk.night("2026-08-15T04:00")


def test_dismissing_a_speck_while_it_grows_withdraws_no_large_fire(desk, monkeypatch):
    desk.hold({}, *patch_of(400, acq_time=1100, frp=20))
    desk.night("08-14T04:00")
    speck, signature = desk.fires()["id"].item(), correct._signature

    def meanwhile(note, by):
        assert heads(desk.titles_of("08-14T14:00")) == ["Critical"]
        desk.requests.clear()
        return signature(note, by)

    monkeypatch.setattr(correct, "_signature", meanwhile)
    correct.decide(Workspace(desk.root), speck, "static_land", by="duty")
    assert (desk.received(), desk.night("08-14T15:00")) == ({}, {})
    assert desk.fires()["status"].item() == "burning"


def test_a_dismissal_in_a_replay_and_its_undo_are_told_at_once_and_repeat_nothing(desk, firesift):
    desk.hold(*patch_of(2, **FIERCE), {"latitude": 40.5}, {"latitude": 41, **FIERCE})
    desk.night("08-14T04:00")
    fire = desk.fires()["id"].iloc[0]
    for words, title in (
        (["static_land", "--note", "A kiln", "--yes"], "Withdrawn: fire"),
        (["--undo"], "fire reinstated"),
    ):
        desk.requests.clear()
        assert firesift("correct", fire, *words, "--by", "duty").status == 0
        (told,) = desk.received()["all"]
        assert (title in told.title, "A kiln" in told.text) == (True, "--note" in words)
        assert not desk.night("08-14T05:00")


def test_a_followed_fire_that_leaves_the_record_is_withdrawn_and_may_return(
    desk, configure, tmp_path
):
    desk.hold(FIERCE)
    configure(geojson_urls=f"{desk.url}/gis")
    desk.night("08-14T04:00")
    (tmp_path / "plant.csv").write_text(f"id,class\n{desk.firms.rows['id'].iloc[-1]},static_land")
    configure(corrections=tmp_path / "plant.csv")
    got = desk.night("08-14T05:00")
    assert heads([got["all"][0].title]) == ["Withdrawn"]
    assert got["gis"][0]["features"][0]["properties"]["news"] == "withdrawn"
    assert not desk.night("08-14T06:00")
    configure(corrections="")
    assert heads(desk.titles_of("08-14T07:00")) == ["Warning"]
