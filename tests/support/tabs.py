"""A real socket to a real server, read by a thread that answers pings as a browser does."""

import json
import threading
import uuid
from contextlib import ExitStack, suppress

import httpx
from websockets import ConnectionClosed
from websockets.sync.client import connect

from crowdchat.studies.links import token_for
from tests.support.world import enrol, eventually


class Tab:
    def __init__(self, url, participation, query="", token=None):
        self.participation = participation
        token = token or token_for(participation)
        self.url, self.link = url, f"{url}/p/{token}/"
        self.frames, self.turns, self.state = [], {}, {"step": None}
        self.awake = True
        self._closing = ExitStack()
        address = f"{url.replace('http', 'ws')}/ws/chat/{token}/{query}"
        self.socket = self._closing.enter_context(connect(address, proxy=None, open_timeout=60))
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(ConnectionClosed):
            for text in self.socket:
                frame = json.loads(text)
                if frame["type"] == "ping" and self.awake:
                    self.send("pong")
                elif frame["type"] == "state":
                    self.turns |= {
                        turn["number"]: turn["text"] for turn in (frame["room"] or {}).get("turns", [])
                    }
                    self.state = frame
                elif frame["type"] == "turn":
                    self.turns[frame["number"]] = frame["text"]
                self.frames.append(frame)

    @property
    def room(self):
        return self.state["room"]["id"]

    def of_type(self, *types):
        return [frame for frame in self.frames if frame["type"] in types]

    def reach(self, step):
        eventually(lambda: self.state["step"] == step)
        return self.state

    def send(self, type, **fields):
        self.socket.send(json.dumps({"type": type, **fields}))

    def ask_raw(self, data):
        """Returns "ack", or the error's code."""
        answered = len(self.of_type("ack", "error"))
        self.socket.send(data)
        answer = eventually(lambda: self.of_type("ack", "error")[answered:])[0]
        return answer.get("code", "ack")

    def ask(self, type, **fields):
        return self.ask_raw(json.dumps({"type": type, **fields}))

    def say(self, number, text, **fields):
        return self.ask(
            "turn", **{"room": self.room, "id": uuid.uuid4().hex, "number": number, "text": text} | fields
        )

    def get(self, path):
        return httpx.get(httpx.URL(self.link).join(path), trust_env=False)

    def close_code(self):
        eventually(lambda: not self._reader.is_alive())
        return self.socket.close_code

    def close(self):
        self._closing.close()


def seat_two(open_tab, study, server, other_server=None, phase="chatting"):
    """Two new workers in one room, the picker first."""
    tabs = [open_tab(where, enrol(study)) for where in (server, other_server or server)]
    for tab in tabs:
        assert tab.ask("join") == "ack"
    tabs.sort(key=lambda tab: not tab.reach("ready")["room"]["i_pick"])
    if phase != "ready":
        for tab in tabs:
            assert tab.ask("ready", room=tab.room) == "ack"
    if phase == "chatting":
        picker = tabs[0]
        assert (
            picker.ask("pick", room=picker.room, image=picker.get("gallery").json()["images"][0]["id"])
            == "ack"
        )
    for tab in tabs:
        tab.reach(phase)
    return tabs


def talk(tabs, numbers):
    for number in numbers:
        assert tabs[(number - 1) % 2].say(number, f"Is this {number}?") == "ack"


def transcript(count):
    return {number: f"Is this {number}?" for number in range(1, count + 1)}
