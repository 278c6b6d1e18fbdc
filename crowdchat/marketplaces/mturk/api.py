"""MTurk's API through boto3, with its failures sorted by whether they may have taken effect."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crowdchat.marketplaces.environment import is_loopback, read_secret
from crowdchat.marketplaces.errors import (
    MarketplaceError,
    NoAccess,
    NotDone,
    Refused,
    Unknown,
    with_retries,
    without_secrets,
)

KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
PAGE = 100
_BAD_CREDENTIALS = re.compile(
    "UnrecognizedClient|InvalidSignature|AccessDenied|ExpiredToken|IncompleteSignature"
)


def read_credentials() -> tuple[str, ...]:
    """Given to boto3 outright, so that it never searches files or the network for others."""
    session = ["AWS_SESSION_TOKEN"] if os.environ.get("AWS_SESSION_TOKEN", "").strip() else []
    return tuple(map(read_secret, [*KEY_VARIABLES, *session]))


@lru_cache(maxsize=4)
def _client(endpoint: str, key: str, secret: str, session_token: str | None = None) -> Any:
    import boto3  # noqa: PLC0415
    from botocore.config import Config  # noqa: PLC0415

    config = Config(
        retries={"total_max_attempts": 1},
        connect_timeout=5,
        read_timeout=20,
        defaults_mode="legacy",  # "auto" asks the instance metadata service
        proxies={} if is_loopback(endpoint) else None,
    )
    session = boto3.Session(key, secret, session_token, region_name="us-east-1")
    return session.client("mturk", endpoint_url=endpoint, config=config)


def call(endpoint: str, operation: str, *, is_safe_to_repeat: bool = True, **request: Any) -> dict[str, Any]:
    from botocore import exceptions  # noqa: PLC0415

    credentials = read_credentials()

    def once() -> dict[str, Any]:
        try:
            return dict(getattr(_client(endpoint, *credentials), operation)(**request))
        except exceptions.ClientError as error:
            raise _sort(error.response, credentials) from None
        except exceptions.ParamValidationError as error:
            raise Refused(f"MTurk cannot take this: {without_secrets(error, credentials)}") from None
        except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError):
            raise NotDone(f"MTurk cannot be reached at {endpoint}") from None
        except exceptions.BotoCoreError as error:
            raise Unknown(f"MTurk did not answer ({type(error).__name__})") from None

    return with_retries(once, is_safe_to_repeat=is_safe_to_repeat)


def every(endpoint: str, operation: str, key: str, **request: Any) -> Iterator[dict[str, Any]]:
    while True:
        page = call(endpoint, operation, MaxResults=PAGE, **request)
        if key not in page and "NumResults" not in page:  # boto3 reads any 200 as an answer
            raise Unknown("MTurk's answer could not be read")
        yield from page.get(key, [])
        if not page.get("NextToken"):
            return
        request["NextToken"] = page["NextToken"]


def _sort(response: dict[str, Any], secrets: tuple[str, ...]) -> MarketplaceError:
    kind, status = response["Error"].get("Code") or "", response["ResponseMetadata"]["HTTPStatusCode"]
    said = re.sub(
        r" ?\(\d{13}( s)?\)$", "", without_secrets(response["Error"].get("Message") or kind, secrets)
    )
    said = said.rstrip(".")
    if "Throttl" in kind or status == 429:
        return NotDone("MTurk is limiting the rate of requests")
    if _BAD_CREDENTIALS.search(kind) or status in (401, 403):
        return NoAccess(f"MTurk refused the credentials ({said}); check {' and '.join(KEY_VARIABLES)}")
    if kind == "ServiceFault" or not 400 <= status < 500:
        return Unknown(f"MTurk failed ({said})")
    return Refused(f"MTurk refused: {said}", response.get("TurkErrorCode") or "")
