"""No target or message holds up another, and each failure has its cause."""

import json
import logging
import socketserver
import threading
from contextlib import suppress
from datetime import timedelta

import pytest

from firesift.alerts.failures import failure_reported
from firesift.alerts.pager import Pager
from firesift.connectors.services.http import Http
from firesift.connectors.services.notify import call_heartbeat
from firesift.core.errors import ServiceError
from firesift.demo.server import Response
from firesift.flows.status import workspace_status
from firesift.storage.notes import Note, Notes
from firesift.storage.workspace import Workspace
from tests.support import mail_server, moment, run_command

FIERCE = {"frp": 900}
DEAD = "json://127.0.0.1:9/s3cret"


def row_of_fires(count, **changes):
    return [
        {"longitude": 21 + n / 25, "latitude": 41, "frp": 400 + n} | changes for n in range(count)
    ]


@pytest.fixture
def dripping():
    """The address of a server whose headers never end."""
    stop = threading.Event()

    class Drip(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not stop.wait(0.05):
                    self.request.sendall(b"a")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Drip) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        stop.set()
        server.shutdown()


def test_a_run_without_addresses_loses_nothing_and_a_new_address_is_brought_up_to_date(
    desk, configure
):
    desk.night("08-13T04:00")
    desk.hold(FIERCE)
    configure(alert_urls="")
    assert not desk.night("08-14T04:00")
    assert "Nobody was alerted" in desk.result.warnings[0]
    configure(alert_urls=desk.address("all"))
    assert list(desk.night("08-14T05:00")) == ["all"]
    configure(alert_urls=f"{desk.address('new')} {desk.address('all')}")
    assert list(desk.night("08-14T05:00")) == ["new"]


def test_a_failing_address_is_named_with_its_cause_and_without_its_secret(desk, configure, caplog):
    caplog.set_level(logging.INFO, "firesift")
    workspace = configure(alert_urls=f"{DEAD} {desk.address('all')}")
    desk.hold(FIERCE)
    assert len(desk.night("08-14T04:00")["all"]) == 1
    failure = "Address 1 of alert_urls failed: the connection was refused"
    assert desk.result.warnings == [f"{failure}. The next run tries again."]
    (told,) = desk.night("08-14T05:00")["all"]
    assert (failure in told.text, desk.heartbeats()) == (True, 1)
    assert not desk.night("08-14T06:00")
    status = workspace_status(workspace, desk.now)
    assert (status.problems, status.warnings, status.alerts_pending) == ([], [failure], 1)
    late = workspace_status(workspace, desk.now + timedelta(hours=35))
    assert late.problems == ["alerts are not getting through"]
    stored = b"".join(path.read_bytes() for path in desk.root.rglob("*") if path.is_file())
    ours = [record.getMessage() for record in caplog.records if record.name != "apprise"]
    assert "s3cret" not in f"{stored} {ours} {workspace.settings!r}"

    configure(alert_urls=desk.address("all"))
    desk.night("08-14T07:00")
    assert workspace_status(workspace, desk.now).warnings == []


def test_a_run_that_reaches_nobody_calls_no_heartbeat(desk, configure):
    configure(alert_urls=DEAD)
    desk.hold(FIERCE)
    desk.night("08-14T04:00")
    assert desk.heartbeats() == 0


def test_refused_messages_hold_up_no_others(desk, configure):
    configure(geojson_urls=f"{desk.url}/gis")
    desk.hold(*row_of_fires(5), {"latitude": 40.5, "frp": 30}, FIERCE | {"acq_time": 1100})
    desk.tamper = lambda _, good: Response(b"", 503)
    desk.night("08-14T04:00")
    bad = [fire.encode() for fire in desk.fires().query("peak_frp > 300")["id"]]
    desk.tamper = lambda request, good: (
        Response(b"", 400) if any(fire in request.body for fire in bad) else good
    )
    got = desk.night("08-14T14:00")
    assert [each.type for each in got["all"]] == ["warning", "info", "warning"]
    assert "not reaching everyone" in got["all"][-1].title
    posted = [each["properties"]["frp"] for post in got["gis"] for each in post["features"]]
    assert sorted(posted) == [30, 900]
    assert all("HTTP 400" in warning for warning in desk.result.warnings)


def test_a_program_that_takes_only_small_posts_gets_every_fire_once(desk, configure):
    configure(geojson_urls=f"{desk.url}/gis")
    desk.hold(*row_of_fires(40))
    desk.tamper = lambda request, good: Response(b"", 413) if len(request.body) > 13_000 else good
    posts = desk.night("08-14T04:00")["gis"]
    assert sorted(each["id"] for post in posts for each in post["features"]) == sorted(
        desk.fires()["id"]
    )
    assert desk.result.warnings == []


def test_those_that_were_only_counted_are_named_by_the_next_runs(desk):
    desk.hold(*row_of_fires(195))
    first, second = (desk.night(f"08-14T0{hour}:00")["all"] for hour in (4, 5))
    assert (len(first), "warnings." in first[-1].text) == (6, True)
    texts = [each.text for each in [*first, *second]]
    assert {sum(fire in text for text in texts) for fire in desk.fires()["id"]} == {1}
    assert not desk.night("08-14T06:00")


def test_a_departed_mailbox_costs_the_others_nothing(desk, configure):
    desk.hold(FIERCE)
    with mail_server(refused=["departed@example.org"]) as (port, inbox):
        mail = f"mailto://127.0.0.1:{port}?from=firesift@example.org&to=good@example.org"
        configure(alert_urls=f"{mail},departed@example.org&cc=chief@example.org")
        for at in ("08-14T04:00", "08-14T04:10"):
            desk.night(at)
            (warning,) = desk.result.warnings
            assert "(dep…@example.org) failed: the mail server refused the mailbox" in warning
        configure(alert_urls=mail)
        desk.night("08-14T04:20")
    assert sorted(mailbox for mailbox, _ in inbox) == ["chief@example.org", "good@example.org"]


def test_a_damaged_record_repeats_what_is_current_and_is_told(desk):
    desk.hold(FIERCE)
    (first,) = desk.titles_of("08-14T04:00")
    next(desk.root.glob("alerts/targets/*.parquet")).write_bytes(b"PAR1")
    assert desk.titles_of("08-14T05:00") == [first, "firesift: some files could not be used"]


def test_each_cause_of_failure_is_told_once_a_day(desk):
    desk.night("08-13T04:00")
    causes = ["HTTP 503 at 04:20, ray 8f3a", "HTTP 503 at 05:20:11, ray c01d", "HTTP 403", "no key"]
    for day in (moment("2025-08-14"), moment("2025-08-15")):
        for cause in causes:
            with pytest.raises(ServiceError), failure_reported(Workspace(desk.root), "run", day):
                raise ServiceError(cause)
    assert [each.message for each in desk.received()["all"]] == [causes[0], *causes[2:]] * 2


def test_a_failure_that_is_over_reaches_nobody_late(desk):
    desk.tamper = desk.firms.tamper = lambda *_: Response(b"", 503)
    desk.night("08-14T04:00")
    desk.tamper = desk.firms.tamper = lambda _, good: good
    assert not desk.night("08-14T05:00")


def test_a_photo_goes_by_its_area_and_a_failure_only_to_alert_urls(desk, configure):
    listed = [{"urls": desk.address(name), "areas": name} for name in ("north", "west")]
    workspace = configure(recipients=json.dumps(listed))
    Notes(workspace).add(Note(cause="a", title="failure", text="b"))
    Notes(workspace).add(Note(cause="b", title="photo", text="b", areas={"North"}))
    Pager(workspace).send(moment("2025-08-14"))
    titles = {name: [each.title for each in got] for name, got in desk.received().items()}
    assert titles == {"all": ["photo", "failure"], "north": ["photo"]}


def test_a_dripping_address_holds_neither_the_others_nor_the_exit(desk, configure, dripping):
    urls = f"{dripping.replace('http', 'json')} {desk.address('all')}"
    configure(alert_urls=urls, timeout_seconds=2)
    result = run_command("alerts", "test", "--workspace", desk.root, timeout=90)
    assert result.stdout.startswith("FAULT  Address 1 of alert_urls: It failed: no answer in time")
    assert (result.returncode, len(desk.received()["all"])) == (1, 1)


def test_a_dripping_service_or_heartbeat_is_given_up(configure, dripping):
    settings = configure(heartbeat=dripping, timeout_seconds=0.4).settings
    with pytest.raises(ServiceError, match="no answer in time"):
        call_heartbeat(settings)
    with pytest.raises(ServiceError, match="not whole after 2 s"):
        Http(settings).fetch("It", dripping, lambda reply: reply.body())
