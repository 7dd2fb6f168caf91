"""One region's night: the stores that its stages share, and the days that they work on."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

import pandas as pd

from firesift.alerts.pager import Outcome, Pager
from firesift.core.coverage import DayRange
from firesift.core.region import Region
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.flows.night.report import NightReport
from firesift.flows.tasks import Tasks
from firesift.storage.publication import Publication
from firesift.storage.selection import Selection
from firesift.storage.stamps import Stamps
from firesift.storage.watched import watched_days
from firesift.storage.workspace import Workspace

# Rows can still arrive for as long as the longest feed reaches back.
_OPEN_FOR = timedelta(days=7)
# Under this many in a week, doing everything again takes about a second.
_BUSY_DETECTIONS = 20_000
# Fires grow old even when nothing is new, so a busy region's are not left for longer than this.
_LEFT_FOR = timedelta(hours=3)


@dataclass
class Run:
    """What the nights of several regions share."""

    workspace: Workspace
    now: datetime
    is_as_of: bool = False
    tasks: Tasks = field(default_factory=Tasks)
    # What has failed to answer quickly, and holds up no further alert.
    slow_sources: set[str] = field(default_factory=set)
    # Of the last alerts.
    outcome: Outcome = field(default_factory=Outcome)

    @cached_property
    def scored(self) -> ScoredDetections:
        return ScoredDetections(self.workspace)

    @cached_property
    def record(self) -> FireRecord:
        return FireRecord(self.workspace)

    @cached_property
    def pager(self) -> Pager:
        return Pager(self.workspace)


class Night:
    """A replay of an earlier night works on drafts of the stores, and so changes nothing."""

    def __init__(self, run: Run, region: Region) -> None:
        self.run, self.region = run, region
        self.workspace, self.now, self.tasks = run.workspace, run.now, run.tasks
        self.publication = Publication(run.workspace, region, run.now, may_be_replay=run.is_as_of)
        self.is_replay = self.publication.is_replay
        state = self.publication.state
        self.stamps = Stamps(run.workspace, None) if self.is_replay else state.stamps()
        self.report = NightReport(region.name, run.now, is_replay=self.is_replay)
        # By the name of each stage that has failed.
        self.errors: dict[str, Exception] = {}
        # Why FIRMS's detections do not reach to now, if they don't.
        self.stall: str | None = None
        # Whether the quick pull left something for the patient one.
        self.awaits_data = False
        # The recent detections with their answers, if those could not be stored.
        self.unstored: pd.DataFrame | None = None
        # What the last alerts were decided from.
        self.decided_from: str | None = None
        # Whether every target then had its news. Regions may be told of in separate turns.
        self.is_up_to_date = False

    @property
    def error(self) -> Exception | None:
        return next(iter(self.errors.values()), None)

    @cached_property
    def scored(self) -> ScoredDetections:
        return (
            ScoredDetections(self.workspace, is_draft=True) if self.is_replay else self.run.scored
        )

    @cached_property
    def record(self) -> FireRecord:
        if not self.is_replay:
            return self.run.record
        record = FireRecord(self.workspace, is_draft=True)
        record.rewind(self.now)
        return record

    def last_week(self) -> Selection:
        days = DayRange((self.now - _OPEN_FOR).date(), self.now.date())
        return Selection(self.workspace, self.region, days, self.now)

    def open_days(self) -> Selection:
        """The days that may have changed since the last run, and old gaps that are now filled."""
        first, gaps = self._first_open_day(), self.publication.gaps
        if gaps:
            watched = watched_days(self.workspace, self.region, DayRange(min(gaps), first))
            first = min([first, *(gaps & watched)])
        return Selection(self.workspace, self.region, DayRange(first, self.now.date()), self.now)

    def history_days(self) -> DayRange:
        """The days before the last week that are kept filled."""
        first = self.now.date() - timedelta(days=self.workspace.settings.history_days)
        first = min([first, self._first_open_day(), *self.publication.gaps])
        return DayRange(first, self.last_week().days.first - timedelta(days=1))

    def is_current(self, name: str, stamp: str) -> bool:
        """Whether something that also changes with the time of day can be left as it is."""
        if not self.stamps.is_current(name, stamp):
            return False
        if self.stamps.is_recent(name, self.now, timedelta(0)):
            return True
        is_busy = len(self.scored.read(self.open_days())) > _BUSY_DETECTIONS
        return is_busy and self.stamps.is_recent(name, self.now, _LEFT_FOR)

    def _first_open_day(self) -> date:
        return ((self.publication.previous or self.now) - _OPEN_FOR).date()
