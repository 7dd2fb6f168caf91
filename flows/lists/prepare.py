"""Fetch the published lists before scoring or training, and tell the user."""

import logging
from collections.abc import Callable

from firesift.connectors.files.lists import list_files
from firesift.dataset import lists
from firesift.flows.lists import fetch
from firesift.storage.workspace import Workspace

Tell = Callable[[str], None]


class _PassOn(logging.Handler):
    def __init__(self, warn: Tell) -> None:
        super().__init__()
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        self._warn(record.getMessage())


def prepare_lists(workspace: Workspace, note: Tell, warn: Tell, for_training: bool = False) -> None:
    """Fetch the lists that are due, and warn of what is lacking. Only a wrong setting raises."""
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
        note(
            f"Fetching {wanted}, to keep for later runs. To stop this, set FIRESIFT_OFFLINE=true, "
            "or FIRESIFT_LISTS to a folder."
        )
        for failure in attempt.run():
            warn(failure)
    logger, handler = logging.getLogger(lists.__name__), _PassOn(warn)
    logger.addHandler(handler)
    try:
        lists.stored_lists(settings)
    finally:
        logger.removeHandler(handler)
    if lack := fetch.what_is_lacking(settings):
        warn(lack)
