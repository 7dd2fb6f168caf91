"""Open a workspace for a job. One of an older format is migrated first."""

import os
from datetime import UTC, datetime
from pathlib import Path

from pydantic import SecretStr

from firesift.core.errors import FiresiftError
from firesift.core.settings import ENV_PREFIX, Settings
from firesift.storage.last_good import settings_or_last_good
from firesift.storage.workspace import FORMAT, Workspace


def open_workspace(location: str | Path | None, read_only: bool = False) -> Workspace:
    return _migrated(Workspace(location, read_only=read_only))


def _migrated(workspace: Workspace) -> Workspace:
    marker = workspace.marker()
    if marker.format == FORMAT and not marker.has_leftovers:
        return workspace
    from firesift.flows.migration.run import migrated  # slow to load, and needed once

    return migrated(workspace)


def open_for_run(location: str | None, what: str = "nightly run") -> Workspace:
    """Open a workspace for an unattended run, with its last good settings if need be.

    If it can't be opened, the addresses in `FIRESIFT_ALERT_URLS` are told.
    """
    from firesift.alerts.failures import failure_reported  # scoring shouldn't load an HTTP client

    urls = os.environ.get(f"{ENV_PREFIX}ALERT_URLS", "")
    # Not validated, since another variable may be what is wrong.
    bare = Settings.model_construct(alert_urls=SecretStr(urls))
    now = datetime.now(UTC)
    try:
        workspace = Workspace(location, bare)
    except (FiresiftError, OSError):
        with failure_reported(Workspace(Path(os.devnull, "none"), bare), what, now):
            raise
    with failure_reported(workspace, what, now):
        workspace.settings = settings_or_last_good(workspace)
        return _migrated(workspace)
