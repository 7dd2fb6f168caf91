from datetime import timedelta

import pytest

from firesift.core.coverage import DayRange
from firesift.core.region import box_region
from firesift.demo.firms import FirmsStandIn
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.tasks import Progress, Tasks
from tests.support import detections, moment


@pytest.fixture
def region():
    return box_region("20,38,24,41")


@pytest.fixture
def firms():
    with FirmsStandIn(detections(), moment("2025-08-14T02:41")) as stand_in:
        yield stand_in


@pytest.fixture
def pull(firms, configure, region):
    """Pull some days up to the stand-in's time, or `at`, and return the progress."""

    def pull(at=None, key=True, back=7, days=None, region=region, **limits):
        firms.now = moment(at) if at else firms.now
        firms.requests.clear()
        workspace = configure(firms.settings(key), attempts=1)
        today = firms.now.date()
        days = days or DayRange(today - timedelta(days=back), today)
        progress = Progress(2, **limits)
        FirmsPull(workspace, region, days, firms.now, progress).run(Tasks())
        return progress

    return pull
