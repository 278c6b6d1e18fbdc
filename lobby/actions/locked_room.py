from dataclasses import dataclass
from datetime import datetime

from crowdchat.errors import Refusal
from crowdchat.runtime.clock import database_now
from lobby.actions.attendance import lock_attendances
from lobby.models import Attendance, Room, Seat


def no_such_room() -> Refusal:
    return Refusal("no_such_room", "You are not in that room.")


@dataclass(frozen=True)
class LockedRoom:
    """A room and its people, locked in that order until the transaction ends."""

    room: Room
    seats: list[Seat]  # by position
    now: datetime

    @classmethod
    def lock(cls, room_id: int) -> "LockedRoom":
        room = Room.objects.select_for_update(no_key=True).get(pk=room_id)
        seats = list(room.seats.order_by("position"))
        locked = lock_attendances(seat.attendance_id for seat in seats if seat.attendance_id)
        people = {each.pk: each for each in locked}
        for seat in seats:
            if seat.attendance_id:
                seat.attendance = people[seat.attendance_id]
        return cls(room, seats, database_now())

    @classmethod
    def lock_for(cls, participation_id: int, room_id: int) -> tuple["LockedRoom", Seat]:
        """Refuses, without taking a lock, unless the worker has a seat there."""
        mine = Seat.objects.filter(room=room_id, attendance=participation_id).first()
        if mine is None:
            raise no_such_room()
        locked = cls.lock(room_id)
        return locked, locked.seats[mine.position]

    @property
    def people(self) -> dict[int, Attendance]:
        """By position, without a bot or a model."""
        return {seat.position: seat.attendance for seat in self.seats if seat.attendance}
