"""What is done for every page."""

import logging
import time
from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from crowdchat.errors import StorageError
from crowdchat.runtime.failures import is_disk_failure, is_outage, may_be_retried, storage
from crowdchat.runtime.processes.process_health import counters

logger = logging.getLogger(__name__)
Handler = Callable[[HttpRequest], HttpResponse]
_BEGAN = "crowdchat.began"
_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; frame-src 'self'; base-uri 'none'"
_CONSOLE = "img-src 'self'; form-action 'self'; frame-ancestors 'none'"
# A study's texts can show pictures from elsewhere. A marketplace frames a worker's page, and takes its form.
_PREVIEW = "img-src 'self' data: https:; form-action 'self'; frame-ancestors 'self'"
_BY_FRAMING = {"DENY": _CONSOLE, "SAMEORIGIN": _PREVIEW, None: "img-src 'self' data: https:"}


def known_names_only(handler: Handler) -> Handler:
    """Django would refuse too, but with a traceback for every scanner and no remedy for a researcher."""

    def respond(request: HttpRequest) -> HttpResponse:
        try:
            request.get_host()
        except DisallowedHost:
            text = "This site has another name; see CROWDCHAT_PUBLIC_URL and CROWDCHAT_ALLOWED_HOSTS.\n"
            return HttpResponse(text, "text/plain", status=400)
        return handler(request)

    return respond


def content_security_policy(handler: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        response = handler(request)
        # Older Safari does not count our own sockets as 'self'.
        sockets = (
            f" ws://{request.get_host()} wss://{request.get_host()}" if response.status_code == 200 else ""
        )
        policy = f"{_POLICY}; connect-src 'self'{sockets}; {_BY_FRAMING[response.get('X-Frame-Options')]}"
        response.setdefault("Content-Security-Policy", policy)
        return response

    return respond


class Outages:
    """A page that cannot use the database, the disk or the images asks for a little patience."""

    def __init__(self, handler: Handler) -> None:
        self.handler = handler

    def __call__(self, request: HttpRequest) -> HttpResponse:
        request.META[_BEGAN] = time.monotonic()
        return self.handler(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        storage.note(error, request.META[_BEGAN])
        if not (may_be_retried(error) or is_disk_failure(error) or isinstance(error, StorageError)):
            return None
        counters["storage_failures_total"] += 1
        if not is_outage(error):  # which is logged once
            logger.warning("A page could not use its storage: %s", error)
        response = render(request, "503.html", status=503)
        response.headers["Retry-After"], response.headers["Cache-Control"] = "2", "no-store"
        response.xframe_options_exempt = True  # it must show in a marketplace's frame
        return response
