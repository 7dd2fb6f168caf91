"""What has been spent of a service's quota, shared by every run and worker of a workspace."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from firesift.storage.damage import set_aside
from firesift.storage.files import write_json
from firesift.storage.workspace import Workspace

# For each window, what was spent by the time at which it stops counting.
_LEDGER = TypeAdapter(dict[str, dict[str, float]])
# Spending is booked in steps of this length, which keeps a rolling ledger short.
_STEP_SECONDS = 10


def _read_ledger(workspace: Workspace, path: Path) -> dict[str, dict[str, float]]:
    try:
        return _LEDGER.validate_json(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError:
        set_aside(workspace, path, "it is no record of spent quota")
        return {}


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
        ledger = _read_ledger(self._workspace, self._path)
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


class RollingQuota:
    """A quota on the last so many seconds. Times are as `time.time()` gives them."""

    def __init__(self, workspace: Workspace, service: str, window_seconds: float) -> None:
        self._workspace, self._window_seconds = workspace, window_seconds
        self._path = workspace.root / "quota" / f"{service}.json"

    def spend(self, cost: float, limit: float, now: float) -> float | None:
        """Book a request before it is sent. If it would pass `limit`, return when it would not."""
        expiry = math.ceil((now + self._window_seconds) / _STEP_SECONDS) * _STEP_SECONDS
        with self._workspace.lock("quota"):
            ledger = _read_ledger(self._workspace, self._path).get("rolling", {})
            # Later ones than this request's were booked by a clock that was fast.
            spent = {
                int(end): amount
                for end, amount in ledger.items()
                if end.isdecimal() and now < int(end) <= expiry + self._window_seconds
            }
            excess = sum(spent.values()) + cost - limit
            if spent and excess > 0:
                for end in sorted(spent):
                    excess -= spent[end]
                    if excess <= 0:
                        break
                return end
            spent[expiry] = spent.get(expiry, 0) + cost
            write_json(self._path, {"rolling": spent})
        return None
