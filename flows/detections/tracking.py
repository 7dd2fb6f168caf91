"""Carry a region's events from night to night, and note which of them people have been told of."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd

from firesift.core import schema
from firesift.core.context import as_table
from firesift.features.events import LINK_DAYS, MEMBER_COLUMNS, assign_events, describe_events
from firesift.features.linking import reprocessed_as
from firesift.storage.superseding import among

# Beside a detection's own columns: its event, and whether that was in a digest or its own message.
_CARRIED = {"event": "str", "born_as": "str", "listed": "boolean", "alerted": "boolean"}
_SCORED_TYPES = schema.DTYPES | {"usual": "bool", "land_cover": "str"}
_TYPES = {name: _SCORED_TYPES[name] for name in MEMBER_COLUMNS} | _CARRIED
# The week that each night scores again, and the days across which a fire can link.
_KEPT_FOR = timedelta(days=7 + LINK_DAYS)


@dataclass(frozen=True)
class Tracked:
    """A region's events, and the fire detections that are their members."""

    members: pd.DataFrame
    events: pd.DataFrame
    # To be handed to the next call of `track`.
    outlines: pd.DataFrame

    def untold(self, how: str, since: datetime) -> pd.DataFrame:
        """Events with unusual heat after `since`, of which no part was `listed`, or `alerted`."""
        members = self.members
        recent = members["event"][(members["acquired_at"] > since) & ~members["usual"]]
        told = members["event"][members[how].fillna(False)]
        return self.events[among(self.events["id"], recent) & ~among(self.events["id"], told)]

    def told(self, **events: pd.DataFrame) -> pd.DataFrame:
        """The members, with these events and all their parts marked as `listed` or `alerted`."""
        members = self.members
        # An event that only a plant's usual heat has kept alive is news again if it flares up.
        lull = _last_seen(members) - _last_seen(members, ignoring=members["usual"])
        marks = {}
        for how, chosen in events.items():
            was_told = members[how].fillna(False).groupby(members["event"]).transform("any")
            is_told = was_told | among(members["event"], chosen["id"])
            marks[how] = is_told & ~(lull > timedelta(days=LINK_DAYS))
        return as_table(members.assign(**marks), _TYPES)


def _last_seen(members: pd.DataFrame, ignoring: pd.Series | None = None) -> pd.Series:
    """For each member, the time of its event's last detection."""
    times = members["acquired_at"] if ignoring is None else members["acquired_at"].mask(ignoring)
    return times.groupby(members["event"]).transform("max")


def track(
    earlier: pd.DataFrame | None,
    scored: pd.DataFrame,
    start: datetime | None,
    now: datetime,
    outlines: pd.DataFrame | None = None,
) -> Tracked:
    """Group fire detections into events, keeping the ids and marks of the `earlier` members.

    `scored` holds every detection from `start` on. Members from before then come from `earlier`.
    """
    earlier = as_table([] if earlier is None else earlier, _TYPES)
    kept = earlier[earlier["acquired_at"] < start] if start else earlier[:0]
    fires = as_table(scored[scored["class"] == schema.CLASSES[schema.FIRE]], _TYPES)[MEMBER_COLUMNS]
    # By position and time, since a row's id changes when FIRMS reprocesses it.
    same_detection = reprocessed_as(fires, earlier)
    carried = earlier[list(_CARRIED)].reindex(same_detection).set_axis(fires.index)
    members = assign_events(as_table(pd.concat([kept, fires.join(carried)]), _TYPES))
    if start:
        members = members[_last_seen(members) >= now - _KEPT_FOR].reset_index(drop=True)
    return Tracked(members, *describe_events(members, pd.Timestamp(now), outlines))
