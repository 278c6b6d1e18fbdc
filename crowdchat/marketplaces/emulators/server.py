"""The loopback HTTP server of an emulator: its API, where faults strike, and its pages for workers."""

import json
import socket
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from crowdchat.marketplaces.emulators import faults
from crowdchat.marketplaces.emulators.books import ApiError, Books, Json

MAX_BODY_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    def json(self) -> Json:
        with suppress(ValueError, TypeError):
            return dict(json.loads(self.body or b"{}"))
        raise ApiError("The body is not a JSON object.", "SerializationException")

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace")))


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Any, status: int = 200) -> "Reply":
        return cls(status, json.dumps(data).encode(), {"Content-Type": "application/json"})


class Api(ABC):
    paying: str  # the operation that sends a bonus

    @abstractmethod
    def operation_of(self, request: Request) -> str:
        """Name the call that the request makes, or return "" if it is not for the API."""

    @abstractmethod
    def answer(self, request: Request) -> Reply:
        """Carry out the call, or raise ApiError."""

    @abstractmethod
    def refuse(self, error: ApiError) -> Reply:
        """Write the error as the service would."""


class Emulator:
    """Workers' pages are at localhost, which browsers take for another site than 127.0.0.1."""

    def __init__(
        self, books: Books, api: Api, pages: Callable[[Books, Request], Reply], port: int = 0
    ) -> None:
        self.books, self.api, self.pages = books, api, pages
        self.faults = faults.Faults()
        self.calls: Counter[str] = Counter()
        self.before_replying_to_a_payment: Callable[[], None] = lambda: None
        self.is_answering = threading.Event()  # while it is cleared, calls to the API hang
        self.is_answering.set()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.emulator = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        books.worker_site = f"http://localhost:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.is_answering.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self) -> dict[str, str]:
        return self.books.environment(self.endpoint)

    def respond(self, request: Request) -> Reply | None:
        """None hangs up."""
        if not (operation := self.api.operation_of(request)):
            with self.books.lock:
                self.books.catch_up()
                return self.pages(self.books, request)
        self.calls[operation] += 1
        self.is_answering.wait()
        fault = self.faults.draw(operation)
        if fault == faults.THROTTLED:
            return self.api.refuse(ApiError("Request was throttled.", status=429))
        reply = None if fault in (faults.FAILED, faults.REQUEST_LOST) else self._act(request)
        if operation == self.api.paying and reply and reply.status < 300:
            self.before_replying_to_a_payment()
        if fault in (faults.FAILED, faults.FAILED_AFTER_ACTING):
            return self.api.refuse(ApiError("An internal error occurred.", status=500))
        return None if fault else reply

    def _act(self, request: Request) -> Reply:
        with self.books.lock:
            self.books.catch_up()
            try:
                return self.api.answer(request)
            except ApiError as error:
                return self.api.refuse(error)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    emulator: Emulator


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # clients are killed on purpose
            super().handle()

    def do_GET(self) -> None:
        url, length = urlsplit(self.path), int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(min(length, MAX_BODY_BYTES))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        if len(body) < length or (reply := self.server.emulator.respond(request)) is None:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_PATCH = do_GET

    def log_message(self, format: str, *arguments: Any) -> None:
        return
