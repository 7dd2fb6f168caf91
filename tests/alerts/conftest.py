"""Nights through the real stages, from a stand-in for FIRMS to a receiver of the alerts."""

import json
from collections import defaultdict
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
import shapely

from firesift.demo.firms import FirmsStandIn
from firesift.fires.record import FireRecord
from firesift.flows.night import stages
from firesift.flows.night.driver import run_nights
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace
from tests.support import Receiver, daily, detections, moment, write_shapes

REGION = "19,34,29,42"
AREAS = {"West": (22, 38, 23.17, 39), "East": (23.17, 38, 24, 39), "North": (22, 39, 24, 41)}
FAR_AWAY = {"longitude": 60, "acq_time": 5}


class Desk(Receiver):
    """`rows` are FIRMS's. Both sensors also see something outside the region every day."""

    def __init__(self, firms, root):
        super().__init__()
        self.firms, self.root = firms, root

    def address(self, name):
        return f"{self.url.replace('http', 'json')}/{name}"

    def hold(self, *rows, until="2025-12-31", days=150):
        tables = [each for each in rows if isinstance(each, pd.DataFrame)]
        background = [
            *daily(until, days, **FAR_AWAY),
            *daily(until, days, **FAR_AWAY, satellite="Aqua", confidence=80),
        ]
        made = detections(*background, *(each for each in rows if isinstance(each, dict)))
        self.firms.rows = pd.concat([made, *tables], ignore_index=True)

    def night(self, at, *regions):
        """What each address gets from one run. A time is of 2025 unless it has a year."""
        self.now = self.firms.now = moment(at if at.count("-") == 2 else f"2025-{at}")
        self.requests.clear()
        self.results = run_nights(Workspace(self.root), regions or [REGION], self.now, Tasks())
        self.result = self.results[0]
        return self.received()

    def received(self):
        """Those that were answered with a failure are left out."""
        got = defaultdict(list)
        for request in self.requests:
            if request.body and self.tamper(request, self.respond(request)).status == 200:
                sent = json.loads(request.body)
                with suppress(KeyError):
                    sent = SimpleNamespace(**sent, text=f"{sent['title']}\n{sent['message']}")
                got[request.path.strip("/")].append(sent)
        return got

    def titles_of(self, at, name="all"):
        return [each.title for each in self.night(at)[name]]

    def fires(self):
        fires = FireRecord(Workspace(self.root)).fires(self.now)
        return fires.sort_values("area_km2", ascending=False)

    def heartbeats(self):
        return sum(request.path == "/beat" for request in self.requests)


@pytest.fixture
def desk(configure, tmp_path, monkeypatch):
    """It leaves out the layers, which take most of a night's time. `publishing` puts them back."""
    monkeypatch.setattr(stages, "PUBLISH", [stages.Stage("publish", _note_as_published)])
    monkeypatch.setattr(stages, "FINISH", [])
    areas = write_shapes(tmp_path / "areas.geojson", {n: shapely.box(*b) for n, b in AREAS.items()})
    with (
        FirmsStandIn(detections(), moment("2025-08-14")) as firms,
        Desk(firms, tmp_path / "workspace") as desk,
    ):
        own = {"alert_urls": desk.address("all"), "heartbeat": f"{desk.url}/beat", "areas": areas}
        configure(firms.settings(with_key=True), own, context="none", attempts=1, history_days=0)
        configure(threat_megawatts=1e9)  # Thessaly is full of towns, which have their own tests
        desk.hold()
        yield desk


def _note_as_published(night):
    night.publication.finish(set(night.last_week().days))


_PUBLISH, _FINISH = stages.PUBLISH, stages.FINISH


@pytest.fixture
def publishing(desk, monkeypatch):
    monkeypatch.setattr(stages, "PUBLISH", _PUBLISH)
    monkeypatch.setattr(stages, "FINISH", _FINISH)
