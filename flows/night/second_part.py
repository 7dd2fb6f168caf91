"""A night's follow-up: lists, history, fire danger, context, the season and tidying.

No alert waits for it.
"""

import logging
import time
from contextlib import ExitStack

import pandas as pd

from firesift.alerts import delivery
from firesift.alerts.failures import failure_reported, tell_operator
from firesift.core.coverage import DayRange
from firesift.core.errors import BusyError, InputError, ServiceError, WorkspaceError
from firesift.core.region import Region
from firesift.flows.context.nightly import add_context
from firesift.flows.context.sources import nightly_sources
from firesift.flows.danger.layer import publish_danger
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.summaries import update_summaries
from firesift.flows.lists.cache import lists_at_hand
from firesift.flows.lists.fetch import AFTER_AN_ALERT, ListFetch, what_is_lacking
from firesift.flows.lists.night import note_lists_in_use
from firesift.flows.night.days import history_days, last_week
from firesift.flows.night.first_part import FAILURES_IN_A_ROW
from firesift.flows.night.refresh import refresh, sources_read_by_model
from firesift.flows.night.report import NightReport
from firesift.flows.offline import within_reach
from firesift.flows.orchestration.retention import prune, prune_runs
from firesift.flows.tasks import Progress, Tasks
from firesift.outputs.gis.night import publish_season
from firesift.storage.files import remove_stale_drafts
from firesift.storage.publication import Publication, RegionState
from firesift.storage.selection import Selection
from firesift.storage.watched import unwatched_days
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Three years of a country can take two or three of FIRMS's ten-minute quotas.
_HISTORY_SECONDS = 3600
# In the latest layer, or new in one run.
_BUSY_REGION_ROWS = 2000


def follow_up(
    workspace: Workspace, region_text: str, night: NightReport, tasks: Tasks
) -> NightReport:
    """Complete `night`, which the first part gave, and return it."""
    with (
        failure_reported(workspace, f"follow-up of {region_text}", night.as_of),
        ExitStack() as held,
    ):
        region = find_region(workspace, region_text)
        try:
            held.enter_context(workspace.lock(f"follow-up-{region.name}", wait=False))
        except BusyError:
            _log.info("An earlier run is still fetching history or context, and is left to it.")
            return night
        _FollowUp(workspace, region, night, tasks).run()
    return night


class _FollowUp:
    def __init__(
        self, workspace: Workspace, region: Region, night: NightReport, tasks: Tasks
    ) -> None:
        self._workspace = workspace
        self._region = region
        self._night = night
        self._tasks = tasks
        self._now = night.as_of

    def run(self) -> None:
        if not self._night.is_replay and delivery.has_silent_address():
            self._night.warn(*delivery.deliver(self._workspace))
        if self._fetch_lists():  # first, since history can take an hour
            self._refresh(None)
        has_more_history = self._pull_history()
        self._summarise()
        danger = self._rate_danger()
        if has_more_history or danger is not None:
            self._refresh(danger)
        if self._add_context():
            self._refresh(danger)
        if not self._night.is_replay:
            self._night.warn(*publish_season(self._workspace, self._now))  # before layers expire
            self._tidy_once_a_day()
            self._night.warn(*tell_operator(self._workspace, self._now))

    def _tidy_once_a_day(self) -> None:
        state = RegionState(self._workspace, self._region.name)
        today = {"day": str(self._now.date())}
        if state.read("tidied") == today:
            return
        try:
            remove_stale_drafts(self._workspace.root)
            prune(self._workspace, self._now)
            prune_runs(self._workspace, self._now)
        except (OSError, WorkspaceError) as error:
            self._night.warn(f"Old files could not be removed: {error}")
        state.write("tidied", today)

    def _publication(self) -> Publication:
        return Publication(self._workspace, self._region, self._now, may_be_replay=True)

    def _fetch_lists(self) -> bool:
        """Whether the lists now differ from those that the first part scored with."""
        settings = self._workspace.settings
        before = lists_at_hand(settings).lists.fingerprint
        failures = ListFetch(settings, AFTER_AN_ALERT, self._now).run()
        self._night.warn(*failures)
        if failures and (lack := what_is_lacking(settings)):
            self._night.warn(lack)
        # They may also have come after the first part stopped waiting, or through another run.
        is_new_to_region = note_lists_in_use(settings, self._publication())
        return is_new_to_region or lists_at_hand(settings).lists.fingerprint != before

    def _pull_history(self) -> bool:
        """Whether it brought anything that can change a score or a layer."""
        publication = self._publication()
        days = history_days(self._workspace, publication, self._now)
        days = DayRange(min([days.first, *publication.gaps]), days.last)
        to_now = DayRange(days.first, self._now.date())
        gaps_before = unwatched_days(self._workspace, self._region, to_now, self._now)
        progress = Progress(FAILURES_IN_A_ROW, time.time() + _HISTORY_SECONDS, wait_for_quota=True)
        FirmsPull(self._workspace, self._region, days, self._now, progress).run(self._tasks)
        gaps = unwatched_days(self._workspace, self._region, to_now, self._now)
        self._night.new_detections += progress.new
        self._night.gaps = [str(gap) for gap in gaps]
        self._night.fail(*progress.failures)
        self._night.warn(*progress.notes)
        return progress.new > 0 or gaps != gaps_before

    def _summarise(self) -> None:
        """A small region reads little history, and must not pay for a large neighbour's."""
        night = self._night
        if max(sum(night.classes.values()), night.new_detections) >= _BUSY_REGION_ROWS:
            # Each hour adds to today's file.
            update_summaries(self._workspace, before=self._now.date())

    def _rate_danger(self) -> pd.DataFrame | None:
        """Today's grid, unless it is turned off, is published already, or can't be had."""
        publication, today = self._publication(), self._now.date()
        is_published = publication.state.read("danger").get("today") == str(today)
        if not self._workspace.settings.danger or (
            is_published and publication.layer("danger").exists()
        ):
            return None
        try:
            grid, _ = self._tasks.run(
                "danger", publish_danger, self._workspace, self._region, today, publication.folder
            )
        except (ServiceError, InputError) as error:
            self._night.fail(f"danger, {error}")
            return None
        return grid

    def _add_context(self) -> bool:
        """Whether it brought anything that the serving model reads."""
        try:
            sources = nightly_sources(self._workspace.settings)
        except InputError as error:
            self._night.fail(str(error))
            return False
        read = sources_read_by_model(self._workspace)
        week = Selection(self._workspace, self._region, last_week(self._now), self._now)
        changes_scores = False
        for source in within_reach(sources, self._workspace.settings):
            added = add_context(week, [source], self._tasks, deadline=float("inf"))
            self._night.fail(*added.failures)
            self._night.warn(*added.notes)
            changes_scores |= added.new > 0 and source in read
        return changes_scores

    def _refresh(self, danger: pd.DataFrame | None) -> None:
        with self._workspace.lock(f"night-{self._region.name}"):
            publication = self._publication()
            # A later run that has published meanwhile is not undone. The next one sees the rest.
            if publication.is_replay == self._night.is_replay:
                refresh(
                    self._workspace, self._region, publication, self._night, self._tasks, danger
                )
