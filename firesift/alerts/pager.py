"""Bring every target up to date with the fires and the notes as they are now.

Nothing waits in a queue. A message is written at the moment of sending, from the difference between
what is so and what the target has received, and so it can't be stale or out of order.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING

from firesift.alerts.news import Fire, News, news_of
from firesift.alerts.sending import RunSoFar, Sender
from firesift.alerts.targets import Target, configured_targets, has_addresses, unknown_areas
from firesift.connectors.services.background import in_background
from firesift.core.errors import WorkspaceError
from firesift.storage.files import fingerprint
from firesift.storage.notes import Note, Notes, add_notice
from firesift.storage.received import Failure, Ledger, contacts
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.alerts.current import RegionView

_log = logging.getLogger(__name__)
_LOCK_WAIT_SECONDS = 300
# One failed attempt is no news for the operator.
_FAILING_FOR = timedelta(minutes=50)
_TARGETS_FAIL = "firesift: alerts are not reaching everyone"


@dataclass
class Outcome:
    # Of the targets that failed.
    warnings: list[str] = field(default_factory=list)
    is_up_to_date: bool = True
    reaches_nobody: bool = False


class Pager:
    """For one run. It holds the lock `alerts` from `decide` to the end of `send`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, ExitStack()
        self._so_far: dict[str, RunSoFar] = defaultdict(RunSoFar)
        self._news: dict[str, list[News]] = {}
        self._ledgers: dict[str, Ledger] = {}
        # Ledgers that could not be stored. They keep this run from repeating itself.
        self._unsaved: dict[str, Ledger] = {}

    @cached_property
    def targets(self) -> list[Target]:
        settings, unknown = self._workspace.settings, []
        if any(recipient.areas for recipient in settings.recipients):
            from firesift.fires.user_places import user_areas  # a failure is told without it

            unknown = unknown_areas(settings, user_areas(self._workspace)["name"])
        for name in unknown:
            add_notice(
                self._workspace,
                f"A recipient asks for the area {name!r}, which is not among your areas. Until "
                "that is mended, it is told of fires anywhere.",
            )
        return configured_targets(settings, unknown)

    def decide(self, views: Sequence["RegionView"]) -> None:
        """Work out each target's news of these regions' fires."""
        self._open_ledgers()
        try:
            if self._ledgers:
                self._decide(views)
        except BaseException:
            self._ledgers = {}
            self._lock.close()
            raise

    def _decide(self, views: Sequence["RegionView"]) -> None:
        from firesift.alerts.current import add_facts, current_fires, forget_past  # slow to load

        fires: dict[str, Fire] = {}
        # Of two regions that share a fire, the one with the later data speaks for it.
        for view in sorted(views, key=lambda view: view.scored_until):
            fires |= {fire.id: fire for fire in current_fires(view, list(self._ledgers.values()))}
        news = {target.id: self._news_for(target, list(fires.values())) for target in self.targets}
        told = {each.fire.id: each.fire for listed in news.values() for each in listed}
        add_facts(views, list(told.values()))
        live = [fire for fire in fires.values() if fire.id in told or not fire.is_past]
        for view in views:
            for ledger in self._ledgers.values():
                forget_past(view, ledger, live)
        _log.info("Fires with news: %d", len(told))
        self._news = news

    def send(self, now: datetime, fires_only: bool = False) -> Outcome:
        """Send what was decided, and the notes, to all targets at once.

        With `fires_only`, notes on firesift itself wait, since this run may yet overtake them.
        """
        try:
            notes = Notes(self._workspace).current()
            if notes and not self._ledgers and not fires_only:
                self._open_ledgers()
            return self._send(notes, now, fires_only) if self._ledgers else self._without_sending()
        finally:
            self._unsaved |= self._ledgers
            self._unsaved = {name: each for name, each in self._unsaved.items() if each.is_unsaved}
            self._news, self._ledgers = {}, {}
            self._lock.close()

    def _open_ledgers(self) -> None:
        self._lock.close()
        if self.targets and self._workspace.exists():
            self._lock.enter_context(self._workspace.lock_if_writable("alerts", _LOCK_WAIT_SECONDS))
        self._ledgers = {
            target.id: self._unsaved.get(target.id)
            or Ledger(self._workspace, target.id, fingerprint(target.address.get_secret_value()))
            for target in self.targets
        }

    def _news_for(self, target: Target, fires: Sequence[Fire]) -> list[News]:
        received = self._ledgers[target.id].of([n for f in fires for n in (f.id, *f.merged)])
        found = []
        for fire in fires:
            news, now = news_of(fire, received, self._workspace.settings), fire.state
            if news is None or (target.is_program and fire.is_site):
                continue
            if news.known or target.wants(now.areas | now.asset_areas, now.severity):
                found.append(news)
        return found

    def _notes_for(self, target: Target, notes: Sequence[Note]) -> list[Note]:
        received = self._ledgers[target.id].contact.notes
        return [
            note
            for note in notes
            if note.key not in received
            and not target.is_program
            and (note.title, note.cause) != (_TARGETS_FAIL, target.label)
            and (
                target.is_operator
                if note.areas is None
                else target.wants(note.areas, note.severity)
            )
        ]

    def _send(self, notes: Sequence[Note], now: datetime, fires_only: bool) -> Outcome:
        def send_to(target: Target) -> Sender:
            owed = self._notes_for(target, notes)
            due = [note for note in owed if note.areas is not None or not fires_only]
            ledger, so_far = self._ledgers[target.id], self._so_far[target.id]
            sender = Sender(self._workspace, target, ledger, so_far)
            sender.send(self._news.get(target.id, []), due)
            had_all = target.id in self._news and (due == owed or bool(sender.sent))
            sender.note_outcome(now, had_all)
            return sender

        sending = [in_background(partial(send_to, target)) for target in self.targets]
        senders = [each.result() for each in sending]
        self._clear_removed_targets()
        failures = [each.contact.failure for each in self._ledgers.values() if each.contact.failure]
        self._note_failures(failures, now)
        return Outcome(
            warnings=list(map(str, failures)),
            is_up_to_date=not failures and not any(sender.waiting for sender in senders),
            reaches_nobody=all(sender.error and not sender.sent for sender in senders),
        )

    def _note_failures(self, failures: Sequence[Failure], now: datetime) -> None:
        notes = Notes(self._workspace)
        notes.withdraw(_TARGETS_FAIL)
        for failure in (each for each in failures if now - each.since > _FAILING_FOR):
            notes.add(
                Note(
                    cause=failure.label,
                    day=now.date(),
                    title=_TARGETS_FAIL,
                    text=str(failure),
                    severity="warning",
                )
            )

    def _without_sending(self) -> Outcome:
        if has_addresses(self._workspace.settings) or not contacts(self._workspace):
            return Outcome()
        return Outcome(["Nobody was alerted: this run has no alert_urls."], is_up_to_date=False)

    def _clear_removed_targets(self) -> None:
        for name, contact in contacts(self._workspace).items():
            if contact.failure and name not in self._ledgers:
                ledger = Ledger(self._workspace, name)
                ledger.contact.failure = None
                with suppress(WorkspaceError):
                    ledger.save()
