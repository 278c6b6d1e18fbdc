"""Keeps one socket's client up to date. It holds only what that client was last sent."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from lobby.queries.screen import Bookmark, SeatContext, load_screen


class Feed:
    def __init__(
        self, participation_id: int, token: str, send: Callable[[Mapping[str, Any]], Awaitable[None]]
    ) -> None:
        self._participation_id = participation_id
        self._token = token
        self._send = send
        self._in_order = asyncio.Lock()
        self._revision = -1
        self._bookmark = Bookmark()
        self._step = ""
        self._study = ("", 0)
        self._partner_present = True
        self.seat: SeatContext | None = None

    @property
    def is_chatting(self) -> bool:
        return self._step == "chatting"

    def has_sent(self, notice: Mapping[str, Any]) -> bool:
        """Most notices are no news: a worker's own turn, or a heartbeat that finds them up to date."""
        if notice["type"] == "turn":
            return bool(
                notice["room"] == self._bookmark.room_id and notice["number"] <= self._bookmark.number
            )
        if notice["type"] == "stored":
            return not self._is_behind(notice) and notice["partner_present"] == self._partner_present
        return False

    async def send_state(self, bookmark: Bookmark | None = None) -> None:
        """Read the tables, and send the state with the turns after `bookmark` or after the last sent."""
        async with self._in_order:
            screen = await load_screen(self._participation_id, self._token, bookmark or self._bookmark)
            self._revision, self._bookmark, self.seat = screen.revision, screen.bookmark, screen.seat
            self._step, self._study = screen.frame["step"], screen.study
            self._partner_present = not screen.seat or screen.frame["room"]["partner_present"]
            await self._send(screen.frame)

    async def send_turn(self, notice: Mapping[str, Any]) -> None:
        async with self._in_order:
            if self.has_sent(notice):
                return
            seat, number = self.seat, notice["number"]
            is_this_room = notice["room"] == self._bookmark.room_id
            if seat and is_this_room and self.is_chatting and number == self._bookmark.number + 1:
                self._bookmark = Bookmark(seat.room_id, number)
                await self._send(
                    {
                        "type": "turn",
                        "room": seat.room_id,
                        **seat.show_turn(number, notice["text"], notice["id"], notice["finish"]),
                        **seat.what_is_next(number),
                        "seconds_left": seat.settings.timers.turn_seconds,
                    }
                )
                return
        await self.send_state()  # there is a gap

    async def catch_up(self, stored: Mapping[str, Any]) -> None:
        """Compare with what the last heartbeat found in the tables. This is what mends a lost notice."""
        present = stored["partner_present"]
        if self._is_behind(stored):
            await self.send_state()
        elif self.seat and stored["revision"] == self._revision and present != self._partner_present:
            self._partner_present = present
            await self._send({"type": "partner", "room": self.seat.room_id, "present": present})
            if not present:
                await self.send_state()  # which says how long they have to come back

    def _is_behind(self, stored: Mapping[str, Any]) -> bool:
        has_moved = (stored["revision"], stored["turn_count"]) > (self._revision, self._bookmark.number)
        return bool(has_moved or stored["study"] != self._study)
