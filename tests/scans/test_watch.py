"""From a scan to a message, and on to the polar satellites under one id."""

import json
import re
from datetime import timedelta

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from firesift.connectors.firms.files import read_download
from firesift.core.errors import BusyError
from firesift.demo.server import Response
from firesift.flows.night import driver
from firesift.flows.scans import pull
from firesift.flows.status import workspace_status
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace
from tests.scans.conftest import scans
from tests.support import inside, moment, patch_of

WILDERNESS = {"longitude": 24.3, "latitude": 41.45}
CALIFORNIA = "-124.5,32.5,-114,42"


def id_in(message):
    return re.search(r"\d{8}-[0-9a-f]{8}", message.text)[0]


def titles(got):
    return [each.title for each in got["all"]]


def test_a_fire_is_told_when_it_is_raised_and_keeps_its_id(watch, configure):
    configure(geojson_urls=f"{watch.url}/gis")
    watch.eumetview.pixels = scans("08-14T10:00", [40, 60, 70])
    watch.hold(*patch_of(4, **WILDERNESS, acq_time=1105, frp=10))
    assert not watch.turn("08-14T10:05")
    got = watch.turn("08-14T10:15")
    (told,) = got["all"]
    assert told.title.startswith("Info: possible fire")
    assert "Unconfirmed, and its place may be 2 km out" in told.text
    (posted,) = (each["properties"] for each in got["gis"][0]["features"])
    assert (posted["id"], posted["provisional"], posted["area_km2"]) == (id_in(told), True, None)
    assert not watch.turn("08-14T10:25")
    assert not watch.result.has_read_polar

    (confirmed,) = watch.turn("08-14T11:15")["all"]
    assert (confirmed.title[:20], id_in(confirmed)) == ("Info: fire confirmed", id_in(told))
    assert watch.fires()["id"].tolist() == [id_in(told)]
    assert not watch.turn("08-14T12:15")


def test_only_a_fierce_one_beside_a_town_is_critical_and_none_gets_an_all_clear(watch):
    by_patra = {"longitude": 21.77, "latitude": 38.25}
    parts = scans("08-14T10:00", [200, 400], **by_patra), scans("08-14T10:00", [200, 400])
    watch.eumetview.pixels = pd.concat(parts)
    critical, warning = titles(watch.turn("08-14T10:15"))
    assert (critical[:32], warning[:22]) == (
        "Critical: possible fire at Pátra",
        "Warning: possible fire",
    )
    later = [each for day in (15, 16, 20, 28) for each in watch.turn(f"08-{day}T12:00")["all"]]
    assert [each.title[:13] for each in later] == ["Not confirmed"] * 2
    assert all("It may burn on" in each.text for each in later)


def test_scans_tell_of_a_flare_up_and_hold_back_an_all_clear(watch):
    watch.hold(*patch_of(12, **WILDERNESS, frp=30))
    (first,) = watch.turn("08-14T04:00")["all"]
    watch.eumetview.pixels = scans("08-15T09:00", [100, 300, 900, 950])
    watch.turn("08-15T09:15")
    (told,) = watch.turn("08-15T09:25")["all"]
    assert (told.title[:21], id_in(told)) == ("Warning: fire fiercer", id_in(first))
    assert "900 MW by Meteosat at 12:20 local time" in told.text
    assert not watch.turn("08-15T09:35")
    assert not watch.turn("08-17T04:00")
    assert titles(watch.turn("08-17T14:00"))[0].startswith("No longer seen")
    assert watch.fires()[["detections", "peak_frp"]].values.tolist() == [[12, 360]]


def test_a_provisional_fire_that_a_known_one_runs_into_is_not_left_open(watch):
    front = [WILDERNESS | {"longitude": 24.3 + n / 60, "acq_time": 1105} for n in range(8)]
    watch.hold(WILDERNESS | {"frp": 400}, *front)
    watch.eumetview.pixels = scans("08-14T09:00", [400, 400], longitude=24.42)
    (known,) = watch.turn("08-14T04:00")["all"]
    (possible,) = watch.turn("08-14T09:15")["all"]
    told = [each for day in (14, 15, 16) for each in watch.turn(f"08-{day}T12:00")["all"]]
    assert {id_in(possible), id_in(known)} <= set(re.findall(r"\d{8}-\w{8}", told[0].text))
    assert not any(each.title.startswith(("Not confirmed", "Withdrawn")) for each in told)


@pytest.mark.parametrize("is_dismissed", [True, False])
def test_a_speck_hides_no_fire_beside_it(watch, firesift, is_dismissed):
    watch.hold(WILDERNESS)
    (speck,) = watch.turn("08-14T04:00")["all"]
    if is_dismissed:
        assert firesift("correct", id_in(speck), "static_land", "--by", "duty").status == 0
    watch.eumetview.pixels = scans("08-14T09:40", [200, 280], longitude=24.348)
    assert titles(watch.turn("08-14T10:00"))[0].startswith("Info: possible fire")


@pytest.mark.parametrize("first", ["08-15T10:00", "08-15T16:50"], ids=["raised", "low sun"])
def test_no_fire_that_scans_show_gets_an_all_clear(watch, first):
    larger = patch_of(30, longitude=24.36, latitude=41.45, frp=30)
    watch.hold(WILDERNESS | {"frp": 400}, *larger)
    _, small = watch.turn("08-14T04:00")["all"]
    watch.eumetview.pixels = scans(first, [2000] * 3)
    (told,) = watch.turn(moment(f"2025-{first}") + timedelta(minutes=25))["all"]
    assert (id_in(told), told.title[-8:]) == (id_in(small), "2,000 MW")
    assert id_in(small) not in map(id_in, watch.turn("08-17T04:00")["all"])


def test_two_confirmed_fires_stay_two_when_their_scans_touch(watch):
    places = 24.3, 24.42
    bridge = [scans("08-14T12:20", [30], longitude=24.3 + n * 0.03) for n in range(5)]
    starts = [scans("08-14T10:00", [400, 400], longitude=each) for each in places]
    watch.eumetview.pixels = pd.concat([*starts, *bridge, scans("08-14T12:30", [3000], 24.42)])
    watch.hold(*(WILDERNESS | {"longitude": each, "acq_time": 1105, "frp": 400} for each in places))
    for at in ("10:15", "11:15"):
        assert len(watch.turn(f"08-14T{at}")["all"]) == 2
    (told,) = watch.turn("08-14T12:35")["all"]
    assert id_in(told) == watch.fires().nlargest(1, "longitude")["id"].item()
    assert "includes" not in told.text


def test_a_saturated_pixel_is_fierce_and_the_antimeridian_is_no_matter(watch, configure):
    configure(geostationary="firms")
    sides = (scans("08-14T12:00", [None], each, -16.8, "Him9") for each in (179.99, -179.99))
    watch.firms.scans = pd.concat(sides)
    (title,) = titles(watch.turn("08-14T12:05", "178,-18,-178,-16"))
    assert (title[:22], title[-8:]) == ("Warning: possible fire", "1,000 MW")


def test_two_satellites_power_is_not_added(watch, configure):
    configure(geostationary="firms")
    watch.firms.scans = pd.concat(
        scans("08-14T10:00", [100, 120], satellite=name) for name in ("Met12", "Met10", "Met9")
    )
    assert titles(watch.turn("08-14T10:15"))[0].endswith(", 120 MW")


def another_place(request, reply):
    sent = json.loads(reply.body)
    for feature in sent["features"]:
        feature["properties"]["Lon"] += 30
    return Response(json.dumps(sent).encode())


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda *_: Response(b"busy", 503), "HTTP 503"),
        (lambda *_: Response(b"<ows:ExceptionReport/>"), "ExceptionReport"),
        (lambda _, reply: Response(reply.body[:-40]), "HTTP 200"),
        (lambda *_: Response(b'{"features": [], "numberMatched": 0}'), "has stalled"),
        (lambda _, reply: Response(reply.body, delay_seconds=3), "no answer in time"),
        (another_place, "another place"),
    ],
)
def test_a_failing_source_changes_no_polar_alert(watch, configure, monkeypatch, tamper, cause):
    monkeypatch.setattr(pull, "_SECONDS", 1)
    configure(geostationary="eumetview")
    watch.eumetview.pixels = scans("08-14T03:00", [40, 60], longitude=23)
    watch.hold(WILDERNESS | {"frp": 400})
    told_before = []

    def failing(request, reply):
        told_before.append(len(watch.requests))
        return tamper(request, reply)

    watch.eumetview.tamper = failing
    assert [title[:17] for title in titles(watch.turn("08-14T04:00"))] == ["Warning: new fire"]
    assert told_before[0] == 1
    (warning,) = workspace_status(Workspace(watch.root), watch.now).warnings
    assert cause in warning
    watch.eumetview.tamper = lambda _, reply: reply
    assert titles(watch.turn("08-14T04:10"))[0].startswith("Info: possible fire")
    assert workspace_status(Workspace(watch.root), watch.now).warnings == []


@pytest.mark.parametrize("reply", [Response(b"busy", 502), Response(b"", delay_seconds=9)])
def test_firms_stands_in_for_a_source_that_is_down(watch, monkeypatch, reply):
    monkeypatch.setattr(pull, "_FIRST_SOURCES_SHARE", 0.03)
    watch.eumetview.tamper = lambda *_: reply
    watch.firms.scans = scans("08-14T10:00", [40, 60])
    assert titles(watch.turn("08-14T10:15"))[0].startswith("Info: possible fire")
    assert "FIRMS stands in" in watch.result.warnings[0]


def test_a_recipient_who_was_down_hears_at_the_next_turn(watch):
    watch.eumetview.pixels = scans("08-14T10:00", [40, 60])
    watch.turn("08-14T10:05")
    watch.tamper = lambda *_: Response(b"down", 503)
    watch.turn("08-14T10:15")
    watch.tamper = lambda _, reply: reply
    assert titles(watch.turn("08-14T10:25"))[0].startswith("Info: possible fire")


@pytest.mark.usefixtures("publishing")
def test_provisional_fires_are_in_the_events_alone(watch, configure, firesift, tmp_path):
    def layers():
        (folder,) = watch.root.glob("layers/*")
        return {path.name: gpd.read_file(path) for path in folder.glob("*.geojson")}, folder

    watch.hold(*patch_of(12, frp=30))
    watch.eumetview.pixels = scans("08-14T10:00", [40, 60])
    watch.turn("08-14T10:05")
    before, _ = layers()
    (told,) = watch.turn("08-14T10:15")["all"]
    after, folder = layers()
    events = after.pop("events.geojson").set_index("id")
    assert events["provisional"].to_dict() == {watch.fires()["id"].item(): False, id_in(told): True}
    assert pd.isna(events.loc[id_in(told), "area_km2"])
    assert events.loc[id_in(told), "raised_at"] == moment("2025-08-14T10:10")
    assert all(table.equals(before[name]) for name, table in after.items())
    assert "1 fire burning" in (report := (folder / "report.html").read_text())
    assert "1 possible fire" in report
    assert "no detections to correct" in firesift("correct", id_in(told), "static_land").err
    watch.turn("08-30T10:15")
    assert [path.name for path in watch.root.glob("scans/*")] == ["spots.parquet"]


def replayed(watch, region, first, hours):
    times = pd.date_range(first, periods=6 * hours, freq="10min", tz="UTC")
    return [(at, each) for at in times for each in watch.turn(at.to_pydatetime(), region)["all"]]


def assert_each_fire_is_new_once(watch, told):
    new = [
        re.search(r"\d{8}-\w{8}", line if line.startswith("- ") else each.text)[0]
        for _, each in told
        for line in each.text.splitlines()
        if re.match(r"(- )?\w+: (new|possible) fire ", line)
    ]
    assert len(new) == len(set(new))
    spots = pd.read_parquet(watch.root / "scans/spots.parquet").dropna(subset="raised_at")
    first_told = {
        name: at for at, each in told[::-1] for name in re.findall(r"\d{8}-\w{8}", each.text)
    }
    spots = spots[spots["id"].isin(first_told) & (spots["raised_at"] > told[0][0])]
    delays = spots["id"].map(first_told) - spots["raised_at"]
    assert len(delays) >= 2
    assert delays.median() < timedelta(minutes=10)
    return set(spots["id"])


@pytest.mark.parametrize("source", ["noaa", "firms"])
def test_a_real_day_in_california(watch, configure, goes, data, source):
    configure(geostationary=source)
    scanned = goes[inside(goes, -124.5, 32.5, -114, 42)]
    watch.noaa.pixels = watch.firms.scans = scanned.assign(satellite="G18")
    viirs = pd.read_parquet(next(data.glob("geostationary/usa/viirs*")))
    viirs.assign(scan=0.4, track=0.4, bright_ti5=290).to_csv(
        watch.root.parent / "v.csv", index=False
    )
    rows = read_download(watch.root.parent / "v.csv").detections
    watch.hold(rows[inside(rows, -124.5, 32.5, -114, 42)], until="2026-07-11", days=45)
    told = replayed(watch, CALIFORNIA, "2026-06-13T17:00", hours=6)
    assert assert_each_fire_is_new_once(watch, told) & set(watch.fires()["id"])


def test_portugals_meteosat_pixels_take_the_same_path(watch, data):
    rows = pd.read_csv(data / "geostationary/portugal/mtg_frp_2026-07.csv.gz")
    watch.eumetview.pixels = rows.assign(acquired_at=pd.to_datetime(rows["slot"]))
    watch.hold(until="2026-07-31", days=40)
    day = watch.eumetview.pixels["acquired_at"].dt.floor("6h").mode()[0]
    told = replayed(watch, "-9.6,36.9,-6.1,42.2", day.tz_localize(None), hours=4)
    assert any("possible fire" in each.text for _, each in told)
    assert len({each.title for _, each in told}) == len(told) <= 20
    spots = pd.read_parquet(watch.root / "scans/spots.parquet")
    assert shapely.box(-9.6, 36.9, -6.1, 42.2).contains(
        shapely.MultiPoint(spots[["longitude", "latitude"]].values)
    )


def test_a_region_that_stays_busy_fails_the_turn_and_is_told_at_the_next(watch, monkeypatch):
    monkeypatch.setattr(driver, "LOCK_WAIT_SECONDS", 0.1)
    watch.eumetview.pixels = scans("08-14T10:00", [40, 60, 70])
    watch.turn("08-14T10:05")
    workspace = Workspace(watch.root)
    (state,) = RegionState.all(workspace)
    with workspace.lock(f"night-{state.region().name}"), pytest.raises(BusyError):
        watch.turn("08-14T10:15")
    assert any("possible fire" in title for title in titles(watch.turn("08-14T10:25")))
