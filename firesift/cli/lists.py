"""Fetch the published lists for a command, and tell the user."""

import logging
from typing import TYPE_CHECKING

from firesift.cli import output

if TYPE_CHECKING:
    from firesift.storage.workspace import Workspace


class _ShowWarnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.warn(record.getMessage())


def prepare_lists(workspace: "Workspace", for_training: bool = False) -> None:
    """Fetch the lists that are due, and warn of what is lacking. Only a wrong setting raises."""
    from firesift.connectors.files.lists import list_files
    from firesift.flows.lists import cache, fetch

    settings = workspace.settings
    if settings.lists:
        list_files(settings.lists)  # a mistyped folder must not pass for an empty one
    elif workspace.simulated and not settings.simulated:
        return  # the demo's places are in no real list
    attempt = fetch.ListFetch(
        settings, fetch.BEFORE_TRAINING if for_training else fetch.BEFORE_SCORING
    )
    if attempt.publishers:
        wanted = " and ".join(f"{each.what} from {each.host_name}" for each in attempt.publishers)
        output.warn(
            f"Fetching {wanted}, to keep for later runs. To stop this, set FIRESIFT_OFFLINE=true, "
            "or FIRESIFT_LISTS to a folder.",
            "Note",
        )
        for failure in attempt.run():
            output.warn(failure)
    logger, handler = logging.getLogger(cache.__name__), _ShowWarnings()
    logger.addHandler(handler)
    try:
        cache.stored_lists(settings)
    finally:
        logger.removeHandler(handler)
    if lack := fetch.what_is_lacking(settings):
        output.warn(lack)
