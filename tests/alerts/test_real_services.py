"""The busiest Aegean night, through a real ntfy server, real SMTP and an SMS gateway."""

import json
import re
from collections import Counter

import pytest
import requests

from firesift.alerts.pager import Pager
from firesift.demo.server import Response
from firesift.storage.notes import Note, Notes
from tests.support import background, free_port, mail_server, program, wait_for

PHONES = "+15551230001", "+15551230002", "+15551230003"
BUSIEST_NIGHT = "08-14T04:00"


@pytest.fixture
def ntfy(tmp_path):
    """With its default settings. Gives its address for Apprise, and a reader of the topic."""
    host = f"127.0.0.1:{free_port()}"

    def received():
        lines = requests.get(f"http://{host}/duty/json?poll=1", timeout=10).text.splitlines()
        return [json.loads(line) for line in lines]

    with background(program("ntfy"), "serve", "--listen-http", host, log=tmp_path / "ntfy.log"):
        wait_for(lambda: requests.get(f"http://{host}/v1/health", timeout=5).ok)
        yield f"ntfy://{host}/duty?mode=private", received


@pytest.fixture
def gateway(desk):
    """SMSEagle's protocol. Gives its address, and a reader of each phone with its text."""
    desk.respond = lambda _: Response(b'{"result":{"status":"ok"}}')

    def received():
        sent = [json.loads(r.body)["params"] for r in desk.requests if "jsonrpc" in r.path]
        return [(each["to"], each["message"]) for each in sent]

    return (
        f"{desk.url.replace('http', 'smseagle').replace('//', '//token@')}/{'/'.join(PHONES)}",
        received,
    )


def test_the_busiest_night_arrives_everywhere(desk, configure, aegean, ntfy, gateway):
    desk.hold(aegean)
    with mail_server(refused=["departed@example.org"]) as (port, inbox):
        mail = f"mailto://127.0.0.1:{port}?from=firesift@example.org"
        mail += "&to=good@example.org,departed@example.org"
        configure(alert_urls=f"{ntfy[0]} {mail} {gateway[0]}")
        desk.night(BUSIEST_NIGHT)
    (warning,) = desk.result.warnings
    assert "dep…@example.org" in warning

    fires = desk.fires()
    large = fires["id"][(fires["area_km2"] >= 10) | (fires["peak_frp"] >= 300)]
    pushed, letters = ntfy[1](), [letter.get_body(("plain",)).get_content() for _, letter in inbox]
    for texts in ([each["message"] for each in pushed], letters):
        assert len(texts) == 6
        named = [set(re.findall(r"\d{8}-[0-9a-f]{8}", text)) for text in texts]
        assert {sum(fire in each for each in named) for fire in large} == {1}
    assert (pushed[0]["title"][:8], pushed[0]["priority"]) == ("Critical", 5)

    texts = gateway[1]()
    assert Counter(phone for phone, _ in texts) == dict.fromkeys(PHONES, 6)
    for _, text in texts:
        assert re.fullmatch(r"[\r\n A-Za-z0-9.,:;()/'&=?-]{1,160}", text), text


def test_a_photo_reaches_a_server_that_takes_no_files(configure, ntfy, tmp_path):
    workspace = configure(alert_urls=ntfy[0])
    workspace.root.mkdir()
    (workspace.root / "a.jpg").write_bytes(b"\xff\xd8 a picture")
    photo = Note(cause="a", title="Fire in a photo", text="a.jpg", areas=[], attachment="a.jpg")
    Notes(workspace).add(photo)
    assert Pager(workspace).send(photo.noted_at).warnings == []
    assert [each["title"] for each in ntfy[1]()] == ["Fire in a photo"]


def test_the_sample_is_marked_and_its_fate_is_reported(desk, configure, firesift, ntfy, gateway):
    urls = f"{ntfy[0]} {gateway[0]} {desk.address('all')} nope://x"
    workspace = configure(alert_urls=urls, geojson_urls=f"{desk.url}/gis")
    result = firesift("alerts", "test")
    lines = result.out.splitlines()
    assert (result.status, [line.split()[0] for line in lines]) == (1, [*["ok"] * 5, "FAULT", "ok"])
    assert re.search(r"It took [34],\d\d\d bytes, after it had refused a picture", lines[0])
    assert ("one SMS" in lines[1], "and a picture" in lines[4]) == (True, True)
    got = desk.received()
    titles = [ntfy[1]()[0]["title"], gateway[1]()[0][1], got["all"][0].title]
    assert all(title.startswith("TEST, no real fire") for title in titles)
    assert (got["gis"][0]["features"], len(got["gis"][0]["test"])) == ([], 500)
    assert not workspace.root.exists()
