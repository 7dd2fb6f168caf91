"""When a sensor's overpasses of an area were really read. It is the evidence for an all-clear."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

import pandas as pd
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import DayRange
from firesift.core.sensors import Sensor

# FIRMS runs about this far behind its satellites.
DELIVERY_DELAY = timedelta(hours=3)
# Much more than that is a stall, and not a quiet night.
LONGEST_DELAY = timedelta(hours=6)
# With no data for longer than this, a place is not being watched.
BLIND_AFTER = timedelta(hours=24)
# A small feed may have a row only once a day. A longer silence is an outage.
_LONGEST_SILENCE = timedelta(hours=26)


class TimeSpan(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def of_days(cls, days: DayRange) -> "TimeSpan":
        start = datetime.combine(days.first, time(), UTC)
        return cls(start, start + timedelta(days=len(days)))


@dataclass(frozen=True)
class Watch:
    sensor: Sensor
    area: BaseGeometry
    # Times of acquisition, in order, and none touching another.
    spans: list[TimeSpan]


def joined(spans: Iterable[TimeSpan]) -> list[TimeSpan]:
    result: list[TimeSpan] = []
    for start, end in sorted(span for span in spans if span.start < span.end):
        if result and start <= result[-1].end:
            result[-1] = TimeSpan(result[-1].start, max(end, result[-1].end))
        else:
            result.append(TimeSpan(start, end))
    return result


def cut_to(spans: Iterable[TimeSpan], limits: Iterable[TimeSpan]) -> list[TimeSpan]:
    limits = list(limits)
    return joined(
        TimeSpan(max(span.start, limit.start), min(span.end, limit.end))
        for span in spans
        for limit in limits
    )


def shown_by_rows(times: pd.Series) -> list[TimeSpan]:
    """When a satellite worked, by the times of its rows."""
    moments = times.drop_duplicates().sort_values().dt.to_pydatetime().tolist()
    steps = map(TimeSpan, moments, moments[1:])
    return joined(step for step in steps if step.end - step.start <= _LONGEST_SILENCE)
