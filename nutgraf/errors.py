"""Exception types, grouped by the action that the caller should take."""


class NutgrafError(Exception):
    """An expected failure, reported by its message without a traceback."""


class InputError(NutgrafError):
    """The articles, topics or arguments are invalid."""


class SettingsError(NutgrafError):
    """The settings, or a file or model that they refer to, are invalid."""


class StoreError(NutgrafError):
    """The store cannot be reached, read or written."""


class StoreUnavailableError(StoreError):
    """The store did not respond; the call can be retried."""


class TakedownError(StoreError):
    """`forget` ran concurrently, so this run may have loaded erased text; start a new run."""


class RunCancelledError(NutgrafError):
    """The user cancelled the run."""


class WorkerTimeoutError(NutgrafError):
    """A remote worker timed out; check that the worker is running."""
