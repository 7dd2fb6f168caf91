"""Write messages that fit a service, by saying less and never by cutting them into pieces."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from firesift.alerts.news import Change, News
from firesift.alerts.wording import Sentence, Wording, dismissal
from firesift.core.alerts import Severity, severity_rank
from firesift.fires.wording import counted
from firesift.storage.notes import Note
from firesift.storage.workspace import Workspace

# Of the fires that a count will do for.
_MOST_MINOR_LINES = 30
_MOST_TITLE_LENGTH = 200
_NEAR_PEOPLE_KM = 3
# A note that is sent later than this says when it was so.
_AT_ONCE = timedelta(hours=1)


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    severity: Severity
    # What the target knows once it has this.
    named: Sequence[News] = ()
    in_count: Sequence[News] = ()
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class Room:
    """`length` is in bytes, for the title and the body together, as they are `spelt` when sent."""

    length: int
    spelt: Callable[[str], str]

    def size(self, text: str) -> int:
        return len(self.spelt(text).encode()) + 1  # with its line break

    def fit(self, title: str, sentences: Sequence[Sentence]) -> tuple[str, str]:
        """A title and a body, with each sentence in turn for which there is still room."""
        left = self.length - sum(self.size(each.text) for each in sentences if each.is_essential)
        title = self.clipped(title, min(left, _MOST_TITLE_LENGTH))
        left -= self.size(title)
        lines = []
        for text, is_essential in sentences:
            if is_essential or self.size(text) <= left:
                lines.append(text)
                left -= 0 if is_essential else self.size(text)
        return title, "\n".join(lines)

    def clipped(self, text: str, size: int) -> str:
        if self.size(text) <= size:
            return text
        text = text[:size]
        while text and self.size(f"{text}…") > size:
            text = text[:-1]
        return f"{text}…"


def by_urgency(news: Sequence[News]) -> list[News]:
    """Bad news first, and of that the most severe, then fires near people, then the largest."""

    def order(each: News) -> tuple[object, ...]:
        state = each.fire.state
        nearest_km = min([*state.towns.values(), *state.assets.values()], default=float("inf"))
        is_far = nearest_km > _NEAR_PEOPLE_KM
        kind = not each.needs_naming, not each.is_worse, state.is_field_burn, is_far
        area = state.area_km2 if each.after.is_followed else 0
        return -severity_rank(each.loudness), *kind, -area, -state.peak_frp

    return sorted(news, key=lambda each: (*order(each), each.fire.id))


def about_fire(news: News, workspace: Workspace, room: Room) -> Message:
    words = Wording(news, workspace)
    title, body = room.fit(words.title(), words.sentences())
    return Message(title, body, news.loudness, named=[news])


def summary(news: Sequence[News], workspace: Workspace, room: Room) -> Message:
    """`news` is in order of urgency. Those at its head are named, and the rest are counted."""
    if len(news) == 1:
        return about_fire(news[0], workspace, room)
    severity = max((each.loudness for each in news), key=severity_rank)
    title = f"{severity.capitalize()}: {_kinds(news)}, first {Wording(news[0], workspace).place()}"
    title = room.clipped(title, room.length // 2)
    left = room.length - room.size(title) - room.size(_rest(news, len(news)))
    minor_lines, lines = 0, []
    for each in news:
        minor_lines += not each.needs_naming
        line = Wording(each, workspace).short_line()
        if minor_lines > _MOST_MINOR_LINES or room.size(line) > left:
            break
        lines.append(line)
        left -= room.size(line)
    named, rest = news[: len(lines)], news[len(lines) :]
    closing = [_rest(rest, len(named))] if rest else []
    if any(each.is_reassuring for each in named):
        closing.append("Cloud or smoke can hide a fire.")
    if any(Wording(each, workspace).may_be_dismissed for each in named):
        closing.append(dismissal("ID", workspace))
    for number, each in enumerate(named):
        extra = room.size(longer := Wording(each, workspace).long_line()) - room.size(lines[number])
        if extra > left - sum(map(room.size, closing)):
            break
        lines[number], left = longer, left - extra
    said = [Sentence(line, is_essential=True) for line in lines]
    said += [Sentence(line, is_essential=bool(rest) and not n) for n, line in enumerate(closing)]
    title, body = room.fit(title, said)
    in_count = [each for each in rest if not each.needs_naming]
    return Message(title, body, severity, named, in_count)


def about_notes(notes: Sequence[Note], title: str, room: Room) -> Message:
    # What was lost or replaced says more than the list of files that were moved.
    texts = sorted(map(_note_text, notes), key=lambda text: "damaged/" in text)
    more = f"and {len(texts):,} more."
    left = room.length - room.size(title) - (room.size(more) if len(texts) > 1 else 0)
    lines: list[str] = []
    for text in texts:
        if lines and room.size(text) > left:
            lines.append(f"and {len(texts) - len(lines):,} more.")
            break
        lines.append(room.clipped(text, left))
        left -= room.size(lines[-1])
    title, body = room.fit(title, [Sentence(line, is_essential=True) for line in lines])
    return Message(title, body, max((n.severity for n in notes), key=severity_rank), notes=notes)


def _note_text(note: Note) -> str:
    if datetime.now(UTC) - note.noted_at < _AT_ONCE:
        return note.text
    return f"As of {note.noted_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC: {note.text}"


def _kinds(news: Sequence[News]) -> str:
    if all(each.fire.is_site for each in news):
        return f"heat at {counted(len(news), 'site')}"
    if all(Change.NEW in each.changes for each in news):
        return counted(len(news), "new fire")
    return counted(len(news), "update")


def _rest(news: Sequence[News], named: int) -> str:
    """Such as `and 12 more: 1 critical, 2 warnings.`"""
    counts = Counter(each.after.severity for each in news if each.is_worse)
    severe = [f"{counts['critical']:,} critical"] if counts["critical"] else []
    if counts["warning"]:
        severe.append(counted(counts["warning"], "warning"))
    text = f"and {len(news):,} more" if named else f"{len(news):,} on the map"
    return f"{text}: {', '.join(severe)}." if severe else f"{text}."
