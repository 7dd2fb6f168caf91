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
        """Book a request before it is sent. If the quota is full, return when it has room."""
        if not self._limits:
            return None
        with self._workspace.lock("quota"):
            spent = self._spent(now)
            full = [name for name, limit in self._limits.items() if spent[name] + cost > limit]
            if full:
                return max(window_end(window, now) for window in full)
            self._write({window: spent[window] + cost for window in spent}, now)
        return None

    def used_up(self, window: str, now: datetime) -> None:
        """Mark a window as spent. The service can report that early, if others share the quota."""
        if self._limits:
            with self._workspace.lock("quota"):
                self._write(self._spent(now) | {window: self._limits[window]}, now)

    def _spent(self, now: datetime) -> dict[str, float]:
        ledger = read_json(self._path, {})
        spent = {}
        for window in self._limits:
            spent_by_end = ledger.get(window, {})
            spent[window] = spent_by_end.get(window_end(window, now).isoformat(), 0)
        return spent

    def _write(self, spent: Mapping[str, float], now: datetime) -> None:
        ledger = {
            window: {window_end(window, now).isoformat(): cost} for window, cost in spent.items()
        }
        write_json(self._path, ledger)
