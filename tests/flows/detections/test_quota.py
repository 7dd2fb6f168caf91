import time
from datetime import date

import pytest

from firesift.core.region import box_region
from firesift.demo.firms import QUOTA_WORDINGS
from firesift.storage.detections import DetectionStore
from firesift.storage.quota import RollingQuota
from tests.support import daily, days, detections

# Five days of it cost 180 transactions, so that 50 days of three satellites pass the quota.
WORLD = box_region("world")
ROWS = [row for name in ("N20", "N21", "N") for row in daily("2025-08-14", 50, satellite=name)]


class Clock:
    def __init__(self):
        self.now, self.slept = time.time(), 0

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.slept += seconds


@pytest.fixture(autouse=True)
def clock(firms, monkeypatch, configure):
    clock = Clock()
    monkeypatch.setattr("firesift.flows.detections.rate_limit.time", clock)
    configure(retry_seconds=2)
    firms.rows, firms.clock, firms.quota_wording = detections(*ROWS), clock.time, QUOTA_WORDINGS[0]
    return clock


def first_days(firms):
    return [date.fromisoformat(r.path[-10:]) for r in firms.requests if "/area/" in r.path]


def test_history_is_paced_newest_first_and_leaves_room_for_recent_days(
    pull, firms, workspace, clock
):
    progress = pull(back=49, region=WORLD)
    assert progress.resume_at
    assert (progress.failures, clock.slept) == ([], 0)
    assert [day >= date(2025, 8, 7) for day in first_days(firms)[:7]] == [True] * 6 + [False]
    months = [day.month for day in first_days(firms)]
    assert months == sorted(months, reverse=True)

    assert pull(region=WORLD).resume_at is None
    assert pull(back=49, region=WORLD, wait_for_quota=True).failures == []
    assert len(DetectionStore(workspace).read()) == len(ROWS)
    assert clock.slept > 0
    assert firms.refusals == 0


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("wording", QUOTA_WORDINGS)
@pytest.mark.parametrize("spent", [4985, 5000])
def test_recent_days_come_from_the_feeds_if_another_program_has_spent_the_quota(
    pull, firms, workspace, clock, wording, status, spent
):
    firms.quota_wording, firms.quota_status = wording, status
    firms.spend(spent)
    progress = pull()
    assert progress.resume_at
    assert (progress.failures, clock.slept) == ([], 0)
    assert len(DetectionStore(workspace).read(days("2025-08-08", "2025-08-14"))) == 21


@pytest.mark.parametrize("wording", QUOTA_WORDINGS)
def test_a_pull_that_may_wait_outlasts_the_quota(pull, firms, wording):
    firms.quota_wording = wording
    firms.spend(4985)
    progress = pull(back=9, wait_for_quota=True)
    assert (progress.new, progress.failures, progress.resume_at) == (30, [], None)


def test_a_quota_that_never_clears_is_a_failure(pull, firms):
    firms.quota_limit = 0
    assert "another program" in pull(wait_for_quota=True).failures[0]


def test_no_wait_and_no_request_goes_past_the_deadline(pull, firms, clock):
    assert "ran out" in pull(deadline=clock.now - 1).notes[0]
    assert firms.requests == []
    assert pull(back=49, region=WORLD, wait_for_quota=True, deadline=clock.now + 60).resume_at
    assert clock.slept == 0


def test_what_a_fast_clock_booked_holds_nothing_up(workspace):
    quota = RollingQuota(workspace, "firms", 600)
    assert quota.spend(5000, 5000, now=72_000) is None
    assert quota.spend(1, 5000, now=72_010) == 72_600
    assert quota.spend(1, 5000, now=0) is None
