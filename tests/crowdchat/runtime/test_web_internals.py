"""What the web server takes from inside twisted, daphne and autobahn, and a new version may move."""

import ast
import inspect
from types import SimpleNamespace
from unittest.mock import Mock

from autobahn.websocket import protocol as websocket
from daphne.server import Server
from twisted.internet.abstract import FileDescriptor
from twisted.internet.testing import StringTransport
from twisted.web.http import HTTPChannel, Request

from crowdchat.runtime.web.server import _unsent


def test_twisted_still_keeps_unsent_bytes_where_we_count_them():
    transport = FileDescriptor(Mock())
    transport.connected, transport.writeSomeData = True, lambda data: 30
    transport.write(bytes(100))
    transport.doWrite()
    transport.write(bytes(7))
    assert _unsent(SimpleNamespace(transport=transport)) == 77


def test_twisted_still_knows_the_path_when_it_learns_the_length():
    seen = []

    class Probe(Request):
        def gotLength(self, length):
            seen.append((self.channel._path, length))

    channel = HTTPChannel()
    channel.requestFactory = Probe
    channel.makeConnection(StringTransport())
    channel.dataReceived(b"POST /upload/ HTTP/1.1\r\nContent-Length: 5\r\n\r\n")
    assert seen == [(b"/upload/", 5)]


def test_daphne_still_starts_and_watches_an_application_as_we_do_in_its_place():
    assert list(inspect.signature(Server.create_application).parameters) == ["self", "protocol", "scope"]
    assert list(inspect.signature(Server.handle_reply).parameters) == ["self", "protocol", "message"]
    for method in (Server.create_application, Server.application_checker):
        assert '"application_instance"' in inspect.getsource(method)


def test_autobahn_still_imports_the_formatters_that_we_switch_off():
    tree = ast.parse(inspect.getsource(websocket))
    imported = {each.name for node in tree.body if isinstance(node, ast.ImportFrom) for each in node.names}
    assert {"hltype", "hlval", "pformat"} <= imported
