"""Every fire is told to those whom it concerns, whatever else has failed."""

import errno
import json
import threading

import pytest

from firesift.core.errors import WorkspaceError
from firesift.flows.night import fetching
from firesift.storage import files
from tests.support import CORINTH, daily, detections, inside, moment, patch_of

FIERCE = {"frp": 900}
ALIVERI = 24.04, 38.36, 24.08, 38.39


@pytest.mark.parametrize("key", [True, False])
def test_a_fire_whose_rows_come_64_hours_late(desk, configure, key):
    if not key:
        configure(firms_key="")
    for day in (15, 16, 17):
        assert not desk.night(f"08-{day}T04:00")
    desk.hold(*patch_of(4, acq_time=1200, **FIERCE))
    (told,) = desk.night("08-17T04:01" if key else "08-18T04:00")["all"]
    assert ("Warning" in told.title + told.message, "3,600 MW" in told.text) == (True, True)


def test_a_fire_that_grows_into_being_critical(desk, configure):
    configure(recipients=json.dumps([{"urls": desk.address("chief"), "severity": "critical"}]))
    desk.hold(*patch_of(324), *patch_of(54, 22.1, 39.5594, acq_time=140))
    assert set(desk.night("08-14T01:00")) == {"all"}
    before = desk.fires()["area_km2"].item()
    got = desk.night("08-14T02:00")
    assert before < 50 < desk.fires()["area_km2"].item() < 1.25 * before
    assert [[each.type for each in got[name]] for name in ("all", "chief")] == [["failure"]] * 2


@pytest.mark.parametrize(("plant", "time"), [(CORINTH, "0039"), (ALIVERI, "1139")])
def test_one_fierce_pixel_at_a_plant(desk, configure, aegean, plant, time):
    place = aegean.loc[inside(aegean, *plant), ["longitude", "latitude"]].median().round(5)
    pixel = {"acq_date": "2026-07-20", "acq_time": time, "bright_ti4": 367, **FIERCE, **place}
    desk.hold(aegean[inside(aegean, *plant)], pixel | {"daynight": "N" if time < "0600" else "D"})
    configure(history_days=365)
    west, south, east, north = plant
    region = f"{west - 0.05:.2f},{south - 0.05:.2f},{east + 0.05:.2f},{north + 0.05:.2f}"
    assert not desk.night("2026-07-19T16:00", region)
    (told,) = desk.night("2026-07-20T16:00", region)["all"]
    assert (told.type, "MW" in told.text) == ("warning", True)


def test_unusual_heat_at_a_site_is_told_once(desk, configure, tmp_path):
    (tmp_path / "sites.csv").write_text("name,lat,lon\nKiln,39.5,22.1")
    configure(known_sites=tmp_path / "sites.csv", history_days=200)
    desk.hold(*daily("2025-08-13", 150), {"frp": 90})
    assert not desk.night("08-13T04:00")
    (told,) = desk.night("08-14T04:00")["all"]
    assert told.title == "Info: unusual heat 4 km N of Palamás, Thessaly, 90 MW"
    assert not desk.night("08-14T12:00")


def test_with_nine_regions_the_worst_fires_have_messages_of_their_own(desk):
    desk.hold(*({"longitude": 20.5 + n, "latitude": 41.5, "frp": 400 + n} for n in range(9)))
    told = desk.night("08-14T04:00", *(f"{20 + n},41,{21 + n},42" for n in range(9)))["all"]
    assert ["Warning: new fire" in each.title for each in told] == [*[True] * 5, False]
    for fire in desk.fires()["id"]:
        assert sum(f"{fire})" in each.text or f"Fire {fire}" in each.text for each in told) == 1
    assert desk.heartbeats() == 1


def test_the_command_watches_every_region_and_fails_if_one_does(desk, firesift):
    desk.hold(FIERCE, {"longitude": 26.1, "latitude": 41.5, **FIERCE})
    desk.firms.now = moment("2025-08-14T04:00")
    regions = [f"--region={each}" for each in ("19,34,24,42", "1,2,3", "24,34,29,42")]
    result = firesift("nightly", *regions, "--as-of", "2025-08-14T04:00")
    assert (result.status, desk.heartbeats()) == (1, 0)
    assert [each.type for each in desk.received()["all"]] == ["warning"] * 3
    assert desk.received()["all"][-1].title == "firesift: the nightly run of 1,2,3 failed"


def test_a_silent_endpoint_holds_up_no_other_satellites_alert(desk, monkeypatch):
    def silent_until_alerted(request, good):
        if "NOAA20" in request.path or "J1" in request.path:
            waits.append(is_alerted.wait(30))
        return good

    is_alerted, waits = threading.Event(), []
    monkeypatch.setattr(fetching, "QUICK_SECONDS", 0.5)
    desk.hold(FIERCE | {"satellite": "N21"}, FIERCE | {"latitude": 40.5})
    desk.firms.tamper = silent_until_alerted
    desk.tamper = lambda _, good: (is_alerted.set(), good)[1]
    assert len(desk.night("08-14T04:00")["all"]) == 2
    assert (all(waits), desk.result.warnings) == (True, [])


@pytest.fixture
def full_disk(monkeypatch):
    def refuse(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill(is_full=True):
        monkeypatch.setattr(files, "_local_draft", refuse if is_full else working)

    working = files._local_draft
    return fill


@pytest.mark.parametrize("key", [True, False])
def test_on_a_full_disk_people_get_the_fire_and_then_the_failure(desk, configure, full_disk, key):
    if not key:
        configure(firms_key="")
    desk.hold(FIERCE, FIERCE | {"acq_date": "2025-08-16", "latitude": 40.5})
    desk.night("08-14T04:00")
    full_disk()
    new, blind, failure = desk.night("08-16T04:00")["all"]
    assert ("new fire" in new.title, blind.title[:11]) == (True, "Not watched")
    assert "No space left" in failure.text
    assert (type(desk.result), desk.heartbeats()) == (WorkspaceError, 0)
    full_disk(False)
    again, end = desk.night("08-16T05:00")["all"]
    assert (again.text, end.title[:14]) == (new.text, "No longer seen")


def test_a_fire_that_burns_for_weeks_with_no_news_is_not_new_again(desk):
    # It creeps on, or it would be taken for a plant.
    small = [
        row | {"latitude": 40.5 + n * 0.004}
        for n, row in enumerate(daily("2025-08-29", 29, frp=30))
    ]
    desk.hold(
        *small,
        detections({"acq_date": "2025-08-21", "latitude": 41}),
    )
    told = [title for day in (1, 8, 15, 22, 29) for title in desk.titles_of(f"08-{day:02}T04:00")]
    assert sum("new fire" in title for title in told) == 2
