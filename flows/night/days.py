"""The days that each part of a night works on."""

from datetime import datetime, timedelta

from firesift.core.coverage import DayRange
from firesift.storage.publication import Publication
from firesift.storage.workspace import Workspace

# Rows can still arrive for as long as the longest feed reaches back.
_OPEN_FOR = timedelta(days=7)


def last_week(now: datetime) -> DayRange:
    return DayRange((now - _OPEN_FOR).date(), now.date())


def open_days(publication: Publication, now: datetime) -> DayRange:
    """The days that may have changed since the last run."""
    return DayRange(last_week(publication.previous or now).first, now.date())


def history_days(workspace: Workspace, publication: Publication, now: datetime) -> DayRange:
    """The days before the last week that are kept filled."""
    first = now.date() - timedelta(days=workspace.settings.history_days)
    last = last_week(now).first - timedelta(days=1)
    return DayRange(min(first, open_days(publication, now).first), last)
