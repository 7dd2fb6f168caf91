"""Tell people what is news of a region's fires, and note what they were told."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.alerts import delivery
from firesift.alerts.compose import Composer
from firesift.alerts.news import Change, FireState, News, as_told, most_told, news_of
from firesift.alerts.routing import Router
from firesift.alerts.sites import site_news, unusual_sites
from firesift.alerts.states import FireStates, areas_by_id, merged_ids
from firesift.alerts.vanished import withdrawal
from firesift.alerts.wording import Item, one_line
from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.region import Region
from firesift.fires.facts.listed import with_facts
from firesift.fires.record import FireRecord
from firesift.storage.alert_history import KEPT_FOR, AlertHistory, AlertTimes
from firesift.storage.outbox import Message
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# After a long stop, fires that ended before this go in the layers and raise nothing.
_OLD_NEWS = timedelta(days=3)
_MESSAGES_PER_RUN = 10
# This leaves room for summaries, which a service may split, and for a word to the operator.
_SINGLES_PER_RUN = 6
# The regions of one run, and their follow-ups, share its messages.
_ONE_RUN = timedelta(minutes=30)
_BETWEEN_DIGESTS_OF_SPECKS = timedelta(hours=6)
_NOTE_LENGTH = 500


def announce(
    workspace: Workspace,
    region: Region,
    record: FireRecord,
    scored: pd.DataFrame,
    now: datetime,
    previous_run: datetime | None,
) -> int:
    """Queue the messages about a region's fires, and give the number of new fires told."""
    latest = timedelta(hours=workspace.settings.latest_hours)
    since = max((previous_run or now) - latest, now - _OLD_NEWS)
    with workspace.lock("told"):
        store = AlertHistory(workspace)
        times = store.times()

        first = min(since, store.oldest_open(after=now - KEPT_FOR) or since)
        fires = record.fires(now, region, DayRange(first.date(), now.date()))
        # A followed fire that has lost its latest detections may lie before those days.
        if unseen := store.followed() - _all_ids(fires):
            earlier = record.fires(now, region, ids=unseen)
            fires = pd.concat([fires, earlier], ignore_index=True).drop_duplicates("id")
        items = _fire_items(workspace, store, record, fires, since, now)
        items += _vanished_items(store, record, unseen, now)
        items += _site_items(workspace, store, scored, since, now)
        if any(not (item.news.can_wait or item.news.deserves_message) for item in items):
            times.digests[region.name] = now
        elif _is_within(times.digests.get(region.name), _BETWEEN_DIGESTS_OF_SPECKS, now):
            items = [item for item in items if not item.news.can_wait]
        elif any(item.news.can_wait for item in items):
            times.digests[region.name] = now

        composer = Composer(Router(workspace), region.name, workspace.address, now)
        items = _with_facts(record, items, now)
        # Queued first: a run that is stopped between the two may repeat an alert, but loses none.
        delivery.queue(workspace, _messages_within_limit(workspace, composer, items, times))
        _note(store, items, now)
        store.keep_times(times)
    new = sum(Change.NEW in item.news.changes for item in items)
    _log.info("Fires with news: %d. New: %d", len(items), new)
    return new


def announce_withdrawal(
    workspace: Workspace, fire_id: str, new_class: str, note: str | None, by: str, now: datetime
) -> list[str]:
    """Tell all who heard of a fire that a person has dismissed it, and give any warnings.

    With the class of a fire as `new_class`, it tells them that the dismissal no longer stands.
    """
    record = FireRecord(workspace)
    fires = record.fires(now, ids=[record.current_id(fire_id) or fire_id])
    if fires.empty:
        return []
    (row,) = fires.to_dict("records")
    is_dismissed = new_class != schema.CLASSES[schema.FIRE]
    if is_dismissed:
        change, deed = Change.WITHDRAWN, f"marked it as {new_class.replace('_', ' ')}, not a fire"
    else:
        change, deed = Change.RESTORED, "taken the dismissal back"
    remark = f"{one_line(by)} has {deed}."
    if note:
        remark += f" Note: {one_line(note, _NOTE_LENGTH)}"
    with workspace.lock("told"):
        store = AlertHistory(workspace)
        before = most_told(list(store.of([row["id"], *merged_ids(row)]).values()))
        was_withdrawn = before is not None and before.state == "withdrawn"
        if not is_dismissed and not was_withdrawn:
            return []
        states = FireStates(workspace, record, fires, now, now)
        fire = replace(states.fire(row, is_followed=True), is_dismissed=is_dismissed)
        news = News(fire, [change], before, as_told(fire, before, workspace.settings, now))
        item = Item(news, row, states.assets[fire.id], remark=remark)
        if is_dismissed != was_withdrawn:
            (item,) = _with_facts(record, [item], now)
            composer = Composer(Router(workspace), None, workspace.address, now)
            delivery.queue(workspace, composer.to_all(item))
        _note(store, [item], now)
    return delivery.deliver(workspace)


def _is_within(moment: datetime | None, span: timedelta, now: datetime) -> bool:
    """A moment in the future, from a clock that ran fast, holds nothing back."""
    return moment is not None and timedelta(0) <= now - moment < span


def _note(store: AlertHistory, items: Sequence[Item], now: datetime) -> None:
    parts = [name for item in items if "merged" in item.row for name in merged_ids(item.row)]
    store.update({item.news.fire.id: item.news.after for item in items}, now, gone=parts)


def _fire_items(
    workspace: Workspace,
    store: AlertHistory,
    record: FireRecord,
    fires: pd.DataFrame,
    since: datetime,
    now: datetime,
) -> list[Item]:
    if fires.empty:
        return []
    rows = fires.to_dict("records")
    told = store.of({name for row in rows for name in [row["id"], *merged_ids(row)]})
    states = FireStates(workspace, record, fires, since, now)
    items = []
    for row in rows:
        parts = [name for name in [row["id"], *merged_ids(row)] if name in told]
        before = most_told([told[name] for name in parts])
        fire = states.fire(row, is_followed=before is not None and before.is_followed)
        if news := news_of(fire, before, workspace.settings, now):
            joined = [name for name in parts if name != fire.id and told[name].is_followed]
            items.append(Item(news, row, states.assets[fire.id], joined))
    return items


def _all_ids(fires: pd.DataFrame) -> set[str]:
    return {*fires["id"], *fires["merged"].dropna().str.split(",").explode()}


def _vanished_items(
    store: AlertHistory, record: FireRecord, ids: set[str], now: datetime
) -> list[Item]:
    if not ids:
        return []
    try:
        vanished = record.vanished(ids)
    except WorkspaceError as error:  # it must not cost a night its alerts
        _log.warning("The next run looks for fires that have left the record: %s", error)
        return []
    return [withdrawal(name, told, now) for name, told in store.of(vanished).items()]


def _site_items(
    workspace: Workspace, store: AlertHistory, scored: pd.DataFrame, since: datetime, now: datetime
) -> list[Item]:
    sites = unusual_sites(scored, since)
    if sites.empty:
        return []
    sites = sites.assign(geometry=np.asarray(shapely.points(*schema.coordinates(sites))))
    areas, told = areas_by_id(workspace, sites), store.of(list(sites["id"]))
    items = []
    for row in sites.to_dict("records"):
        site = FireState(
            id=row["id"],
            last_seen=row["last_seen"],
            area_km2=0,
            growth_km2=0,
            peak_frp=row["frp"],
            frp=row["frp"],
            at_site=True,
            areas=areas.get(row["id"], frozenset()),
        )
        if news := site_news(site, told, now):
            items.append(Item(news, row))
    return items


def _with_facts(record: FireRecord, items: Sequence[Item], now: datetime) -> list[Item]:
    """Only fires with news are looked up, since the list of towns is slow to load."""
    if not items:
        return []
    plain = pd.DataFrame([item.row for item in items])
    # A site, or a fire that has left the record, lacks these two.
    plain["first_seen"] = [item.row.get("first_seen") or item.row["last_seen"] for item in items]
    plain["active"] = [bool(item.row.get("active")) for item in items]
    added = with_facts(record, plain, now).drop(columns=plain.columns).to_dict("records")
    return [
        replace(item, row={**item.row, **more}) for item, more in zip(items, added, strict=True)
    ]


def _messages_within_limit(
    workspace: Workspace, composer: Composer, items: Sequence[Item], times: AlertTimes
) -> list[Message]:
    """Each audience's messages. It notes in `times` how many were about single fires."""
    now, messages = composer.now, []
    # Each region may need a summary, and the operator a word.
    most = min(_SINGLES_PER_RUN, _MESSAGES_PER_RUN - len(workspace.settings.region) - 1)
    earlier, times.singles = times.singles, {}
    for audience in composer.router.audiences:
        sent = [each for each in earlier.get(audience.name, []) if _is_within(each, _ONE_RUN, now)]
        own = composer.messages(items, audience, room=max(most - len(sent), 0))
        times.singles[audience.name] = sent + [now for each in own if each.key.startswith("event ")]
        messages += own
    return messages
