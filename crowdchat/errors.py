from collections.abc import Iterator
from contextlib import contextmanager


class CrowdchatError(Exception):
    """What the Python API raises."""


class InputError(CrowdchatError):
    """A mistake that the researcher can mend. The message names the place and the remedy."""


class Refusal(Exception):
    """A worker's request that the rules do not allow. The message is shown to the worker."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class StorageError(Exception):
    """The folder or bucket of images cannot be read."""


@contextmanager
def explaining_os_errors(problem: str, remedy: str) -> Iterator[None]:
    """Turn an OSError into an InputError that gives the system's reason between these two."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{problem} ({error.strerror}); {remedy}.") from error
