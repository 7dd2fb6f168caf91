"""Carry a region's events from night to night, and note which of them people have been told of."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd

from firesift.core import schema
from firesift.core.context import as_table
from firesift.features.events import LINK_DAYS, MEMBER_COLUMNS, assign_events, describe_events
from firesift.features.linking import reprocessed_as

# Beside a detection's own columns: its event, and whether that was in a digest or its own message.
_CARRIED = {"event": "str", "born_as": "str", "listed": "boolean", "alerted": "boolean"}
_TYPES = {name: (schema.DTYPES | {"usual": "bool"})[name] for name in MEMBER_COLUMNS} | _CARRIED


@dataclass(frozen=True)
class Tracked:
    members: pd.DataFrame
    events: pd.DataFrame

    def untold(self, how: str, since: datetime) -> pd.DataFrame:
        """Events with unusual heat after `since`, of which no part was `listed`, or `alerted`."""
        members = self.members
        recent = members["event"][(members["acquired_at"] > since) & ~members["usual"]]
        told = members["event"][members[how].fillna(False)]
        return self.events[self.events["id"].isin(recent) & ~self.events["id"].isin(told)]

    def told(self, **events: pd.DataFrame) -> pd.DataFrame:
        """The members, with these events and all their parts marked as `listed` or `alerted`."""
        members = self.members
        marks = {
            how: members[how].fillna(False).groupby(members["event"]).transform("any")
            | members["event"].isin(chosen["id"])
            for how, chosen in events.items()
        }
        return as_table(members.assign(**marks), _TYPES)


def track(
    earlier: pd.DataFrame | None, scored: pd.DataFrame, start: datetime | None, now: datetime
) -> Tracked:
    """`scored` holds every detection from `start` on, and `earlier` the rest of their events."""
    earlier = as_table([] if earlier is None else earlier, _TYPES)
    # An event that only a plant's usual heat has kept alive is news again if it flares up.
    times = earlier["acquired_at"].groupby(earlier["event"]).transform("max")
    unusual = (
        earlier["acquired_at"].mask(earlier["usual"]).groupby(earlier["event"]).transform("max")
    )
    earlier.loc[times - unusual > timedelta(days=LINK_DAYS), ["listed", "alerted"]] = False
    kept = earlier[:0]
    if start:
        kept = earlier[
            (earlier["acquired_at"] < start) & (times >= start - timedelta(days=LINK_DAYS))
        ]
    fires = as_table(scored[scored["class"] == schema.CLASSES[schema.FIRE]], _TYPES)[MEMBER_COLUMNS]
    # By position and time, since a row's id changes when FIRMS reprocesses it.
    carried = earlier[list(_CARRIED)].reindex(reprocessed_as(fires, earlier)).set_axis(fires.index)
    members = assign_events(as_table(pd.concat([kept, fires.join(carried)]), _TYPES))
    return Tracked(members, describe_events(members, pd.Timestamp(now)))
