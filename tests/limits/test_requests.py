"""Requests and frames past their limits, to a server whose memory and processor time are capped."""

import json
import socket
from contextlib import suppress

import httpx
import pytest
from django.test import Client
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets import ConnectionClosed
from websockets.sync.client import connect

from crowdchat.recruiting.actions.entry import start_participation
from crowdchat.runtime.web.server import MAX_BODY_BYTES, MEGABYTE
from crowdchat.runtime.web.sockets import MAX_FRAME_BYTES, MAX_MESSAGE_BYTES
from crowdchat.studies.links import personal_path, token_for
from lobby.models import Room
from tests.support.console import Console
from tests.support.hostile import FRAME_FIELDS, FRAME_TYPES, json_values, texts
from tests.support.processes import Server, capped
from tests.support.tabs import Tab, seat_two, talk
from tests.support.world import enrol, eventually, make_study, take_turns

pytestmark = pytest.mark.e2e
ANSWERED = ["turn"] * 5 + sorted(set(FRAME_TYPES) - {"pong", "typing", "leave", "report"})  # and end no chat


@pytest.fixture(scope="module")
def server(database, tmp_path_factory):
    with Server(
        "serve", log=tmp_path_factory.mktemp("log") / "log", CROWDCHAT_FRAMES_PER_SECOND=100
    ) as running:
        with capped(web := running.child("web"), megabytes=250, seconds=120):
            yield running
        assert running.child("web") == web
    assert "Traceback" not in running.output


@pytest.fixture(scope="module")
def study(database, tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study"), chat__turns=1000, chat__require_question=False)


def answer_to(server, path, declared, body=()):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as line:
        line.sendall(f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{declared}\r\n\r\n".encode())
        with suppress(ConnectionError):
            for piece in body:
                line.sendall(piece)
        return line.recv(1000).decode()


def test_a_request_is_refused_by_its_size_before_it_is_sent(server, study):
    join, upload = f"/join/{study.name}/", f"/console/studies/{study.name}/setup/upload/"
    assert "larger than 4 MB" in answer_to(server, join, f"Content-Length: {MAX_BODY_BYTES + 1}")
    assert "larger than 501 MB" in answer_to(server, upload, f"Content-Length: {501 * MEGABYTE + 1}")
    at_the_edge = httpx.post(server.url + join, content=bytes(MAX_BODY_BYTES), trust_env=False, timeout=60)
    assert at_the_edge.status_code == 302


def test_a_request_that_declares_no_size_is_cut_off_at_the_limit(server, study):
    chunks = [b"100000\r\n" + bytes(MEGABYTE) + b"\r\n"] * 20
    assert answer_to(server, f"/join/{study.name}/", "Transfer-Encoding: chunked", chunks).startswith(
        "HTTP/1.1 413"
    )


def test_an_upload_larger_than_the_memory_is_not_held_in_it(server, study):
    path, size = f"/console/studies/{study.name}/setup/upload/", 300
    answer = answer_to(server, path, f"Content-Length: {size * MEGABYTE}", [bytes(MEGABYTE)] * size)
    assert answer.startswith("HTTP/1.1 403")


def test_frames_at_and_past_each_edge(server, study, open_tab):
    tab = open_tab(server, enrol(study))
    sizes = [MAX_FRAME_BYTES, MAX_FRAME_BYTES + 1, MAX_MESSAGE_BYTES]
    assert [tab.ask_raw('{"type": "sync"}'.ljust(size)) for size in sizes] == [
        "ack",
        "too_large",
        "too_large",
    ]
    nested = ['{"type": "sync", "x": ' + "[" * depth + "]" * depth + "}" for depth in (150, 250, 30_000)]
    assert list(map(tab.ask_raw, nested)) == ["ack", "malformed", "malformed"]
    with suppress(ConnectionClosed):
        tab.socket.send(" " * (MAX_MESSAGE_BYTES + 1))
    assert tab.close_code() in (1006, 1009)


def test_a_flood_of_large_frames_is_cut_off(server, study, open_tab):
    tab = open_tab(server, enrol(study))
    with pytest.raises(ConnectionClosed):
        for _ in range(100_000):
            tab.socket.send('{"type": "sync"}'.ljust(MAX_FRAME_BYTES))
    talk(seat_two(open_tab, study, server), [1, 2])


def test_a_client_that_stops_reading_is_dropped_and_its_chat_goes_on(server, study, open_tab):
    a, b = seat_two(open_tab, study, server)
    take_turns(Room.objects.get(pk=a.room), 40, "🎉" * 5000)  # so that each answer is 800 kB
    a.close()
    address = f"{server.url.replace('http', 'ws')}/ws/chat/{token_for(a.participation)}/"
    with connect(address, proxy=None, max_queue=1, compression=None, close_timeout=0) as deaf:
        with suppress(ConnectionClosed):
            for _ in range(40):
                deaf.send(json.dumps({"type": "sync", "room": a.room}))

        def is_dropped():
            with suppress(ConnectionClosed):
                deaf.send('{"type": "pong"}')  # so that it is not its silence that ends it
                return False
            return True

        eventually(is_dropped)
    again = open_tab(server, a.participation)
    again.reach("chatting")
    assert len(again.turns) == 40
    talk([again, b], [41, 42])


@pytest.fixture(scope="module")
def seated(server, study):
    tabs = seat_two(lambda where, who: Tab(where.url, who), study, server)
    yield tabs, tabs[0].room
    for tab in tabs:
        tab.close()


@given(
    st.sampled_from(ANSWERED), st.dictionaries(st.sampled_from(FRAME_FIELDS), json_values, max_size=2), texts
)
def test_any_frame_is_acknowledged_or_clearly_refused(seated, type, changes, text):
    tabs, room = seated
    number = Room.objects.get(pk=room).turn_count + 1
    sound = {"room": room, "id": f"n{number}", "number": number, "text": text, "image": 1, "rating": 3}
    frame = {"type": type, "reason": "spam", "details": text, "comment": text} | sound | changes
    assert tabs[(number - 1) % 2].ask_raw(json.dumps(frame)) != "unavailable"


@settings(max_examples=40)
@given(
    texts,
    st.sampled_from(["worker", "assignment", "listing", "q", "page", "start", "consent", "q0", "after"]),
)
def test_any_text_in_an_address_or_a_form_is_no_fault_of_ours(study, text, key):
    encoded = f"{key}={''.join(f'%{byte:02x}' for byte in text.encode(errors='surrogatepass'))}"
    personal, client = personal_path(start_participation(study)), Console(study).client
    console = [f"/console/studies/{study.name}/{page}" for page in ("conversations/", "workers/")]
    for path in (f"/join/{study.name}/", personal, f"{personal}gallery", f"/join/{encoded}/", *console):
        assert client.get(f"{path}?{encoded}").status_code < 500
    for path in (f"/join/{study.name}/?{encoded}", personal, "/console/login/"):
        form = f"{encoded}&{encoded.replace(key, 'username', 1)}&password=x"
        assert Client().post(path, form, "application/x-www-form-urlencoded").status_code < 500
