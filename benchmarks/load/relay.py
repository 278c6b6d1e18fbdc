"""The ceiling: daphne passing frames from one socket to another, with nothing checked or stored."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.load.server import Server
from benchmarks.load.traffic import Pair, Talker, some_at_a_time

_rooms: defaultdict[str, list[Any]] = defaultdict(list)


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await receive()
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})
        return
    room = _rooms[scope["path"]]
    room.append(send)
    await send({"type": "websocket.accept"})
    while (event := await receive())["type"] == "websocket.receive":
        await room[room[0] is send]({"type": "websocket.send", "text": event["text"]})


class RelayTalker(Talker):
    async def say(self, text: str) -> None:
        await self.send(text=text)

    async def receive(self, frame: Any) -> None:
        self.heard.put_nowait(frame["text"])


class Relay(Server):
    name = "relay"

    def command(self) -> Sequence[object]:
        self.variables = {"PYTHONPATH": str(Path(__file__).parents[2])}
        return [sys.executable, "-m", "daphne", "-v0", "-p", self.port, f"{__name__}:application"]

    async def pairs(self, count: int) -> list[Pair]:
        pairs: list[Pair] = [[RelayTalker(), RelayTalker()] for _ in range(count)]
        await some_at_a_time(
            talker.connect(f"ws://127.0.0.1:{self.port}/{n}")
            for n, pair in enumerate(pairs)
            for talker in pair
        )
        return pairs
