"""Send each target a sample of the largest message that it could get, marked as a test."""

import io
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import shapely

from firesift.alerts import messages, posts
from firesift.alerts.messages import Message, Room
from firesift.alerts.news import Change, Fire, News
from firesift.alerts.sending import RunSoFar, Sender
from firesift.alerts.targets import Target, configured_targets
from firesift.connectors.services.background import in_background
from firesift.core.fires import FIRE_TYPES
from firesift.fires.facts.listed import fact_columns
from firesift.storage.received import FireState, Ledger
from firesift.storage.workspace import Workspace

_MARK = "TEST, no real fire. "
_THUMBNAIL_PIXELS = 320, 240


@dataclass(frozen=True)
class SampleResult:
    target: str
    arrived: bool
    detail: str


def send_samples(workspace: Workspace) -> list[SampleResult]:
    """Nothing is recorded, so it changes no later alert."""
    news = [_made_up(number, datetime.now(UTC)) for number in range(posts.FIRES_PER_POST)]
    targets = configured_targets(workspace.settings)
    sending = [in_background(partial(_send, workspace, target, news)) for target in targets]
    return [each.result() for each in sending]


def _send(workspace: Workspace, target: Target, news: list[News]) -> SampleResult:
    def write(room: Room) -> Message:
        shorter = replace(room, length=room.length - len(_MARK))
        message = messages.summary(news, workspace, shorter)
        return Message(_MARK + message.title, message.body, message.severity)

    sender = Sender(workspace, target, Ledger(workspace, None), RunSoFar())
    if target.is_program:
        # Outside `features`, or a program would take them for fires.
        collection = {"type": "FeatureCollection", "features": [], "test": posts.features(news)}
        sender.post(Message(_MARK, "", "info"), collection)
    else:
        sender.tell(write, {"test.jpg": _picture()})
    if not sender.sent:
        return SampleResult(target.label, False, f"It failed: {sender.error}.")
    if target.channel is None:
        return SampleResult(target.label, True, f"It took a post as large as {len(news)} fires.")
    size = len(target.channel.spelt(sender.sent[0].title + sender.sent[0].body).encode())
    detail = "It took one SMS" if target.channel.is_sms else f"It took {size:,} bytes"
    if sender.refusals:
        detail += f", after it had refused {' and '.join(sender.refusals)}"
    elif target.channel.takes_files:
        detail += " and a picture"
    return SampleResult(target.label, True, f"{detail}.")


def _made_up(number: int, now: datetime) -> News:
    name = f"00000000-{number:08}"
    state = FireState(now, now, 60.0, 900.0, 900.0, severity="critical", is_large=True)
    row = dict.fromkeys([*FIRE_TYPES, *fact_columns()]) | {
        **{key: value for key, value in vars(state).items() if key in FIRE_TYPES},
        "id": name,
        "p_fire": 1.0,
        "abroad": None,
        "place": "9 km SW of Testville",
        "geometry": shapely.Point(0, 0).buffer(0.04),
    }
    return News(Fire(name, state, row), [Change.LARGE, Change.NEW])


def _picture() -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.effect_noise(_THUMBNAIL_PIXELS, 20).save(file, "jpeg")
    return file.getvalue()
