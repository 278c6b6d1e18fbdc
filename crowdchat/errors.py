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
