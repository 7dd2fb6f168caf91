"""Errors whose message is meant for the user: it names the cause, and needs no traceback."""


class FiresiftError(Exception):
    """The base of every error that is shown to the user as one message."""


class InputError(FiresiftError):
    """A file, option or setting can't be used."""


class MissingExtraError(FiresiftError):
    """The work needs libraries that come with one of firesift's extras."""


class WorkspaceError(FiresiftError):
    """The workspace can't be used, or lacks what the command needs."""


class BusyError(WorkspaceError):
    """Another process holds the lock."""


class TooFewLabelsError(WorkspaceError):
    """The workspace holds too few labelled detections to train a model."""


class ServiceError(FiresiftError):
    """An outside service failed, or answered with something other than its data."""


class OfflineError(ServiceError):
    """The setting `offline` forbids a request to a built-in address."""


class RefusedKeyError(ServiceError):
    """A service turned down the user's key, so further requests are pointless."""


class TransientError(ServiceError):
    """A failure that is worth a retry. `pause_seconds` is the wait that the service asked for."""

    def __init__(self, message: str, pause_seconds: float = 0) -> None:
        super().__init__(message)
        self.pause_seconds = pause_seconds
