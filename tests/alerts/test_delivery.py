import json
import os
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest

from firesift.alerts import delivery
from firesift.alerts.failures import failure_reported, tell_operator
from firesift.connectors.services.http import Http
from firesift.connectors.services.notify import call_heartbeat
from firesift.core.errors import ServiceError, WorkspaceError
from firesift.demo.server import Response
from firesift.storage.files import fingerprint, remove_stale_drafts
from firesift.storage.outbox import Outbox
from tests.support import Receiver, moment

NOW = moment("2025-08-14T04:00")
FIRE = delivery.message("event 1", "fire", "300 MW", NOW)
DEAD = "json://127.0.0.1:9"


def address(server):
    return server.url.replace("http", "json")


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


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


def test_a_command_without_addresses_throws_nothing_away(configure, hook):
    hook.tamper = lambda *_: Response(b"", 500)
    delivery.send_now(configure(alert_urls=address(hook)), [FIRE])
    second = delivery.message("event 2", "second", "10 MW", NOW)
    assert "waiting" in delivery.send_now(configure(alert_urls=""), [second])[0]
    hook.tamper = lambda _, good: good
    hook.requests.clear()
    for _ in range(2):
        assert delivery.send_now(configure(alert_urls=address(hook)), [FIRE]) == []
    assert sorted(hook.titles()) == ["fire", "second"]


def test_a_message_with_no_recorded_recipients_goes_to_all(configure, workspace, hook):
    path = workspace.root / "alerts" / "pending" / f"{fingerprint('old')}.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"key": "old", "title": "old", "body": "b", "created": str(NOW)}))
    delivery.deliver(workspace)
    delivery.deliver(configure(alert_urls=address(hook)))
    assert (hook.titles(), Outbox(workspace).pending()) == (["old"], [])


def test_another_address_gets_a_message_and_its_own_is_still_owed_it(configure, workspace, hook):
    delivery.send_now(configure(alert_urls=DEAD), [FIRE])
    for _ in range(2):
        delivery.deliver(configure(alert_urls=address(hook)))
    assert (hook.titles(), len(Outbox(workspace).pending())) == (["fire"], 1)


def test_a_removed_address_is_waited_for_a_while(configure, workspace, hook, monkeypatch):
    delivery.send_now(configure(alert_urls=f"{address(hook)} {DEAD}"), [FIRE])
    for _ in range(2):
        delivery.deliver(configure(alert_urls=address(hook)))
    assert len(Outbox(workspace).pending()) == 1
    monkeypatch.setattr(delivery, "_WAIT_FOR_REMOVED", timedelta(0))
    delivery.deliver(configure())
    assert (hook.titles(), Outbox(workspace).pending()) == (["fire"], [])


def test_a_message_goes_only_to_its_own_recipients_and_fires_go_first(configure, hook):
    workspace = configure(alert_urls=f"{address(hook)} {DEAD}")
    later = delivery.message("failed run", "failure", "why", NOW + timedelta(hours=1))
    routed = [replace(each, recipients=[fingerprint(address(hook))]) for each in (FIRE, later)]
    assert delivery.send_now(workspace, routed) == []
    assert hook.titles() == ["fire", "failure"]


@pytest.mark.parametrize("content", [b"", b'{"key": "ev', b"\xff\x00", b"[]", b'{"key": 1}'])
@pytest.mark.parametrize("folders", [["pending"], ["copies"], ["pending", "copies"]])
def test_a_damaged_message_is_rebuilt_or_its_loss_is_told(configure, hook, content, folders):
    workspace = configure(alert_urls=address(hook))
    delivery.queue(workspace, [FIRE])
    for folder in folders:
        next(workspace.root.glob(f"alerts/{folder}/*")).write_bytes(content)
    delivery.deliver(workspace)
    tell_operator(configure(), NOW)
    assert ("fire" in hook.titles()) == (len(folders) == 1)
    assert (b"is lost" in hook.requests[-1].body) == (len(folders) == 2)
    kept = [path.read_bytes() for path in workspace.root.glob("damaged/**/*.json")]
    assert kept == [content] * len(folders)


def test_a_message_that_cannot_be_queued_is_sent_or_raises(configure, workspace, hook):
    workspace.root.mkdir()
    (workspace.root / ".locks").touch()
    assert "not be queued" in delivery.send_now(configure(alert_urls=address(hook)), [FIRE])[0]
    assert hook.titles() == ["fire"]
    with pytest.raises(WorkspaceError, match="neither queued nor sent"):
        delivery.send_now(configure(alert_urls=DEAD), [FIRE])


def test_each_cause_of_failure_is_told_once_a_day(configure, hook):
    workspace = configure(alert_urls=address(hook))
    causes = ["HTTP 503 at 04:20, ray 8f3a", "HTTP 503 at 05:20:11, ray c01d", "HTTP 403", "no key"]
    for day in (NOW, NOW + timedelta(days=1)):
        for cause in causes:
            with pytest.raises(ServiceError), failure_reported(workspace, "run", day):
                raise ServiceError(cause)
    told = [json.loads(request.body)["message"] for request in hook.requests]
    assert told == [causes[0], *causes[2:]] * 2


def test_a_dripping_address_holds_neither_the_others_nor_the_exit(configure, hook, dripping):
    urls = f"{dripping.replace('http', 'json')} {address(hook)}"
    workspace = configure(alert_urls=urls, timeout_seconds=2)
    delivery.queue(workspace, [FIRE, replace(FIRE, key="event 2")])
    code = (
        "import sys; from firesift.alerts.delivery import Workspace, deliver;"
        "print(deliver(Workspace(sys.argv[1])))"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, workspace.root], capture_output=True, timeout=90, check=True
    )
    assert b"Address 1" in run.stdout
    assert hook.titles() == ["fire", "fire"]


def test_a_dripping_service_or_heartbeat_is_given_up(configure, dripping):
    settings = configure(heartbeat=dripping, timeout_seconds=0.4).settings
    with pytest.raises(ServiceError, match="no answer in time"):
        call_heartbeat(settings)
    with pytest.raises(ServiceError, match="not whole after 2 s"):
        Http(settings).fetch("It", dripping, lambda reply: reply.body())


def test_only_our_old_drafts_are_removed(tmp_path):
    old, running, theirs = (tmp_path / n for n in (f".{'a' * 32}.tmp", f".{'b' * 32}.tmp", "x.tmp"))
    for path in (old, running, theirs):
        path.touch()
    for path in (old, theirs):
        os.utime(path, (0, time.time() - 2 * 86400))
    assert remove_stale_drafts(tmp_path) == 1
    assert set(tmp_path.iterdir()) == {running, theirs}
