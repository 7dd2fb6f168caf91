"""Turn a run's news into each audience's messages."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
import shapely

from firesift.alerts import wording
from firesift.alerts.delivery import message
from firesift.alerts.news import Change
from firesift.alerts.routing import Router, addressed
from firesift.alerts.wording import Item
from firesift.core.alerts import Severity, severity_rank
from firesift.storage.files import fingerprint
from firesift.storage.outbox import MACHINES, Audience, Message

_FIRES_PER_POST = 500


@dataclass(frozen=True)
class Composer:
    router: Router
    region: str | None
    # The workspace's address, for the command that dismisses a fire.
    workspace: str
    now: datetime

    def _wanted(self, items: Sequence[Item], audience: Audience) -> list[Item]:
        return [
            item
            for item in wording.by_importance(items)
            if self.router.wants(audience, item.news.areas, item.news.after.severity)
        ]

    def messages(self, items: Sequence[Item], audience: Audience, room: int) -> list[Message]:
        """At most `room` messages about single fires, and one summary of all the rest."""
        items = self._wanted(items, audience)
        if audience.name == MACHINES:
            posts = self._posts(items) if audience.recipients else []
            return [addressed(post, audience) for post in posts]
        singles = [item for item in items if item.news.deserves_message][:room]
        alone = {item.news.fire.id for item in singles}
        rest = [item for item in items if item.news.fire.id not in alone]
        messages = [self._single(item) for item in singles]
        if rest:
            messages.append(self._summary(rest))
        return [addressed(each, audience) for each in messages]

    def to_all(self, item: Item) -> list[Message]:
        """A message of its own for each audience that wants it, however small the fire."""
        messages = []
        for audience in self.router.audiences:
            if audience.name == MACHINES:
                messages += self.messages([item], audience, room=0)
            elif self._wanted([item], audience):
                messages.append(addressed(self._single(item), audience))
        return messages

    def _single(self, item: Item) -> Message:
        key = f"event {item.news.fire.id} {item.news.changes[0]} {_fingerprint([item])}"
        title, body = wording.title(item, self.region), wording.body(item, self.workspace)
        return message(key, title, body, self.now, _severity([item]))

    def _summary(self, items: Sequence[Item]) -> Message:
        key = f"digest {self.region} {_fingerprint(items)}"
        title = wording.summary_title(items, self.region or "firesift")
        body = wording.summary_body(items, self.workspace)
        return message(key, title, body, self.now, _severity(items))

    def _posts(self, items: Sequence[Item]) -> Iterator[Message]:
        fires = [item for item in items if Change.UNUSUAL_HEAT not in item.news.changes]
        for start in range(0, len(fires), _FIRES_PER_POST):
            part = fires[start : start + _FIRES_PER_POST]
            key, title = f"post {_fingerprint(part)}", f"GeoJSON of {len(part)} fires"
            yield message(key, title, self._geojson(part), self.now)

    def _geojson(self, items: Sequence[Item]) -> str:
        rows = pd.DataFrame([item.row for item in items]).drop(columns="geometry")
        rows = rows.assign(
            news=[",".join(item.news.changes) for item in items],
            severity=[item.news.after.severity for item in items],
            told_at=self.now,
        )
        properties = json.loads(rows.to_json(orient="records", date_format="iso", date_unit="s"))
        features = [
            {
                "type": "Feature",
                "id": each["id"],
                "geometry": json.loads(shapely.to_geojson(item.row["geometry"])),
                "properties": each,
            }
            for item, each in zip(items, properties, strict=True)
        ]
        return json.dumps({"type": "FeatureCollection", "features": features})


def _severity(items: Sequence[Item]) -> Severity:
    """How loudly a message arrives. The end of a fire wakes nobody."""
    severities = [item.news.after.severity for item in items if not item.news.is_relief]
    return max(severities, key=severity_rank, default="info")


def _fingerprint(items: Sequence[Item]) -> str:
    """The same when a stopped run is repeated, and different for any later news."""
    facts = []
    for item in items:
        news, fire = item.news, item.news.fire
        told_at = news.before.at if news.before else None
        size = f"{fire.last_seen} {fire.area_km2} {fire.peak_frp} {fire.assets}"
        facts.append(f"{fire.id} {','.join(news.changes)} {size} {told_at}")
    return fingerprint("\n".join(sorted(facts)))
