"""Turn format 1's queue of messages into what each address has received, and into notes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

import pandas as pd
from pydantic import SecretStr

from firesift.alerts.targets import Subscription, Target
from firesift.core.alerts import Severity
from firesift.core.fires import Status
from firesift.fires.record import FireRecord
from firesift.flows.migration.told import as_last_run_left_them, told_fires
from firesift.storage.files import DamagedError, read_shaped
from firesift.storage.notes import Note, Notes, add_notice
from firesift.storage.received import FireState, Ledger
from firesift.storage.workspace import Workspace

_IDS = re.compile(r"\d{8}-[0-9a-f]{8}|site[+-][\d.]+[+-][\d.]*\d")


@dataclass
class _Audience:
    name: str
    subscriptions: list[Subscription]
    recipients: list[str]


@dataclass
class _Message:
    """Addresses are given by their fingerprints. With no `recipients`, it was for all."""

    key: str
    title: str
    body: str
    created: datetime
    delivered: list[str] = field(default_factory=list)
    attachment: str | None = None
    recipients: list[str] | None = None
    severity: Severity = "info"
    audience: str = "everything"

    @cached_property
    def ids(self) -> set[str]:
        return set(_IDS.findall(f"{self.title} {self.body}"))

    @property
    def is_of_fires(self) -> bool:
        return self.key.startswith(("event ", "digest ", "post "))

    def is_owed_to(self, address: str) -> bool:
        return address not in self.delivered and address in (self.recipients or [address])


def keep_alerts(workspace: Workspace, record: FireRecord, members: pd.DataFrame) -> None:
    """A fire in a message that an address never got is told to it afresh, as it is by then."""
    sent = list(_messages(workspace, "sent"))
    stored = [*_messages(workspace, "copies"), *_messages(workspace, "pending")]
    pending = list({message.key: message for message in stored}.values())
    told = told_fires(workspace, record, members)
    forgotten = {name for message in [*sent, *pending] for name in message.ids} - told.keys()
    recent = as_last_run_left_them(workspace, record) if told or forgotten else {}
    for name in told.keys() & recent.keys():
        if (now := recent[name]).last_seen <= told[
            name
        ].last_seen:  # so only our words for it differ
            assets = {**now.assets, **told[name].assets}
            told[name] = replace(
                told[name], detections=now.detections, towns=now.towns, assets=assets
            )
    for message in sorted([*sent, *pending], key=lambda message: message.created):
        for name in message.ids & forgotten & recent.keys():
            told[name] = replace(recent[name], at=message.created)
    audiences = _audiences(workspace)
    asked = {address: set(each.subscriptions) for each in audiences for address in each.recipients}
    for message in [*sent, *pending]:
        for address in [*message.delivered, *(message.recipients or [])]:
            asked.setdefault(address, {Subscription()})
    notes = _keep_notes(workspace, pending, audiences)

    for address, subscriptions in asked.items():
        target = Target(address, "", SecretStr(""), None, subscriptions=subscriptions)
        got = [each for each in [*sent, *pending] if address in each.delivered]
        owed = [each for each in pending if each.is_owed_to(address)]
        ledger = Ledger(workspace, address)
        ledger.update(dict(_received(target, told, got, owed)))
        owed_notes = {notes[each.key].key for each in owed if each.key in notes}
        for key in {note.key for note in notes.values()} - owed_notes:
            ledger.contact.notes[key] = datetime.now(UTC)
        ledger.save()


def _received(
    target: Target, told: Mapping[str, FireState], got: list[_Message], owed: list[_Message]
) -> Iterator[tuple[str, FireState]]:
    by_age = sorted(got, key=lambda message: message.created)
    named_at = {name: message.created for message in by_age for name in message.ids}
    owed_ids = {name for message in owed if message.is_of_fires for name in message.ids}
    # A digest only counts its weakest fires.
    owed_digests = {message.created for message in owed if message.key.startswith("digest ")}
    for name, state in told.items():
        is_named = name in named_at
        is_wanted = target.wants(state.areas | state.asset_areas, state.severity)
        is_current = is_named and named_at[name] >= state.at
        is_in_count = is_wanted and state.at in owed_digests
        if (name in owed_ids or is_in_count) and not is_current:
            if is_named or state.status != Status.DISMISSED:
                yield name, replace(state, is_named=is_named, is_unconfirmed=True)
        elif is_named or is_wanted:
            yield name, replace(state, is_named=is_named or state.is_followed)


def _keep_notes(
    workspace: Workspace, pending: list[_Message], audiences: list[_Audience]
) -> dict[str, Note]:
    """By the key of each message. A photo had a message for each audience."""
    areas = frozenset(each.area for one in audiences for each in one.subscriptions if each.area)
    notes = {}
    for message in (each for each in pending if not each.is_of_fires):
        notes[message.key] = Note(
            cause=message.key.removesuffix(f" for {message.audience}"),
            day=message.created.date(),
            title=message.title,
            text=f"As of {message.created:%Y-%m-%d %H:%M} UTC: {message.body}",
            severity=message.severity,
            areas=areas if message.key.startswith("photo ") else None,
            attachment=message.attachment,
        )
        Notes(workspace).add(notes[message.key])
    for path in workspace.root.glob("alerts/untold/*.txt"):
        add_notice(workspace, path.read_bytes().decode(errors="replace"))
    return notes


def _messages(workspace: Workspace, folder: str) -> Iterator[_Message]:
    for path in sorted(workspace.root.glob(f"alerts/{folder}/*.json")):
        with suppress(DamagedError):  # a pending one has a copy
            yield read_shaped(path, _Message)


def _audiences(workspace: Workspace) -> list[_Audience]:
    with suppress(FileNotFoundError, DamagedError):
        stored = read_shaped(workspace.root / "alerts" / "recipients.json", list[_Audience | str])
        return [
            _Audience("everything", [Subscription()], [each]) if isinstance(each, str) else each
            for each in stored
        ]
    return []
