"""The stages of a night that fetch from outside services."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from firesift.core.coverage import DayRange
from firesift.core.errors import FiresiftError, InputError, ServiceError
from firesift.core.scars import FOLLOWED_FOR
from firesift.core.watch import LONGEST_DELAY
from firesift.flows.context.nightly import add_context
from firesift.flows.context.source import ContextSource
from firesift.flows.context.sources import nightly_sources
from firesift.flows.danger.layer import publish_danger
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.summaries import update_summaries
from firesift.flows.detections.unstored import QUICK_SECONDS
from firesift.flows.lists.fetch import (
    AFTER_AN_ALERT,
    BEFORE_AN_ALERT,
    ListFetch,
    lacking,
    what_is_lacking,
)
from firesift.flows.modelling.registry import load_model
from firesift.flows.night.night import Night
from firesift.flows.offline import within_reach
from firesift.flows.scans.pull import pull_scans
from firesift.flows.scars import map_scars
from firesift.flows.tasks import Progress, Tasks
from firesift.storage.stamps import file_stamp, stamp_of
from firesift.storage.watch_log import WatchLog
from firesift.storage.watched import unwatched_days, watched_days
from firesift.storage.workspace import Workspace

_FAILURES_IN_A_ROW = 2
# With no history a plant can pass for a fire, so a first night gives that a short while.
_FIRST_HISTORY_SECONDS = 60
_FIRST_HISTORY_SILENCE_SECONDS = 10
_INPUTS_SECONDS = 6
# Three years of a country can take two or three of FIRMS's ten-minute quotas.
_HISTORY_SECONDS = 3600
# In the latest layer, or new in one run.
_SCARS_A_DAY = 30
_BUSY_REGION_ROWS = 2000


def pull_quickly(night: Night) -> None:
    """A silent endpoint must not hold up the alerts from the other satellites."""
    progress = Progress(failures_in_a_row=1, given_up=night.run.slow_sources)
    _pull_recent(night, night.workspace.impatient(QUICK_SECONDS), progress)
    night.awaits_data = bool(progress.failures or progress.given_up)
    night.report.new_detections += progress.new
    night.report.warn(*progress.notes)


def pull_patiently(night: Night) -> None:
    night.awaits_data, progress = False, Progress(_FAILURES_IN_A_ROW)
    _pull_recent(night, night.workspace, progress)
    night.report.add(progress)


def _pull_recent(night: Night, workspace: Workspace, progress: Progress) -> None:
    now, week = night.now, night.last_week().days
    pull = FirmsPull(workspace, night.region, week, now, progress)
    pull.run(night.tasks)

    night.stall = None
    is_current = pull.newest_day is not None and pull.newest_day >= (now - LONGEST_DELAY).date()
    # A replayed night is settled, and so there is nothing to pull.
    if not is_current and (
        progress.failures or now.date() not in watched_days(workspace, night.region, week)
    ):
        night.stall = "; ".join([*progress.failures, *progress.notes][:2]) or "it holds none"
    elif night.publication.previous is None:
        # What comes quickly. `pull_history` gets the rest, and reports what fails.
        impatient = workspace.impatient(_FIRST_HISTORY_SILENCE_SECONDS)
        history = Progress(failures_in_a_row=1, deadline=time.time() + _FIRST_HISTORY_SECONDS)
        FirmsPull(impatient, night.region, night.history_days(), now, history).run(night.tasks)
        progress.new += history.new


def fetch_scans(night: Night) -> None:
    failures = pull_scans(night.workspace, night.region, night.now)
    night.report.warn(*(f"Scans are missing: {each}" for each in failures))


def require_recent(night: Night) -> None:
    """It comes after the alerts, so that a fire in whatever did arrive is told."""
    if night.stall:
        today = night.now.date()
        raise ServiceError(
            f"FIRMS gave no detections of {today}, so the last layer stays: {night.stall}"
        )


def require_watch(night: Night) -> None:
    """Other satellites may work, but a run that has lost the sharpest is no success."""
    if blind_spell := WatchLog(night.workspace).blind_spell(night.region, night.now):
        raise ServiceError(blind_spell)


def sources_read_by_model(workspace: Workspace) -> list[ContextSource]:
    inputs = set(load_model(workspace).card.inputs)
    return [each for each in nightly_sources(workspace.settings) if inputs & set(each.inputs)]


def fetch_inputs_briefly(night: Night) -> None:
    """The serving model's context, and lists that are missing altogether, until a deadline.

    Later stages fetch the rest, and report what fails.
    """
    settings, deadline = night.workspace.settings, time.time() + _INPUTS_SECONDS

    def fetch() -> None:
        with suppress(FiresiftError):
            sources = within_reach(sources_read_by_model(night.workspace), settings)
            add_context(night.last_week(), sources, Tasks(), deadline)

    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    if not settings.lists and lacking(settings):
        limits = BEFORE_AN_ALERT
        if night.publication.previous:  # a later night waits only if they were never asked for
            limits = replace(limits, hold_off=timedelta.max)
        ListFetch(settings, limits).run()
    thread.join(max(deadline - time.time(), 0))


def fetch_lists(night: Night) -> None:
    settings = night.workspace.settings
    failures = ListFetch(settings, AFTER_AN_ALERT, night.now).run()
    night.report.warn(*failures)
    if failures and (lack := what_is_lacking(settings)):
        night.report.warn(lack)


def pull_history(night: Night) -> None:
    days = night.history_days()
    progress = Progress(_FAILURES_IN_A_ROW, time.time() + _HISTORY_SECONDS, wait_for_quota=True)
    FirmsPull(night.workspace, night.region, days, night.now, progress).run(night.tasks)
    night.report.add(progress)
    to_now = DayRange(days.first, night.now.date())
    gaps = unwatched_days(night.workspace, night.region, to_now, night.now)
    night.report.gaps = [str(gap) for gap in gaps]


def summarise_history(night: Night) -> None:
    """A small region reads little history, and must not pay for a large neighbour's."""
    if max(sum(night.report.classes.values()), night.report.new_detections) >= _BUSY_REGION_ROWS:
        update_summaries(night.workspace, before=night.now.date())  # each hour adds to today's file


def rate_danger(night: Night) -> None:
    """Once a day."""

    def stamp() -> str:
        return stamp_of(night.now.date(), file_stamp(night.publication.layer("danger")))

    if not night.workspace.settings.danger or night.stamps.is_current("danger", stamp()):
        return
    try:
        with night.publication.unless_in_use():
            folder = night.publication.folder
            publish_danger(night.workspace, night.region, night.now.date(), folder)
            night.stamps.record({"danger": stamp()})
    except (ServiceError, InputError) as error:
        night.report.fail(f"danger, {error}")


def fetch_context(night: Night) -> None:
    settings = night.workspace.settings
    try:
        sources = within_reach(nightly_sources(settings), settings)
    except InputError as error:
        night.report.fail(str(error))
        return
    added = add_context(night.last_week(), sources, night.tasks, deadline=float("inf"))
    night.report.fail(*added.failures)
    night.report.warn(*added.notes)


def fetch_scars(night: Night) -> None:
    """Once a day, if the night fetches Sentinel-2 at all."""
    settings, today = night.workspace.settings, night.now.date()
    names = [source.name for source in within_reach(nightly_sources(settings), settings)]
    if "ndvi" in names and not night.stamps.is_current("scars", str(today)):
        progress = Progress(_FAILURES_IN_A_ROW, time.time() + 60 * settings.context_minutes)
        days = DayRange(today - FOLLOWED_FOR, today)
        map_scars(night.record, night.region, days, night.now, progress, night.tasks, _SCARS_A_DAY)
        night.report.warn(*(f"scars, {text}" for text in [*progress.failures[:1], *progress.notes]))
        night.stamps.record({"scars": str(today)})
