"""Everything that one worker may know, as the `state` frame. Nothing else filters by role."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models.functions import Now
from django.urls import reverse

from crowdchat.corpus.models import Image, Turn
from crowdchat.payments.money import format_money
from crowdchat.payments.queries import earned_by
from lobby.models import Attendance, Room, Seat
from lobby.notices import notice_frame
from lobby.queries.progress import presence_window, study_barrier, worker_barrier
from lobby.settings import ChatSettings, chat_settings

PROTOCOL_VERSION = 1


@dataclass(frozen=True)
class Bookmark:
    """The last turn that a client has."""

    room_id: int = 0
    number: int = 0


@dataclass(frozen=True)
class Chair:
    """The facts about a seat that cannot change, which is all that sending a turn needs."""

    room_id: int
    position: int
    pseudonym: str
    settings: ChatSettings
    participation_ids: tuple[int, ...]


@dataclass(frozen=True)
class Screen:
    frame: dict[str, Any]
    revision: int
    bookmark: Bookmark
    chair: Chair | None


def visible_image(seat: Seat) -> Image | None:
    room = seat.room
    if room.conversation and room.settings.rules.sees_image(
        seat.position, ended=room.phase == Room.Phase.ENDED
    ):
        return room.conversation.image
    return None


def load_screen(participation_id: int, token: str, bookmark: Bookmark) -> Screen:
    """The turns up to `bookmark` are left out."""
    attendance = (
        Attendance.objects.select_related(
            "study",
            "participation__worker",
            "seat__room__version",
            "seat__room__conversation__image__picture",
        )
        .defer("seat__room__version__text")
        .annotate(now=Now())
        .get(pk=participation_id)
    )
    study, seat, now = attendance.study, attendance.seat, attendance.now
    pay, earned = study.version.settings.pay, earned_by(participation_id)
    is_idle = attendance.state == Attendance.State.IDLE
    is_waiting = attendance.state == Attendance.State.WAITING
    frame: dict[str, Any] = {
        "type": "state",
        "version": PROTOCOL_VERSION,
        "step": _step(attendance),
        "notice": notice_frame(attendance.notice),
        "barrier": notice_frame(worker_barrier(study, attendance) or study_barrier(study))
        if is_idle
        else None,
        "chats_completed": attendance.chats_completed,
        "chats_allowed": chat_settings(study.version).chats_per_worker,
        "earned": earned,
        "earned_text": format_money(earned, pay.currency) if earned or pay.is_paid else None,
        "waited_seconds": _seconds(attendance.wait_began_at, now) if is_waiting else None,
        "seconds_left": _seconds(
            now, attendance.wait_deadline if is_waiting else seat and seat.room.deadline
        ),
        "room": None,
    }
    if seat is None:
        return Screen(frame, attendance.revision, Bookmark(), None)

    room = seat.room
    partner = room.seats.select_related("attendance__presence").exclude(pk=seat.pk).get()
    after = bookmark.number if bookmark.room_id == room.pk else 0
    frame["room"] = _room(seat, token, after) | {
        "partner_is_bot": partner.attendance is None,
        "partner_present": not partner.attendance
        or now - partner.attendance.presence.last_seen < presence_window(),
    }
    people = tuple(each.attendance_id for each in (seat, partner) if each.attendance_id)
    chair = Chair(room.pk, seat.position, attendance.participation.worker.pseudonym, room.settings, people)
    return Screen(frame, attendance.revision, Bookmark(room.pk, room.turn_count), chair)


def turn_entry(
    chair_position: int, settings: ChatSettings, number: int, text: str, id: str | None
) -> dict[str, Any]:
    mine = settings.rules.speaker(number) == chair_position
    return {"number": number, "mine": mine, "text": text, "id": id if mine else None}


def what_is_next(position: int, settings: ChatSettings, turns_taken: int) -> dict[str, Any]:
    my_turn = settings.rules.speaker(turns_taken + 1) == position
    return {"my_turn": my_turn, "prompt": settings.rules.prompt(turns_taken + 1) if my_turn else None}


def _step(attendance: Attendance) -> str:
    seat = attendance.seat
    if seat and attendance.state == Attendance.State.SEATED:
        return seat.room.phase
    if seat and attendance.state == Attendance.State.IDLE and not seat.rated:
        if seat.room.ending == Room.Ending.COMPLETE and seat.room.settings.ask_for_rating:
            return "rating"
    return attendance.state


def _room(seat: Seat, token: str, after: int) -> dict[str, Any]:
    room, chat = seat.room, seat.room.settings
    turns = []
    if room.conversation_id and room.turn_count > after:
        rows = Turn.objects.filter(
            conversation=room.conversation_id, number__range=(after + 1, room.turn_count)
        )
        turns = [
            turn_entry(seat.position, chat, *row) for row in rows.values_list("number", "text", "client_id")
        ]
    image = visible_image(seat)
    is_chatting = room.phase == Room.Phase.CHATTING
    return {
        "id": room.pk,
        "role": chat.rules.roles[seat.position],
        "confirmed": seat.confirmed,
        "i_pick": chat.rules.picker == seat.position,
        "started": room.conversation_id is not None,
        "image": image and _image(image, reverse("lobby:photo", args=[token, room.pk])),
        "total_turns": chat.turns,
        "turn_count": room.turn_count,
        "turns": turns,
        **(
            what_is_next(seat.position, chat, room.turn_count)
            if is_chatting
            else {"my_turn": False, "prompt": None}
        ),
        "min_characters": chat.min_characters,
        "max_characters": chat.max_characters,
        "allow_paste": chat.allow_paste,
    }


def _image(image: Image, url: str) -> dict[str, Any]:
    return {
        "url": url,
        "width": image.picture.width,
        "height": image.picture.height,
        "description": describe_image(image),
        "credit": ", ".join(filter(None, [image.credit, image.licence])),
    }


def describe_image(image: Image) -> str:
    """The best text alternative that the researcher's details allow."""
    return (
        image.caption
        or ", ".join(image.tags)
        or image.name.rsplit(".", 1)[0].replace("_", " ").replace("-", " ")
    )


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    return round(max(0.0, (end - start).total_seconds()), 1) if start and end else None
