"""Pairs that take turns over real WebSockets, and the clock on each turn. It knows no server."""

import asyncio
import json
import random
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import quantiles
from typing import Any, TypeVar
from urllib.parse import urlsplit

from websockets import ConnectionClosed
from websockets.asyncio.client import connect

TURN_BYTES = 100
LOST_AFTER_SECONDS = 60
T = TypeVar("T")


class Talker(ABC):
    """One browser. A subclass speaks one server's frames."""

    async def connect(self, url: str) -> None:
        self.socket = await connect(url, proxy=None, compression=None, ping_interval=None, open_timeout=300)
        self.heard: asyncio.Queue[str] = asyncio.Queue()
        self._reader = asyncio.create_task(self._read())

    async def _read(self) -> None:
        with suppress(ConnectionClosed):
            async for frame in self.socket:
                await self.receive(json.loads(frame))

    async def send(self, **frame: Any) -> None:
        await self.socket.send(json.dumps(frame))

    async def close(self) -> None:
        await self.socket.close()
        await self._reader

    @abstractmethod
    async def say(self, text: str) -> None: ...

    @abstractmethod
    async def receive(self, frame: Any) -> None:
        """Put what the partner said into `heard`."""


Pair = list[Talker]  # whose turn it is, first


@dataclass
class Traffic:
    sent: list[str] = field(default_factory=list)
    undelivered: set[str] = field(default_factory=set)

    async def flat_out(self, pairs: Sequence[Pair], seconds: float) -> float:
        """Turns a second, when each is answered as it arrives."""
        began, before = time.perf_counter(), len(self.sent)

        async def talk(pair: Pair) -> None:
            while time.perf_counter() < began + seconds and await self.turn(pair):
                pass

        await asyncio.gather(*map(talk, pairs))
        return (len(self.sent) - before) / (time.perf_counter() - began)

    async def paced(self, pairs: Sequence[Pair], rate: float, seconds: float) -> list[float]:
        """Each turn's milliseconds from sender to partner. One that the last held up counts from when due."""
        began, period, chance = time.perf_counter(), len(pairs) / rate, random.Random(0)
        delays: list[float] = []

        async def talk(pair: Pair) -> None:
            due = began + chance.uniform(0, period)
            while due < began + seconds:
                if (wait := due - time.perf_counter()) > 0:
                    await asyncio.sleep(wait)
                start = time.perf_counter() if wait > 0 else due
                if not await self.turn(pair):
                    return
                delays.append(1000 * (time.perf_counter() - start))
                due += period

        await asyncio.gather(*map(talk, pairs))
        return delays

    def lost(self, stored: Iterable[str]) -> int:
        """Turns that never reached the partner, or are not among those stored."""
        return len(self.undelivered | (set(self.sent) - set(stored)))

    async def turn(self, pair: Pair) -> bool:
        text = f"{secrets.token_hex(8)} is it so".ljust(TURN_BYTES - 1, "o") + "?"
        self.sent.append(text)
        self.undelivered.add(text)
        with suppress(TimeoutError, ConnectionClosed):
            await pair[0].say(text)
            async with asyncio.timeout(LOST_AFTER_SECONDS):
                if await pair[1].heard.get() == text:
                    self.undelivered.remove(text)
        pair.reverse()
        return text not in self.undelivered


def percentile(values: Sequence[float], percent: int) -> float:
    return quantiles(values, n=100, method="inclusive")[percent - 1]


async def some_at_a_time(work: Iterable[Awaitable[T]], most: int = 8) -> list[T]:
    places = asyncio.Semaphore(most)

    async def do(one: Awaitable[T]) -> T:
        async with places:
            return await one

    return await asyncio.gather(*map(do, work))


async def fetch(url: str) -> str:
    """A GET's whole answer, headers too. With 200 at once, httpx would be slower than the servers."""
    parts = urlsplit(url)
    reader, writer = await asyncio.open_connection(parts.hostname, parts.port)
    target = url.partition(parts.netloc)[2]
    writer.write(f"GET {target} HTTP/1.1\r\nHost: {parts.netloc}\r\nConnection: close\r\n\r\n".encode())
    answer = (await reader.read()).decode()
    writer.close()
    if answer.split()[1][0] not in "23":
        raise RuntimeError(f"{parts.path} was answered with {answer.splitlines()[0]}")
    return answer
