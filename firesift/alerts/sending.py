"""Send one target its news, and record what it has received."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from firesift.alerts import messages, posts
from firesift.alerts.messages import Message, Room
from firesift.alerts.news import News
from firesift.alerts.targets import Target
from firesift.connectors.services import notify
from firesift.connectors.services.notify import RefusedError, UnconfirmedError
from firesift.core.errors import ServiceError, WorkspaceError
from firesift.storage.notes import NEWS_FOR, Note, Notes
from firesift.storage.received import Failure, FireState, Ledger
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# With a summary, and one more after the slow downloads, a run sends at most seven about fires.
_SINGLES_PER_RUN = 5
_SINGLE_PHOTOS = 3
_MOST_FAILURES_IN_A_ROW = 12
_SECONDS_PER_TARGET = 120
# What a service gets if it has refused a message.
_BRIEF_LENGTH = 160


@dataclass
class RunSoFar:
    """What one run has done for a target, since a run can alert more than once."""

    singles: int = 0
    # The news that was left over after a summary, and waits for the next run.
    put_off: frozenset[tuple[object, ...]] = frozenset()
    # A target that has timed out is not asked again, or its messages could arrive out of order.
    is_silent: bool = False


class Sender:
    def __init__(
        self, workspace: Workspace, target: Target, ledger: Ledger, so_far: RunSoFar
    ) -> None:
        self._workspace, self._target, self._ledger = workspace, target, ledger
        self._so_far, self.waiting = so_far, 0
        self._deadline = time.monotonic() + _SECONDS_PER_TARGET
        # Only failures use this up.
        self._patience = 0 if so_far.is_silent else notify.patience_seconds(workspace.settings)
        self._failures_in_a_row = 0
        self.sent: list[Message] = []
        self.refusals: list[str] = []
        self.error: ServiceError | None = None

    def send(self, news: Sequence[News], notes: Sequence[Note]) -> None:
        """Fires go first."""
        self.waiting = len(news) + len(notes)
        # An all-clear that is not on record would never be taken back if the fire flared up.
        if any(map(_is_all_clear, news)) and not self._save(even_if_unchanged=True):
            news = [each for each in news if not _is_all_clear(each)]
        if self._target.is_program:
            newest_first = sorted(news, key=lambda each: each.fire.state.last_seen, reverse=True)
            for start in range(0, len(news), posts.FIRES_PER_POST):
                self._post(newest_first[start : start + posts.FIRES_PER_POST])
        else:
            self._tell_of_fires(messages.by_urgency(news))
            self._tell_of_notes(notes)

    def _tell_of_fires(self, news: Sequence[News]) -> None:
        workspace, rest = self._workspace, []
        for each in news:
            has_room = self._so_far.singles < _SINGLES_PER_RUN
            if has_room and each.after.is_followed and not each.is_history:
                self._so_far.singles += self.tell(partial(messages.about_fire, each, workspace))
            else:
                rest.append(each)
        keys = frozenset((each.fire.id, each.fire.state.last_seen, *each.changes) for each in rest)
        if keys - self._so_far.put_off and self.tell(partial(messages.summary, rest, workspace)):
            self._so_far.put_off = keys

    def _tell_of_notes(self, notes: Sequence[Note]) -> None:
        by_title: dict[str, list[Note]] = defaultdict(list)
        photos = [note for note in notes if note.areas is not None]
        for number, note in enumerate(photos):
            by_title[note.title if number < _SINGLE_PHOTOS else "Fire in more photos"].append(note)
        for note in notes:
            if note.areas is None:
                by_title[note.title].append(note)
        for title, group in by_title.items():
            files = Notes(self._workspace).attachments(group[0])
            self.tell(partial(messages.about_notes, group, title), files)

    def tell(self, write: Callable[[Room], Message], files: Mapping[str, bytes] = {}) -> bool:
        """A message that is refused is sent again without its files, and then in brief."""
        channel = self._target.channel
        if channel is None:
            self.error = ServiceError("Apprise can't use it, so run `firesift doctor`")
            return False
        whole, brief = (
            write(Room(min(length, channel.length), channel.spelt))
            for length in (channel.length, _BRIEF_LENGTH)
        )
        attempts = {"a picture": (whole, files)} if files and channel.takes_files else {}
        attempts["the whole text"] = whole, {}
        if brief.body != whole.body:
            attempts["a brief text"] = brief, {}
        earlier_error = self.error
        for what, (message, attached) in attempts.items():
            send = partial(channel.send, message.title, message.body, message.severity, attached)
            if (error := self._attempt(message, send)) is None:
                self.error = earlier_error
                return True
            if not isinstance(error, RefusedError):
                break
            self.refusals.append(what)
        return False

    def _post(self, news: Sequence[News]) -> None:
        """A post that is refused is halved, so that one fire can't hold up the others."""
        earlier_error = self.error
        collection = {"type": "FeatureCollection", "features": posts.features(news)}
        error = self.post(Message(f"GeoJSON of {len(news)} fires", "", "info", news), collection)
        if isinstance(error, RefusedError) and len(news) > 1 and self._may_go_on():
            self.error = earlier_error
            self._post(news[: len(news) // 2])
            self._post(news[len(news) // 2 :])

    def post(self, message: Message, collection: object) -> ServiceError | None:
        settings, address = self._workspace.settings, self._target.address.get_secret_value()
        return self._attempt(message, partial(notify.post_geojson, settings, address, collection))

    def _may_go_on(self) -> bool:
        has_time = self._patience > 0 and time.monotonic() < self._deadline
        return has_time and self._failures_in_a_row < _MOST_FAILURES_IN_A_ROW

    def _attempt(self, message: Message, send: Callable[[float], None]) -> ServiceError | None:
        """The ledger first notes that the message may arrive, in case we never learn if it did."""
        if not self._may_go_on():
            self.error = self.error or ServiceError("no answer in time")
            return ServiceError()
        ledger, before = self._ledger, self._ledger.fires
        reassures = any(map(_is_all_clear, message.named))
        ledger.update({each.fire.id: _in_doubt(each) for each in message.named})
        if not self._save() and reassures:
            ledger.fires = before
            return ServiceError()
        started = time.monotonic()
        try:
            send(self._patience)
        except ServiceError as error:
            self.error = error
            self._patience -= time.monotonic() - started
            self._failures_in_a_row += 1
            self._so_far.is_silent = self._patience <= 0
            if not (reassures or isinstance(error, UnconfirmedError)):
                ledger.fires = before
            return error
        self._failures_in_a_row = 0
        self._record(message)
        return None

    def _record(self, message: Message) -> None:
        told = [*message.named, *message.in_count]
        states = {each.fire.id: each.after for each in message.named if not each.fire.is_past}
        for each in message.in_count:
            states[each.fire.id] = replace(each.after, is_named=each.before is not None)
        self._ledger.update(
            states, gone=[name for each in told for name in (each.fire.id, *each.known)]
        )
        self._ledger.contact.notes |= {note.key: datetime.now(UTC) for note in message.notes}
        self._save()
        self.waiting -= len(told) + len(message.notes)
        self.sent.append(message)
        _log.info("Sent %r to %s", message.title, self._target.label)

    def note_outcome(self, now: datetime, had_all: bool) -> None:
        """A failure is over only if this sender `had_all` that the target was owed."""
        contact, oldest = self._ledger.contact, datetime.now(UTC) - 2 * NEWS_FOR
        contact.notes = {key: at for key, at in contact.notes.items() if at > oldest}
        before = contact.failure
        if self.error:
            contact.failure = Failure(
                label=self._target.label,
                cause=str(self.error),
                since=before.since if before else now,
                waiting=max(self.waiting, before.waiting if before and not had_all else 0),
            )
        elif had_all:
            contact.failure = None
        self._save()

    def _save(self, even_if_unchanged: bool = False) -> bool:
        """On a full disk, alerts must still go out."""
        try:
            self._ledger.save(even_if_unchanged)
        except WorkspaceError:
            return False
        return True


def _is_all_clear(news: News) -> bool:
    return news.is_reassuring and bool(news.known)


def _in_doubt(news: News) -> FireState:
    return replace(news.before or replace(news.after, is_named=False), is_unconfirmed=True)
