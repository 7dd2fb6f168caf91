"""From scored detections to what each recipient receives, without a night around it."""

import json
from collections import defaultdict
from datetime import timedelta
from email import message_from_bytes, policy

import pandas as pd
import pytest
import shapely
from aiosmtpd.controller import Controller

from firesift.alerts import delivery
from firesift.alerts.fires import announce
from firesift.alerts.health import alert_checks
from firesift.alerts.routing import Router
from firesift.connectors.services import notify
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.demo.server import Response
from firesift.fires.record import FireRecord
from firesift.storage.detections import DetectionStore
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace
from tests.support import (
    Receiver,
    boeotia_fire,
    daily,
    detections,
    free_port,
    inside,
    moment,
    track,
    watched,
)

GREECE = Region("greece", shapely.box(19, 34, 29, 42))
AREAS = {"West": (22, 38, 23.17, 39), "East": (23.17, 38, 24, 39), "North": (22, 39, 24, 41)}


def as_fires(rows):
    answers = {"p_fire": 1.0, "review": False, "usual": False, "reason": "", "land_cover": "forest"}
    scored = rows.assign(**answers, **{"class": "vegetation_fire"}, site_id=None)
    return scored.astype({"site_id": "str"}).sort_values("acquired_at", ignore_index=True)


def write_shapes(path, shapes, **properties):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name} | properties,
            "geometry": shapely.geometry.mapping(shape),
        }
        for name, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


class Desk(Receiver):
    def address(self, name):
        return f"{self.url.replace('http', 'json')}/{name}"

    def run(self, workspace, scored, at, region=GREECE, is_fetched=True):
        """What each address gets from one run."""
        now = moment(at)
        days = DayRange((now - timedelta(days=7)).date(), now.date())
        if is_fetched:
            DetectionStore(workspace).add(detections(), [watched(str(days.first), str(days.last))])
        start = pd.Timestamp(days.first, tz="UTC")
        week = scored[scored["acquired_at"].between(start, now) & region.holds(scored)]
        record = track(workspace, week, Selection(workspace, region, days, now))
        announce(workspace, region, record, week, now, None)
        self.requests.clear()
        self.warnings = delivery.deliver(workspace)
        received = defaultdict(list)
        for request in self.requests:
            received[request.path.strip("/")].append(json.loads(request.body))
        return received


@pytest.fixture
def desk(configure, tmp_path):
    boxes = {name: shapely.box(*box) for name, box in AREAS.items()}
    with Desk() as receiver:
        areas = write_shapes(tmp_path / "areas.geojson", boxes)
        configure(alert_urls=receiver.address("all"), areas=areas)
        yield receiver


def recipients(desk, *entries):
    listed = [{"urls": desk.address(name), "areas": areas} for name, areas in entries]
    return json.dumps(listed)


def titles(messages):
    return [each["title"] for each in messages]


def test_two_prefectures_and_a_line_follow_the_boeotia_fire(desk, configure, aegean, tmp_path):
    line = {"L-150": shapely.LineString([(23.2, 38.0), (23.2, 38.4)])}
    entries = [(name.lower(), name.upper()) for name in AREAS]
    entries += [("both", "West"), ("both", "East"), ("all", "West")]
    workspace = configure(
        assets=write_shapes(tmp_path / "assets.geojson", line, kind="line"),
        recipients=recipients(desk, *entries),
        geojson_urls=f"{desk.url}/gis",
    )
    scored = as_fires(aegean[boeotia_fire(aegean)])
    got = desk.run(workspace, scored, "2026-08-03T04:00")
    fire = FireRecord(workspace).fires(moment("2026-08-03T04:00")).nlargest(1, "area_km2").iloc[0]
    assert "north" not in got
    (message,) = [each for each in got["all"] if fire["id"] in each["title"] + each["message"]]
    for name in ("west", "east", "both"):
        assert got[name].count(message) == 1
    assert f"large fire {fire['id']} is near your line L-150" in message["title"]
    assert message["type"] == "failure"
    for words in (f"{fire['area_km2']:.0f} km²", "local time", f"correct {fire['id']}", "mlat="):
        assert words in message["message"]
    (post,) = got["gis"]
    (feature,) = [each for each in post["features"] if each["id"] == fire["id"]]
    assert shapely.geometry.shape(feature["geometry"]).equals(fire["geometry"])
    assert feature["properties"]["news"] == "near_asset,large,new"
    assert not desk.run(workspace, scored, "2026-08-03T05:00")
    port = desk.url.rpartition(":")[2]
    stored = [path.read_bytes() for path in workspace.root.rglob("*.json")]
    assert not any(f":{port}/".encode() in content for content in stored)
    assert f":{port}/" not in repr(workspace.settings)
    assert workspace.settings.for_workers().recipients == ()


def test_a_wildfire_amid_field_burning_is_told_on_its_first_night(desk, configure, aegean):
    fields = aegean[inside(aegean, 22.4, 40.5, 22.9, 40.9)]
    fire = aegean[boeotia_fire(aegean)].copy()
    fire["longitude"] += 22.66 - fire["longitude"].median()
    fire["latitude"] += 40.66 - fire["latitude"].median()
    fire["acquired_at"] -= moment("2026-07-31") - moment("2026-03-17")
    fire["id"] += "-moved"
    scored, workspace = as_fires(pd.concat([fields, fire])).assign(land_cover="crops"), configure()
    for day in ("10", "14", "17"):
        desk.run(workspace, scored, f"2026-03-{day}T04:00")
    got = desk.run(workspace, scored, "2026-03-18T04:00")
    assert any("large fire" in title for title in titles(got["all"]))


def test_the_end_needs_later_fetches_and_reaches_all_who_were_warned(desk, configure):
    listed = [{"urls": desk.address("chief"), "severity": "Warning"}]
    workspace = configure(recipients=json.dumps(listed))
    scored = as_fires(detections({"frp": 900}, {"latitude": 40.5, "frp": 30}))
    got = desk.run(workspace, scored, "2025-08-14T04:00")
    assert ([each["type"] for each in got["chief"]], len(got["all"])) == (["warning"], 2)
    assert not desk.run(workspace, scored, "2025-08-17T04:00", is_fetched=False)
    (end,) = desk.run(workspace, scored, "2025-08-17T05:00")["chief"]
    assert ("no longer seen" in end["title"], "cloud" in end["message"]) == (True, True)
    assert not desk.run(workspace, scored, "2025-08-18T04:00")


def test_a_busy_run_over_two_regions_is_summed_up_and_names_each_large_fire(desk, configure):
    places = [{"longitude": 20 + n / 10, "frp": 400 + n} for n in range(80)]
    scored = as_fires(detections(*places, {"latitude": 40.5}))
    halves = [Region(f"r{x}", shapely.box(x, 34, x + 5, 42)) for x in (19.05, 24.05)]
    workspace, messages = configure(), []
    for region in halves:
        messages += desk.run(workspace, scored, "2025-08-14T04:00", region)["all"]
    assert len(messages) <= 10
    for fire in FireRecord(workspace).fires(moment("2025-08-14T04:00"))["id"]:
        assert sum(fire in each["message"] for each in messages) == 1
    assert not desk.run(workspace, scored, "2025-08-14T05:00")


def test_specks_come_last_and_wait_for_the_next_digest(desk, configure):
    rows = [{}, {"latitude": 40, "frp": 30}, {"latitude": 41, "acq_time": "0430"}]
    scored, workspace = as_fires(detections(*rows)), configure()
    (digest,) = desk.run(workspace, scored, "2025-08-14T04:00")["all"]
    assert digest["title"] == "greece: 2 new fires"
    assert digest["message"].index("30 MW") < digest["message"].index("Specks")
    assert not desk.run(workspace, scored, "2025-08-14T05:00")
    assert titles(desk.run(workspace, scored, "2025-08-14T10:00")["all"]) == ["greece: 1 new fire"]


def test_unusual_heat_at_a_site_gets_one_line(desk, configure):
    rows = as_fires(detections(*daily("2025-08-13", 6), {"frp": 90}))
    scored = rows.assign(**{"class": "static_land"}, site_id="site-1", usual=True)
    workspace = configure()
    assert not desk.run(workspace, scored, "2025-08-13T04:00")
    (digest,) = desk.run(workspace, scored, "2025-08-14T04:00")["all"]
    assert (digest["title"], "90 MW" in digest["message"]) == (
        "greece: unusual heat at 1 site",
        True,
    )
    assert not desk.run(workspace, scored, "2025-08-14T12:00")


def test_a_removed_recipients_message_goes_only_to_its_replacement(desk, configure):
    desk.tamper = lambda request, good: Response(b"", 500) if request.path == "/old" else good
    scored = as_fires(detections({"frp": 900}))
    workspace = configure(recipients=recipients(desk, ("old", "North"), ("west", "West")))
    assert set(desk.run(workspace, scored, "2025-08-14T04:00")) == {"all", "old"}
    assert "Address 1 of recipient 1" in desk.warnings[0]
    workspace = configure(recipients=recipients(desk, ("west", "West")))
    assert not desk.run(workspace, scored, "2025-08-14T05:00")
    workspace = configure(recipients=recipients(desk, ("west", "West"), ("new", "North")))
    assert set(desk.run(workspace, scored, "2025-08-14T06:00")) == {"new"}


def test_an_unknown_area_loses_no_message_and_fails_the_doctor(desk, configure):
    workspace = configure(recipients=recipients(desk, ("typo", "Nroth")))
    assert desk.run(workspace, as_fires(detections({})), "2025-08-14T04:00")["typo"]
    assert "'Nroth'" in " ".join(workspace.notices.values())
    checks = {check.name: check for check in alert_checks(workspace)}
    with pytest.raises(InputError, match="no area called 'Nroth'"):
        checks["recipients"].probe()


def test_a_photo_goes_by_its_area_and_a_failure_only_to_alert_urls(desk, configure):
    workspace = configure(recipients=recipients(desk, ("north", "North"), ("west", "West")))
    router = Router(workspace)
    photo = router.copies(delivery.message("photo 1", "photo", "b"), router.areas_at(23, 40))
    delivery.send_now(workspace, [*photo, delivery.message("failed run", "failure", "b")])
    assert sorted(request.path for request in desk.requests) == ["/all", "/all", "/north"]


def test_recipients_in_the_file_and_a_mistake_in_them(workspace):
    workspace.root.mkdir()
    file = workspace.root / "firesift.toml"
    file.write_text('[[recipients]]\nurls = ["json://a/hush", "json://b"]\nareas = "West"\n')
    assert Workspace(workspace.root).settings.recipients[0].areas == ("West",)
    file.write_text('[[recipients]]\nurls = "json://a/hush"\nseverity = "high"\n')
    with pytest.raises(InputError, match=r"entry 1, severity: .*'critical'") as caught:
        Workspace(workspace.root)
    assert "hush" not in str(caught.value)


def test_users_names_stay_text_in_mail_and_chat(desk, configure, tmp_path):
    name = "<b>L</b> @channel [a](b)\r\nBcc: x"
    inbox, port = [], free_port()

    class Keep:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            inbox.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    mail = f"mailto://127.0.0.1:{port}?from=firesift@example.org&to=duty@example.org&format=html"
    chat = f"{desk.url.replace('http', 'mmost')}/token"
    assets = write_shapes(tmp_path / "assets.geojson", {name: shapely.Point(22.11, 39.5)})
    workspace = configure(alert_urls=f"{mail} {chat}", assets=assets)
    (server := Controller(Keep(), "127.0.0.1", port)).start()
    try:
        got = desk.run(workspace, as_fires(detections({})), "2025-08-14T04:00")
    finally:
        server.stop()
    (letter,), (post,) = inbox, got["hooks/token"]
    assert ("Bcc" in letter, "@channel" in letter["subject"]) == (False, True)
    assert "&lt;b&gt;L" in letter.get_body(("html",)).get_content()
    assert notify.inert("@channel") in post["text"]
    assert not set("<@[") & set(post["text"])


def test_a_followed_fire_that_leaves_the_record_is_withdrawn_and_may_return(desk, configure):
    workspace = configure(
        recipients=recipients(desk, ("north", "North")), geojson_urls=f"{desk.url}/gis"
    )
    scored = as_fires(detections({"frp": 900}))
    (first,) = desk.run(workspace, scored, "2025-08-14T04:00")["north"]
    plant = scored.assign(**{"class": "static_land"})
    got = desk.run(workspace, plant, "2025-08-14T05:00")
    (closing,) = got["north"]
    assert "is withdrawn" in closing["title"]
    assert "no longer judged to be a fire" in closing["message"]
    assert closing["title"].partition(", ")[2] == first["title"].partition(", ")[2]
    assert got["gis"][0]["features"][0]["properties"]["news"] == "withdrawn"
    assert not desk.run(workspace, plant, "2025-08-14T06:00")
    assert "large fire" in desk.run(workspace, scored, "2025-08-14T07:00")["north"][0]["title"]


def test_a_fire_next_door_is_told_to_the_area_whose_asset_it_nears(desk, configure, tmp_path):
    line = {"L-150": shapely.LineString([(23.18, 38.0), (23.18, 40.0)])}
    workspace = configure(
        assets=write_shapes(tmp_path / "assets.geojson", line, kind="line"),
        recipients=recipients(desk, *((name.lower(), name) for name in AREAS)),
    )
    place = {"latitude": 38.5, "frp": 30}
    crossing = place | {"longitude": 23.171, "acq_time": 1105}
    scored = as_fires(detections(place | {"longitude": 23.155}, crossing))
    got = desk.run(workspace, scored, "2025-08-14T04:00")
    assert set(got) == {"all", "west", "east"}
    assert "In West." in got["east"][0]["message"]
    assert (
        "In East and West." in desk.run(workspace, scored, "2025-08-14T12:00")["east"][0]["message"]
    )


def test_a_fire_that_burns_for_weeks_with_no_news_is_not_new_again(desk, configure):
    rows = [*daily("2025-08-17", 17, frp=400), {"acq_date": "2025-08-16", "latitude": 40.5}]
    scored, workspace = as_fires(detections(*rows)), configure()
    told = []
    for day in (1, 8, 16, 17, 20):
        told += titles(desk.run(workspace, scored, f"2025-08-{day:02}T04:00")["all"])
    assert sum("large fire" in title for title in told) == 1
    assert "no longer seen" in told[-1]
