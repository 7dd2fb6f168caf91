"""What each recipient receives, and that it fits."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from firesift.alerts import messages
from firesift.alerts.health import alert_checks
from firesift.alerts.sample import _made_up
from firesift.connectors.services import notify
from firesift.core.errors import InputError
from firesift.core.settings import Settings
from firesift.storage.notes import Note
from firesift.storage.workspace import Workspace
from tests.alerts.conftest import AREAS
from tests.support import boeotia_fire, inside, mail_server, moment, patch_of, write_shapes


def recipients(desk, *entries):
    return json.dumps([{"urls": desk.address(name), "areas": areas} for name, areas in entries])


def test_two_prefectures_and_a_line_follow_the_boeotia_fire(desk, configure, aegean, tmp_path):
    line = {"L-150": shapely.LineString([(23.2, 38.0), (23.2, 38.4)])}
    entries = [(name.lower(), name.upper()) for name in AREAS]
    entries += [("both", "West"), ("both", "East"), ("all", "West")]
    workspace = configure(
        assets=write_shapes(tmp_path / "assets.geojson", line, kind="line"),
        recipients=recipients(desk, *entries),
        geojson_urls=f"{desk.url}/gis",
    )
    desk.hold(aegean[boeotia_fire(aegean)])
    got = desk.night("2026-08-03T04:00")
    fire = desk.fires().iloc[0]
    assert "north" not in got
    (message,) = [each for each in got["all"] if fire["id"] in each.text]
    for name in ("west", "east", "both"):
        assert got[name].count(message) == 1
    assert (message.type, "your line L-150" in message.text) == ("failure", True)
    for words in (f"{fire['area_km2']:.0f} km²", "local time", f"Fire {fire['id']}", "mlat="):
        assert words in message.text
    (post,) = got["gis"]
    (feature,) = [each for each in post["features"] if each["id"] == fire["id"]]
    assert shapely.geometry.shape(feature["geometry"]).equals(fire["geometry"])
    assert feature["properties"]["news"] == "near_asset,large,new"
    assert feature["properties"]["told_at"] == "2026-08-03T04:00:00Z"
    assert not desk.night("2026-08-03T05:00")
    assert workspace.settings.for_workers().recipients == ()


def test_a_wildfire_amid_field_burning_is_told_on_its_first_night(desk, aegean):
    fire = aegean[boeotia_fire(aegean)].copy()
    fire["longitude"] += 22.66 - fire["longitude"].median()
    fire["latitude"] += 40.66 - fire["latitude"].median()
    fire["acquired_at"] -= moment("2026-07-31") - moment("2026-03-17")
    desk.hold(pd.concat([aegean[inside(aegean, 22.4, 40.5, 22.9, 40.9)], fire]))
    desk.night("2026-03-17T04:00")
    assert desk.titles_of("2026-03-18T04:00")[0].startswith("Critical: new fire")


def test_a_summary_has_the_strongest_first_and_a_speck_does_not_wait(desk):
    desk.hold({}, {"latitude": 40, "frp": 30}, {"latitude": 41, "acq_time": "0430"})
    (digest,) = desk.night("08-14T04:00")["all"]
    assert digest.title == "Info: 2 new fires, first 1.3 km from Ázoros"
    assert digest.text.index("30 MW") < digest.text.index("4 MW")
    assert [title[:14] for title in desk.titles_of("08-14T05:00")] == ["Info: new fire"]


def test_an_unknown_area_loses_no_message_and_fails_the_doctor(desk, configure):
    workspace = configure(recipients=recipients(desk, ("typo", "Nroth")))
    desk.hold({})
    got = desk.night("08-14T04:00")
    assert (len(got["typo"]), "'Nroth'" in got["all"][-1].text) == (1, True)
    checks = {check.name: check for check in alert_checks(workspace)}
    with pytest.raises(InputError, match="no area called 'Nroth'"):
        checks["recipients"].probe()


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
    assets = write_shapes(tmp_path / "assets.geojson", {name: shapely.Point(22.11, 39.5)})
    desk.hold({"frp": 900})
    with mail_server() as (port, inbox):
        mail = (
            f"mailto://127.0.0.1:{port}?from=firesift@example.org&to=duty@example.org&format=html"
        )
        configure(alert_urls=f"{mail} {desk.url.replace('http', 'mmost')}/token", assets=assets)
        (post,) = desk.night("08-14T04:00")["hooks/token"]
    ((_, letter),) = inbox
    assert ("Bcc" in letter, "@channel" in letter["subject"]) == (False, True)
    assert "&lt;b&gt;L" in letter.get_body(("html",)).get_content()
    assert "channel" in post["text"]
    assert not set("<@[") & set(post["text"])


def test_a_fire_next_door_is_told_to_the_area_whose_asset_it_nears(desk, configure, tmp_path):
    line = {"L-150": shapely.LineString([(23.18, 38.0), (23.18, 40.0)])}
    configure(
        assets=write_shapes(tmp_path / "assets.geojson", line, kind="line"),
        recipients=recipients(desk, *((name.lower(), name) for name in AREAS)),
    )
    place = {"latitude": 38.4, "frp": 300}
    desk.hold(place | {"longitude": 23.155}, place | {"longitude": 23.171, "acq_time": 1105})
    got = desk.night("08-14T04:00")
    assert set(got) == {"all", "west", "east"}
    assert "In West." in got["east"][0].text
    assert "In East and West." in desk.night("08-14T12:00")["east"][0].text


def test_a_fire_among_thousands_of_areas_names_a_few(desk, configure, tmp_path):
    corners = [(22.1 + x / 2000, 39.5 + y / 2000) for x in range(90) for y in range(90)]
    plots = {f"Plot {n}": shapely.box(x, y, x + 5e-4, y + 5e-4) for n, (x, y) in enumerate(corners)}
    configure(areas=write_shapes(tmp_path / "plots.geojson", plots))
    desk.hold(*patch_of(100, frp=30))
    (told,) = desk.night("08-14T04:00")["all"]
    assert re.search(r"In Plot .* and \d,\d\d\d more\.", told.text)
    assert len(told.text) < 1000


@given(st.text(max_size=300), st.sampled_from([160, 280, 1000, 4096]), st.integers(1, 60))
def test_every_message_fits_and_keeps_its_id_and_its_count(place, length, count):
    (sms,) = notify.channels("smseagle://token@127.0.0.1:9/+15551230001")
    room = messages.Room(length, sms.spelt if length == 160 else str)
    news = [_made_up(number, moment("2025-08-14")) for number in range(count)]
    for each in news:
        each.fire.row["place"] = place
    notes = [Note(cause=str(n), title="Title", text=place) for n in range(count)]
    workspace = Workspace("nowhere", Settings())
    single = messages.about_fire(news[0], workspace, room)
    summary = messages.summary(news, workspace, room)
    for message in (single, summary, messages.about_notes(notes, "Title", room)):
        assert len(room.spelt(f"{message.title}\r\n{message.body}").encode()) <= length
    assert news[0].fire.id in single.body
    assert all(each.fire.id in summary.body for each in summary.named)
    left_out = count - len(summary.named)
    assert (f"{left_out} critical" in summary.body) == (left_out > 0)


def test_every_address_in_the_docs_parses():
    root = Path(__file__).parents[2]
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("infra/.env*")]
    text = " ".join(page.read_text() for page in pages)
    addresses = re.findall(r"\b(?!https?:|s3:|postgres|file:|tcp:)[a-z0-9]+://[^\s\"'`]+", text)
    assert len(addresses) >= 4
    assert [address for address in addresses if not notify.channels(address)] == []
