"""Prolific's API through httpx, with its failures sorted by whether they may have taken effect."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from itertools import count
from math import inf
from typing import TYPE_CHECKING, Any

from crowdchat.marketplaces.environment import is_loopback, read_secret
from crowdchat.marketplaces.errors import NoAccess, NotDone, Refused, Unknown, with_retries, without_secrets

if TYPE_CHECKING:  # reading a study's settings imports this module, and httpx is slow to load
    import httpx

TOKEN_VARIABLE = "CROWDCHAT_PROLIFIC_TOKEN"
PAGE = 100
HURRIED_SECONDS = 3.0  # for a call that someone is waiting for in a browser


@lru_cache(maxsize=4)
def client(endpoint: str) -> "httpx.Client":
    """httpx neither retries nor follows redirects unless told to."""
    import httpx  # noqa: PLC0415

    return httpx.Client(
        base_url=endpoint, timeout=httpx.Timeout(20, connect=5), trust_env=not is_loopback(endpoint)
    )


def call(
    endpoint: str,
    method: str,
    path: str,
    *,
    is_safe_to_repeat: bool = True,
    is_hurried: bool = False,
    **request: Any,
) -> Any:
    import httpx  # noqa: PLC0415

    token = read_secret(TOKEN_VARIABLE)
    if is_hurried:
        request["timeout"] = HURRIED_SECONDS

    def once() -> Any:
        try:
            response = client(endpoint).request(
                method, f"/api/v1{path}", headers={"Authorization": f"Token {token}"}, **request
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout):
            raise NotDone(f"Prolific cannot be reached at {endpoint}") from None
        except httpx.HTTPError as error:
            raise Unknown(f"Prolific did not answer ({type(error).__name__})") from None
        return _read(response, token)

    return with_retries(
        once, is_safe_to_repeat=is_safe_to_repeat, within=HURRIED_SECONDS if is_hurried else inf
    )


def every(endpoint: str, path: str, **query: str) -> Iterator[dict[str, Any]]:
    """Pages are counted here, so that the token goes to no address that an answer names."""
    for number in count(1):
        page = call(endpoint, "GET", path, params={**query, "page": number, "page_size": PAGE})
        yield from page["results"]
        if not ((page.get("_links") or {}).get("next") or {}).get("href"):
            return


def _read(response: "httpx.Response", token: str) -> Any:
    if response.is_success:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise Unknown("Prolific's answer could not be read") from None
    said = without_secrets(_detail(response), [token])
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        raise NotDone("Prolific is limiting the rate of requests")
    if response.status_code == HTTPStatus.UNAUTHORIZED:
        raise NoAccess(f"Prolific refused the token ({said}); check {TOKEN_VARIABLE}")
    if response.is_client_error and response.status_code != HTTPStatus.REQUEST_TIMEOUT:
        raise Refused(f"Prolific refused: {said}", str(response.status_code))
    raise Unknown(f"Prolific failed ({said})")


def _detail(response: "httpx.Response") -> str:
    with suppress(ValueError, AttributeError):
        body = response.json()
        error = body.get("error", body)
        return _in_words(error.get("detail") or error.get("message") or error.get("title") or error)
    return f"HTTP {response.status_code}"


def _in_words(detail: Any) -> str:
    if isinstance(detail, dict):
        return "; ".join(f"{key}: {_in_words(value)}" for key, value in detail.items())
    return " ".join(map(_in_words, detail)) if isinstance(detail, list) else str(detail)
