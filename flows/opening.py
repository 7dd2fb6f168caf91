"""Open a workspace for a job. One of an older format is migrated first."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import SecretStr

from firesift.core.errors import FiresiftError, WorkspaceError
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
    # Scoring a file shouldn't load an HTTP client.
    from firesift.alerts import delivery
    from firesift.alerts.failures import failure_message

    urls = os.environ.get(f"{ENV_PREFIX}ALERT_URLS", "")
    # Not validated, since another variable may be what is wrong.
    bare = Settings.model_construct(alert_urls=SecretStr(urls))
    workspace = None
    try:
        workspace = Workspace(location, bare)
        workspace.settings = settings_or_last_good(workspace)
        return _migrated(workspace)
    except (FiresiftError, OSError) as error:
        failed = failure_message(what, error, datetime.now(UTC))
        if workspace and workspace.exists():
            with suppress(WorkspaceError):
                delivery.send_now(workspace, [failed])
        else:
            delivery.send_directly(bare, [failed])
        raise
