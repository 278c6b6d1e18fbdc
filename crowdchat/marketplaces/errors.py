"""How a call to a marketplace fails. What matters is whether it may have taken effect."""

import math
import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from crowdchat.errors import InputError

PAUSES = (0.05, 0.15, 0.5, 1.5)  # seconds; after these the caller backs off for longer
MOST_MESSAGE_CHARACTERS = 500
T = TypeVar("T")


class MarketplaceError(Exception):
    """The message is for the researcher, and holds no credential."""


class Refused(MarketplaceError):
    """The service said no, and did nothing."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class NotDone(MarketplaceError):
    """Throttled, or never reached. It did nothing, and may work later."""


class NoAccess(NotDone):
    """The credentials are missing or wrong, so asking again is useless."""


class Unknown(MarketplaceError):
    """It may or may not have been done."""


@contextmanager
def explained(before: str = "", after: str = "") -> Iterator[None]:
    """Turn a MarketplaceError into an InputError, whose message has these sentences around its own."""
    try:
        yield
    except MarketplaceError as error:
        raise InputError(" ".join(filter(None, [before, f"{error}.", after]))) from error


def with_retries(call: Callable[[], T], *, is_safe_to_repeat: bool, within: float = math.inf) -> T:
    """The only retry: the HTTP clients' own are off. None begins later than `within` seconds."""
    deadline = time.monotonic() + within
    for pause in PAUSES:
        try:
            return call()
        except NoAccess:
            raise
        except (NotDone, Unknown) as error:
            if time.monotonic() + pause > deadline or (isinstance(error, Unknown) and not is_safe_to_repeat):
                raise
        time.sleep(pause * random.uniform(0.75, 1.25))
    return call()


def without_secrets(message: object, secrets: Iterable[str]) -> str:
    """Services echo what they were sent."""
    text = str(message)
    for secret in filter(None, secrets):
        text = text.replace(secret, "[hidden]")
    return " ".join(text.replace("\0", "").split())[:MOST_MESSAGE_CHARACTERS].rstrip(".")
