import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from firesift.connectors.services.lists import FLARES
from firesift.dataset import lists as cache
from firesift.dataset.lists import lists_at_hand, stored_lists
from firesift.demo.firms import FirmsStandIn
from firesift.demo.lists import ListsStandIn
from firesift.demo.server import NOT_FOUND, Response
from firesift.flows.lists.fetch import AFTER_AN_ALERT, BEFORE_AN_ALERT, ListFetch
from firesift.flows.night import fetching
from firesift.flows.night.driver import run_nights
from firesift.flows.tasks import Tasks
from tests.support import (
    daily,
    detections,
    firms_text,
    read_layer,
    run_night,
    snapshot,
    until_published,
)

BOX = "20,38,24,41"
FILES = len(FLARES.file_names) + 1
EVERYTHING = "13 flare surveys of 2012-2024, 2 volcanoes"


@pytest.fixture
def publishers(configure, tmp_path):
    with ListsStandIn() as stand_in:
        configure(stand_in.settings(), lists="", cache_folder=tmp_path / "cache")
        yield stand_in


@pytest.fixture
def score(firesift, tmp_path):
    (tmp_path / "day.csv").write_text(firms_text({}))
    return lambda: firesift("score", tmp_path / "day.csv", "--out", tmp_path / "out.geojson")


@pytest.fixture
def watched(configure, publishers):
    now = datetime.now(UTC)
    with FirmsStandIn(detections(*daily(now.date(), 1, acq_time=0)), now) as firms:
        yield configure(firms.settings(True), context="none", attempts=1, history_days=0)


def test_score_fetches_once_and_says_how_to_stop_it(publishers, score, firesift, tmp_path):
    first = score()
    assert (first.status, "FIRESIFT_OFFLINE" in first.err, "Warning" in first.err) == (
        0,
        True,
        False,
    )
    assert (score().err, len(publishers.requests)) == ("", FILES)
    assert f"Lists: {EVERYTHING}" in firesift("status").out
    program = (
        "import sys; from firesift.cli.main import app; app(standalone_mode=False);"
        "assert not {'requests', 'python_calamine'} & set(sys.modules)"
    )
    words = ["score", "day.csv", "--out", "again.geojson"]
    subprocess.run([sys.executable, "-c", program, *words], cwd=tmp_path, check=True)


def test_score_remembers_a_failure_and_says_what_it_lacks(publishers, score):
    publishers.tamper = lambda *_: Response(b"busy", 503)
    first, second = score(), score()
    assert (first.status, second.status, len(publishers.requests)) == (0, 0, 2)
    assert ("HTTP 503" in first.err, "Fetching" in second.err) == (True, False)
    assert "no list of flare surveys or volcanoes" in second.err


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _, good: Response(b"<html><body>Log in</body></html>"),
        lambda _, good: Response(b'{"type": "FeatureCollection", "features": []}'),
        lambda _, good: Response(good.body[:-30]),
        lambda _, good: replace(good, cut_after=50),
    ],
)
def test_a_bad_reply_replaces_nothing(publishers, configure, tmp_path, spoil):
    settings, folder = configure().settings, tmp_path / "cache/lists"
    assert ListFetch(settings, AFTER_AN_ALERT).run() == []
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    before = snapshot(folder)
    publishers.tamper = spoil
    assert len(ListFetch(settings, AFTER_AN_ALERT).run()) == 2
    assert snapshot(folder) == before


def test_old_damaged_and_missing_files_are_fetched_again(publishers, configure, tmp_path):
    settings, folder = configure().settings, tmp_path / "cache/lists"
    publishers.tamper = lambda request, good: NOT_FOUND if "_2024_" in request.path else good
    assert "404" in ListFetch(settings, AFTER_AN_ALERT).run()[0]
    assert stored_lists(settings).survey_years == list(range(2012, 2024))
    (folder / FLARES.file_names[2]).write_bytes(b"PK")
    os.utime(folder / "volcanoes.geojson", (0, 0))
    publishers.tamper, publishers.requests = lambda _, good: good, []
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert ListFetch(settings, AFTER_AN_ALERT, tomorrow).run() == []
    assert (stored_lists(settings).summary(), len(publishers.requests)) == (EVERYTHING, 3)
    assert not ListFetch(settings, AFTER_AN_ALERT, tomorrow).publishers


def test_a_users_folder_is_only_read_even_with_no_cache(publishers, configure, score, tmp_path):
    ListFetch(configure().settings, AFTER_AN_ALERT).run()
    own = shutil.copytree(tmp_path / "cache/lists", tmp_path / "own")
    (own / "notes.txt").write_text("From the publishers")
    before, publishers.requests = snapshot(own), []
    settings = configure(lists=own, cache_folder=tmp_path / "day.csv/cache").settings
    done = score()
    assert (done.status, done.err.count("Warning:"), "notes.txt" in done.err) == (0, 1, True)
    assert lists_at_hand(settings).lists.summary() == EVERYTHING
    assert (snapshot(own), publishers.requests) == (before, [])
    configure(lists=tmp_path / "mistyped")
    assert score().status == 1
    configure(lists="")
    assert ("cache_folder" in score().err, publishers.requests) == (True, [])


def test_a_parsed_copy_is_the_same_and_is_mended(publishers, configure, tmp_path):
    settings = configure().settings
    ListFetch(settings, AFTER_AN_ALERT).run()
    kept = stored_lists(settings)
    for copy in (tmp_path / "cache/parsed-lists").iterdir():
        copy.write_bytes(copy.read_bytes()[:99])
    cache._read.cache_clear()
    parsed = stored_lists(settings)
    assert parsed.flares.equals(kept.flares)
    assert parsed.volcanoes.equals(kept.volcanoes)
    assert parsed.fingerprint == kept.fingerprint


def test_a_first_night_has_lists_that_come_at_once(publishers, watched):
    until_published(watched, BOX)
    assert stored_lists(watched.settings).summary() == EVERYTHING


def test_lists_that_come_late_are_published_afterwards(publishers, watched, monkeypatch):
    def after_alerts():
        assert stored_lists(watched.settings).flares.empty
        answer.set()

    brief = replace(BEFORE_AN_ALERT, answer_seconds=0.2, total_seconds=0.2)
    monkeypatch.setattr(fetching, "BEFORE_AN_ALERT", brief)
    answer = threading.Event()
    publishers.tamper = lambda _, good: (answer.wait(60), good)[-1]
    (night,) = run_nights(watched, [BOX], None, Tasks(), after_alerts)
    assert read_layer(night.layer)["inputs"].str.contains("lists").all()
    assert len(publishers.requests) == FILES


def test_hourly_runs_leave_unreachable_publishers_alone(publishers, watched):
    publishers.tamper = lambda *_: Response(b"busy", 503)
    first = run_night(watched, BOX, None)
    assert (any("no list of" in each for each in first.warnings), first.failures) == (True, [])
    publishers.requests = []
    run_night(watched, BOX, None)
    assert publishers.requests == []


def test_the_doctor_tells_a_log_in_page_from_a_list(publishers, configure, firesift):
    configure(context="none")
    publishers.tamper = lambda r, good: Response(b"<html>") if "_2024_" in r.path else good
    checks = {each["name"]: each for each in json.loads(firesift("doctor", "--json").out)["checks"]}
    assert [checks[name]["ok"] for name in ("lists", "volcanoes")] == [True, True]
    assert "flares_url" in checks["flare surveys"]["fix"]
