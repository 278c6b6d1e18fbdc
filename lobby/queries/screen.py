"""Everything that one worker may know, as the `state` frame.

It is read at every step of every chat and at every reconnection, so like a turn it is one statement,
which also makes it one consistent moment.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from crowdchat.corpus.models import Conversation, Image, Picture, Turn
from crowdchat.corpus.outputs import MARKS, unquoted
from crowdchat.corpus.serving import credit_line, describe_image
from crowdchat.money import format_money
from crowdchat.payments.models import LedgerEntry
from crowdchat.recruiting.actions.entry import GATES
from crowdchat.runtime.models import ServiceClock
from crowdchat.runtime.terminal import counted
from crowdchat.runtime.web.hub import hub
from crowdchat.sections import parse_section
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.settings import Pay
from crowdchat.studies.stays import is_over
from lobby.barriers import BARRIERS, SEEN_ALL, STAY_OVER, barrier_for_all, barrier_for_one
from lobby.models import Attendance, Lobby, Presence, Report, Room, Seat
from lobby.notices import notice_frame
from lobby.queries.progress import presence_window, reconnect_grace
from lobby.settings import ChatSettings

PROTOCOL_VERSION = 1

_SHOWN = f"SELECT json_build_array(id, name, caption, tags, credit, licence) FROM {Image._meta.db_table}"
_READ_SCREEN = f"""
    SELECT row_to_json(screen) FROM (
        SELECT me.state, me.notice, me.revision, me.chats_completed, me.chats_broken, me.chats_disputed,
            worker.pseudonym,
            CASE WHEN NOT participation.took_part THEN participation.base_reward END AS base_to_earn,
            participation.stay, participation.has_stayed, me.waited_ms + me.chatted_ms AS worked_ms,
            study.state AS study_state, newest.values ->> 'chat' AS chat, newest.values ->> 'pay' AS pay,
            newest.number AS study_version, rules.values ->> 'pay' AS room_pay,
            wait.values ->> 'pay' AS wait_pay, me.waiting_credit,
            extract(epoch FROM now() - me.unpaid_since) AS unpaid,
            EXISTS (SELECT FROM {Report._meta.db_table} WHERE seat_id = seat.id) AS reported,
            CASE WHEN me.state = 'idle' AND lobby.goal IS NOT NULL THEN lobby.goal - (
                SELECT count(*) FROM {Room._meta.db_table}
                WHERE study_id = study.id AND NOT practice AND ending = 'complete'
            ) END AS places_left,
            (SELECT coalesce(sum(amount), 0) FROM {LedgerEntry._meta.db_table}
             WHERE participation_id = me.participation_id) AS earned,
            (SELECT amount FROM {LedgerEntry._meta.db_table}
             WHERE participation_id = me.participation_id AND key = 'room:' || room.id) AS earned_here,
            CASE WHEN me.state = 'waiting' THEN extract(epoch FROM now() - me.wait_began_at) END AS waited,
            extract(epoch FROM coalesce(room.deadline, me.wait_deadline) - now()) AS remaining,
            room.practice, room.model_id, conversation.caption AS shown_caption,
            room.id AS room, room.phase, room.ending, room.turn_count, rules.values ->> 'chat' AS room_chat,
            seat.position, seat.confirmed, seat.rated, partner.attendance_id AS partner,
            coalesce(theirs.last_seen > now() - %(window)s, true) AS partner_present,
            extract(epoch FROM now() - greatest(
                theirs.last_seen, (SELECT up_since FROM {ServiceClock._meta.db_table} WHERE id = 1)
            )) AS partner_silent,
            image.name AS image, image.caption, image.tags, image.credit, image.licence,
            picture.width, picture.height,
            ({_SHOWN} WHERE id = conversation.first_shown_id) AS first_shown,
            CASE WHEN room.ending = 'complete' THEN EXISTS (
                SELECT FROM {Turn._meta.db_table}
                WHERE conversation_id = conversation.id AND shown_id = image.id
            ) END AS found,
            (SELECT json_agg(json_build_array(number, text, client_id, finish, ({_SHOWN} WHERE id = shown_id))
                             ORDER BY number)
             FROM {Turn._meta.db_table} WHERE conversation_id = room.conversation_id
                AND number > CASE WHEN room.id = %(room)s THEN %(after)s ELSE 0 END) AS turns
        FROM {Attendance._meta.db_table} me
        JOIN {Participation._meta.db_table} participation ON participation.id = me.participation_id
        JOIN {Worker._meta.db_table} worker ON worker.id = participation.worker_id
        JOIN {Study._meta.db_table} study ON study.id = me.study_id
        JOIN {Lobby._meta.db_table} lobby ON lobby.study_id = study.id
        CROSS JOIN LATERAL (
            SELECT * FROM {StudyVersion._meta.db_table} WHERE study_id = study.id ORDER BY number DESC LIMIT 1
        ) newest
        LEFT JOIN {StudyVersion._meta.db_table} wait ON wait.id = me.wait_version_id AND me.state = 'waiting'
        LEFT JOIN {Seat._meta.db_table} seat ON seat.id = me.seat_id
        LEFT JOIN {Room._meta.db_table} room ON room.id = seat.room_id
        LEFT JOIN {StudyVersion._meta.db_table} rules ON rules.id = room.version_id
        LEFT JOIN {Seat._meta.db_table} partner ON partner.room_id = room.id AND partner.id <> seat.id
        LEFT JOIN {Presence._meta.db_table} theirs ON theirs.attendance_id = partner.attendance_id
        LEFT JOIN {Conversation._meta.db_table} conversation ON conversation.id = room.conversation_id
        LEFT JOIN {Image._meta.db_table} image ON image.id = conversation.image_id
        LEFT JOIN {Picture._meta.db_table} picture ON picture.id = image.picture_id
        WHERE me.participation_id = %(me)s
    ) screen
"""

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Bookmark:
    """The last turn that a client has."""

    room_id: int = 0
    number: int = 0


@dataclass(frozen=True)
class SeatContext:
    """The facts about a seat that cannot change, which is all that sending a turn needs."""

    room_id: int
    position: int
    pseudonym: str
    settings: ChatSettings
    participation_ids: tuple[int, ...]

    def show_turn(self, number: int, text: str, id: str | None, finish: str = "") -> dict[str, Any]:
        """Only a cut or refused turn has a `mark`, so that a whole one looks like a person's."""
        mine = self.settings.rules.speaker(number) == self.position
        shown = unquoted(text) if finish else text
        mark = {"mark": MARKS[finish]} if finish in MARKS else {}
        return {"number": number, "mine": mine, "text": shown, "id": id if mine else None, **mark}

    def what_is_next(self, turns_taken: int) -> dict[str, Any]:
        my_turn = self.settings.rules.speaker(turns_taken + 1) == self.position
        return {
            "my_turn": my_turn,
            "prompt": self.settings.rules.prompt(turns_taken + 1) if my_turn else None,
        }


@dataclass(frozen=True)
class Screen:
    frame: dict[str, Any]
    revision: int
    study: tuple[str, int]  # its state and version, which change a screen without a new revision
    bookmark: Bookmark
    seat: SeatContext | None


async def load_screen(participation_id: int, token: str, bookmark: Bookmark) -> Screen:
    """The turns up to `bookmark` are left out."""
    values = {"me": participation_id, "room": bookmark.room_id, "after": bookmark.number}
    [(row,)] = await hub.execute(_READ_SCREEN, values | {"window": presence_window()})
    chat, pay = parse_section(ChatSettings, row["chat"]), parse_section(Pay, row["pay"])
    seat = None
    if row["room"]:
        people = tuple(filter(None, [participation_id, row["partner"]]))
        rules = parse_section(ChatSettings, row["room_chat"])
        seat = SeatContext(row["room"], row["position"], row["pseudonym"], rules, people)
    barrier = barrier_for_one(chat, row["chats_completed"], row["chats_broken"], row["chats_disputed"])
    stay = row["stay"]
    barrier = STAY_OVER if is_over(stay, row["chats_completed"], row["worked_ms"] / 1000) else barrier
    barrier = barrier or barrier_for_all(row["study_state"], row["places_left"])
    barrier = barrier or (row["notice"] if row["notice"] in (*GATES, SEEN_ALL) else "")
    frame = {
        "type": "state",
        "version": PROTOCOL_VERSION,
        "step": _step(row, seat),
        "notice": notice_frame("reopened" if row["notice"] in BARRIERS and not barrier else row["notice"]),
        "barrier": notice_frame(barrier) if row["state"] == Attendance.State.IDLE else None,
        "chats_completed": row["chats_completed"],
        "chats_allowed": stay["units"] if stay else chat.chats_per_worker,
        "earned": row["earned"],
        "earned_text": format_money(row["earned"], pay.currency) if row["earned"] or pay.is_paid else None,
        "earned_here_text": row["earned_here"] and format_money(row["earned_here"], pay.currency),
        "base_text": format_money(row["base_to_earn"], pay.currency) if row["base_to_earn"] else None,
        "stay_text": stay and _stay_text(row, barrier, pay.currency),
        **_terms(row, chat, pay),
        "waited_seconds": _seconds(row["waited"]),
        "seconds_left": _seconds(row["remaining"]),
        "room": seat and _room(row, seat, token),
    }
    return Screen(
        frame,
        row["revision"],
        (row["study_state"], row["study_version"]),
        Bookmark(row["room"] or 0, row["turn_count"] or 0),
        seat,
    )


def _step(row: Row, seat: SeatContext | None) -> str:
    if row["state"] == Attendance.State.SEATED:
        return str(row["phase"])
    if seat and seat.settings.ask_for_rating and row["ending"] == Room.Ending.COMPLETE and not row["rated"]:
        return "rating"
    return str(row["state"])


def _stay_text(row: Row, barrier: str, currency: str) -> str:
    """What finishing now would mean for the reward of a listed stay."""
    reward = format_money(row["stay"]["reward"], currency)
    if row["has_stayed"] or barrier not in ("", "too_many_broken", "blocked", "time_up"):
        return (
            f"When you finish, you get the full reward of {reward}, or what you have earned if that is more."
        )
    if barrier == "time_up" and not row["base_to_earn"]:
        return f"Finish now to get the full reward of {reward}."
    early = "you are asked to return the study, and get what you have earned as a bonus."
    if barrier:
        return f"When you finish, {early}"
    return (
        f"The reward of {reward} takes {counted(row['stay']['units'], 'chat')}. If you finish sooner, {early}"
    )


def _terms(row: Row, chat: ChatSettings, newest: Pay) -> dict[str, Any]:
    """The pay as it stands for this worker now, since a study can change it."""
    pay = parse_section(Pay, row["room_pay"]) if row["state"] == Attendance.State.SEATED else newest
    waiting = None
    if row["wait_pay"] and (wait := parse_section(Pay, row["wait_pay"])).pays_waiting:
        paid_for = (60 * wait.minor(wait.waiting_cap) - row["waiting_credit"] / 1000) / wait.minor(
            wait.per_minute_waiting
        )
        waiting = {
            "per_minute_text": wait.show(wait.per_minute_waiting),
            "seconds_left": _seconds(paid_for - row["unpaid"]),
        }
    allowed = chat.broken_chats_per_worker
    return {
        "per_chat_text": pay.show(pay.per_chat) if pay.per_chat or row["earned"] else None,
        "partner_left_text": pay.show(pay.partner_left) if pay.partner_left else None,
        "waiting_pay": waiting,
        "breaks_left": allowed and max(0, allowed - row["chats_broken"]),
    }


def _room(row: Row, seat: SeatContext, token: str) -> dict[str, Any]:
    chat, started = seat.settings, row["image"] is not None
    sees_image = started and chat.rules.sees_image(
        seat.position, finished=chat.rules.is_finished(row["turn_count"])
    )
    is_chatting = row["phase"] == Room.Phase.CHATTING
    return {
        "id": seat.room_id,
        "role": chat.rules.roles[seat.position],
        "confirmed": row["confirmed"],
        "i_pick": chat.rules.picker == seat.position,
        "started": started,
        "reported": row["reported"],
        "partner_is_bot": row["practice"],
        "partner_is_model": bool(row["model_id"] and chat.models and not chat.models.blind),
        "introduction": chat.rules.introduction(seat.position) or None,
        "caption": row["shown_caption"] or None,
        "partner_present": row["partner_present"],
        "partner_seconds_left": _partner_seconds_left(row, seat),
        "image": _image(row, token) if sees_image else None,
        "total_turns": chat.turns,
        "turns_a_round": chat.rules.turns_a_round,
        "turn_count": row["turn_count"],
        "turns": [
            seat.show_turn(number, text, id, finish)
            | ({"shown": _shown(row, token, number, *shown)} if shown else {})
            for number, text, id, finish, shown in row["turns"] or []
        ],
        "i_find": chat.rules.finder == seat.position,
        "first_shown": row["first_shown"] and _shown(row, token, 0, *row["first_shown"]),
        "found": bool(row["found"]),
        **(seat.what_is_next(row["turn_count"]) if is_chatting else {"my_turn": False, "prompt": None}),
        "min_characters": chat.min_characters,
        "max_characters": chat.max_characters,
        "allow_paste": chat.allow_paste,
        "reconnect_seconds": chat.timers.reconnect_seconds,
    }


def _partner_seconds_left(row: Row, seat: SeatContext) -> float | None:
    """Until a dropped partner's absence ends the chat. None if they are there, or are not needed."""
    rules, theirs = seat.settings.rules, 1 - seat.position
    is_running = row["phase"] in (Room.Phase.PICKING, Room.Phase.CHATTING)
    if row["partner_present"] or not is_running or not rules.speaks_again(theirs, row["turn_count"]):
        return None
    left = reconnect_grace(seat.settings).total_seconds() - row["partner_silent"]
    due = rules.picker if row["phase"] == Room.Phase.PICKING else rules.speaker(row["turn_count"] + 1)
    return _seconds(min(left, row["remaining"]) if due == theirs else left)


def _image(row: Row, token: str) -> dict[str, Any]:
    return {
        "url": reverse("lobby:photo", args=[token, row["room"]]),
        "width": row["width"],
        "height": row["height"],
        "description": describe_image(row["image"], row["caption"], row["tags"]),
        "credit": credit_line(row["credit"], row["licence"]),
    }


def _shown(
    row: Row, token: str, number: int, id: int, name: str, caption: str, tags: list[str], *credit: str
) -> Row:
    return {
        "id": id,
        "url": reverse("lobby:shown", args=[token, row["room"], number]),
        "description": describe_image(name, caption, tags),
        "credit": credit_line(*credit),
    }


def _seconds(span: float | None) -> float | None:
    return None if span is None else round(max(0.0, span), 1)
