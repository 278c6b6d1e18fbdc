"""Grouped commits: whatever arrives while one runs, or soon after it began, goes together in the next."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from crowdchat.runtime.web.hub import hub

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_IN_A_BATCH = 100  # so that under load the database works on one while we answer the last


class Batches(Generic[Item, Result]):
    """At most one begins in `every_seconds`, unless it is full. So on a quiet server nothing waits."""

    def __init__(
        self, run: Callable[[Sequence[Item]], Awaitable[Sequence[Result]]], every_seconds: float = 0
    ) -> None:
        self._run, self._every_seconds, self._next_at = run, every_seconds, 0.0
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []

    async def submit(self, item: Item) -> Result:
        """Its result, or whatever its batch raised."""
        if not self._waiting:
            hub.spawn(self._drain())
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        return await answer

    async def _drain(self) -> None:
        while self._waiting:
            if (rest := self._next_at - time.monotonic()) > 0 and len(self._waiting) < MOST_IN_A_BATCH:
                await asyncio.sleep(rest)
            self._next_at = time.monotonic() + self._every_seconds
            batch = self._waiting[:MOST_IN_A_BATCH]
            try:
                results = await self._run([item for item, _ in batch])
            except Exception as error:
                batch = self._waiting[:]  # in an outage, each later batch would wait as long to fail
                for _, answer in batch:
                    if not answer.cancelled():
                        answer.set_exception(error)
            else:
                for (_, answer), result in zip(batch, results, strict=True):
                    if not answer.cancelled():
                        answer.set_result(result)
            del self._waiting[: len(batch)]
