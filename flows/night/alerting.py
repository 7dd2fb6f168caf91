"""The stages of a night from the record of fires to the alerts."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from firesift.alerts.current import RegionView
from firesift.alerts.targets import addresses_stamp, has_addresses
from firesift.core.errors import WorkspaceError
from firesift.fires.facts.listed import facts_stamp
from firesift.fires.sites import site_ids
from firesift.flows.night.night import Night
from firesift.flows.night.tracking import has_fallen_behind
from firesift.storage.notes import NEWS_FOR
from firesift.storage.stamps import stamp_of


def fires_stamp(night: Night) -> str:
    """Of all that the news of fires and their layers are made from, apart from the time of day."""
    workspace, now = night.workspace, night.now
    return stamp_of(
        night.scored.stamps(night.open_days().days),
        night.record.stamp(),
        facts_stamp(workspace, now),
        workspace.settings,
        night.region.area.wkb,
        now.date(),
    )


def decide_what_to_say(nights: Sequence[Night]) -> None:
    run, views = nights[0].run, []
    if not has_addresses(run.workspace.settings):
        return
    for night in nights:
        stamp = stamp_of(fires_stamp(night), addresses_stamp(run.workspace.settings))
        is_final = not (has_fallen_behind(night) or night.awaits_data)
        if not (is_final and night.is_current("decide", stamp)):
            views.append(_view(night))
            night.decided_from = stamp if is_final else None
    if views:
        run.pager.decide(views)


def _view(night: Night) -> RegionView:
    rows = night.scored.read(night.open_days()) if night.unstored is None else night.unstored
    scored_until = night.now
    if has_fallen_behind(night):
        scored_until = night.publication.previous or night.now - NEWS_FOR
    at_sites = _at_sites(night, rows)
    return RegionView(
        night.region, night.record, night.now, scored_until, at_sites, night.awaits_data
    )


def _at_sites(night: Night, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(site_id=site_ids(night.workspace, rows)).dropna(subset="site_id")
    return rows[night.record.event_ids(rows).isna()]


def send_alerts(nights: Sequence[Night]) -> None:
    run = nights[0].run
    run.outcome = run.pager.send(run.now, fires_only=True)
    for night in nights:
        if night.decided_from and run.outcome.is_up_to_date and "decide" not in night.errors:
            with suppress(WorkspaceError):
                night.stamps.record({"decide": night.decided_from}, run.now)
        night.decided_from, night.is_up_to_date = None, run.outcome.is_up_to_date
