"""What has been spent of a service's quota, shared by every run and worker of a workspace."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from firesift.storage.files import read_json, write_json
from firesift.storage.workspace import Workspace


def window_end(window: str, now: datetime) -> datetime:
    """When the count of this minute, hour, day or month starts again."""
    minute = now.replace(second=0, microsecond=0)
    day = minute.replace(hour=0, minute=0)
    return {
        "minute": minute + timedelta(minutes=1),
        "hour": minute.replace(minute=0) + timedelta(hours=1),
        "day": day + timedelta(days=1),
        "month": (day.replace(day=1) + timedelta(days=31)).replace(day=1),
    }[window]


class Quota:
    def __init__(self, workspace: Workspace, service: str, limits: Mapping[str, float]) -> None:
        self._workspace, self._limits = workspace, limits
        self._path = workspace.root / "quota" / f"{service}.json"

    def spend(self, cost: float, now: datetime) -> datetime | None:
        """Book a request before it is sent, or else say when there will be room for it."""
        if not self._limits:
            return None
        with self._workspace.lock("quota"):
            spent = self._spent(now)
            if full := [w for w, limit in self._limits.items() if spent[w] + cost > limit]:
                return max(window_end(window, now) for window in full)
            self._write({window: spent[window] + cost for window in spent}, now)
        return None

    def used_up(self, window: str, now: datetime) -> None:
        """The service says so: another program at this address has spent some too."""
        if self._limits:
            with self._workspace.lock("quota"):
                self._write(self._spent(now) | {window: self._limits[window]}, now)

    def _spent(self, now: datetime) -> dict[str, float]:
        ledger = read_json(self._path, {})
        return {w: ledger.get(w, {}).get(window_end(w, now).isoformat(), 0) for w in self._limits}

    def _write(self, spent: Mapping[str, float], now: datetime) -> None:
        write_json(self._path, {w: {window_end(w, now).isoformat(): n} for w, n in spent.items()})
