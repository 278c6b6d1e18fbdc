"""What every connection passes before it reaches a page or a socket."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase
from django.http.request import split_domain_port, validate_host

from crowdchat.runtime.web.sockets import refuse_socket

Application = Callable[[Any, Any, Any], Awaitable[None]]
MOST_PAGES_AT_ONCE = 16


class Pages(ASGIHandler):
    """Every view and middleware is synchronous, so a request changes thread once, not for each of them."""

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


def same_origin_only(sockets: Application) -> Application:
    """A browser names the page that opens a socket. Other clients name none, and only the token counts."""

    async def check(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
        host, origin = headers.get(b"host", ""), headers.get(b"origin")
        is_our_host = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        ours = (None, f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
        await (sockets if is_our_host and origin in ours else refuse_socket)(scope, receive, send)

    return check


def a_few_at_a_time(pages: Application) -> Application:
    """Django gives each request a thread. In a rush, hundreds would starve the sockets and drain the pool."""
    places = asyncio.Semaphore(MOST_PAGES_AT_ONCE)

    async def admit(scope: dict[str, Any], receive: Any, send: Any) -> None:
        async with AsyncExitStack() as place:

            async def make_way_and_send(message: dict[str, Any]) -> None:
                await place.aclose()  # a download can take its time
                await send(message)

            await place.enter_async_context(places)
            await pages(scope, receive, make_way_and_send)

    return admit


def behind_tls(pages: Application) -> Application:
    """A request is taken to be secure unless the proxy says otherwise: not every proxy says anything."""
    if not settings.SECURE_SSL_REDIRECT:
        return pages
    return lambda scope, receive, send: pages(scope | {"scheme": "https"}, receive, send)
