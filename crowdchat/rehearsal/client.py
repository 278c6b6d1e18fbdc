"""A worker's browser, reduced to the public routes: the entry forms, the gallery and the socket."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect

Frame = dict[str, Any]
RETRY_CODES = ("too_fast", "unavailable")


class UnexpectedAnswer(Exception):
    """The server did something that a worker's browser could not go on from."""


class StudyNotOpen(UnexpectedAnswer):
    pass


async def enter(
    http: httpx.AsyncClient, join_url: str, answers: Sequence[int] = (), *, consent: bool = True
) -> str:
    """Go from the shared link through consent and the quiz. Returns the personal link."""
    (await http.get(join_url)).raise_for_status()
    started = await http.post(join_url)
    while "Please press Start again" in started.text:  # the marketplace could not be asked
        started = await http.post(join_url)
    if started.status_code == 409:
        raise StudyNotOpen("the study admits nobody")
    if not started.is_redirect:
        raise UnexpectedAnswer(f"starting was answered with {started.status_code}")
    link = str(started.url.join(started.headers["location"]))
    for form in (
        {"consent": "yes" if consent else "no"},
        {"step": "quiz", **{f"q{n}": str(at) for n, at in enumerate(answers)}},
    ):
        (await http.post(link, data=form, follow_redirects=True)).raise_for_status()
    return link


def socket_url(link: str) -> str:
    return link.replace("http", "ws", 1).replace("/p/", "/ws/chat/", 1)


class ChatClient:
    """Answers pings, and folds each frame into `state` and `turns` as it is read."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self.state: Frame = {"step": None, "room": None}
        self.turns: dict[int, list[Frame]] = {}  # by room, as received

    @classmethod
    async def open(cls, link: str) -> "ChatClient":
        return cls(await connect(socket_url(link), proxy=None, open_timeout=30))

    async def send(self, type: str, **fields: Any) -> None:
        await self.socket.send(json.dumps({"type": type, **fields}))

    async def receive(self) -> Frame:
        frame: Frame = json.loads(await self.socket.recv())
        if frame["type"] == "ping":
            await self.send("pong")
        elif frame["type"] == "state":
            self.state = frame
            if room := frame["room"]:
                self.turns.setdefault(room["id"], []).extend(room["turns"])
        elif frame["type"] == "turn":
            self.turns[frame["room"]].append(frame)
            self.state["room"] |= {"turn_count": frame["number"], "my_turn": frame["my_turn"]}
        return frame

    async def request(self, type: str, **fields: Any) -> Frame:
        """Send a frame and return its `ack` or `error`, repeating it while the server asks for patience."""
        while True:
            await self.send(type, **fields)
            while (answer := await self.receive())["type"] not in ("ack", "error"):
                pass
            if answer.get("code") not in RETRY_CODES:
                return answer
            await asyncio.sleep(0.25)
