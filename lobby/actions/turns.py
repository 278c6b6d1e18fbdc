"""The hot path: one statement checks each turn's place, stores it, moves its room on and notifies.

Turns that arrive together share a statement. One whose room is locked waits by itself, and holds up no other.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from django.db import connection

from crowdchat.corpus.models import Turn
from crowdchat.corpus.outputs import Output
from crowdchat.errors import Refusal
from crowdchat.runtime.db.batches import Batches
from crowdchat.runtime.db.notify import CHANNEL, encode_notice
from crowdchat.runtime.web.hub import hub
from lobby.actions.ending import complete_room
from lobby.actions.rooms import BOT_PSEUDONYM
from lobby.actions.showing import draw_image, show_unattended, shown_so_far
from lobby.frames import TurnFrame
from lobby.models import Room, topic_of
from lobby.protocols.base import not_your_turn
from lobby.queries.screen import SeatContext

# A commit costs more than a turn. Under load this wait, too short to see, saves a quarter of the CPU.
COMMITS_EVERY_SECONDS = 0.01

_ROOMS, _TURNS = Room._meta.db_table, Turn._meta.db_table
_RECORD = f"""
    WITH sent AS (
        SELECT * FROM json_to_recordset(%(turns)s::json) AS turn(
            room bigint, number int, speaker text, text text, id text, seconds int, notice text,
            typing_ms int, keystrokes int, pastes int, pasted_characters int, finish text, model_version text
        ), LATERAL (
            SELECT conversation_id, turn_began_at FROM {_ROOMS}
            WHERE id = turn.room AND phase = 'chatting' AND turn_count + 1 = turn.number
            FOR NO KEY UPDATE {{if_locked}}
        ) locked
    ), stored AS (
        INSERT INTO {_TURNS} (conversation_id, number, speaker, text, client_id, sent_at, elapsed_ms,
                              typing_ms, keystrokes, pastes, pasted_characters, finish, model_version)
        SELECT conversation_id, number, speaker, text, id, now(),
               greatest(0, 1000 * extract(epoch FROM now() - turn_began_at)),
               typing_ms, keystrokes, pastes, pasted_characters, finish, model_version
        FROM sent
        ON CONFLICT DO NOTHING
        RETURNING conversation_id
    )
    UPDATE {_ROOMS} room
    SET turn_count = sent.number, turn_began_at = now(), deadline = now() + make_interval(secs => seconds)
    FROM sent JOIN stored USING (conversation_id) WHERE room.id = sent.room
    RETURNING room.id, pg_notify('{CHANNEL}', notice)
"""
_RECORD_UNLESS_LOCKED, _RECORD_WHEN_FREE = (_RECORD.format(if_locked=way) for way in ("SKIP LOCKED", ""))
_FIND_RESENT_TURN = f"""
    SELECT room.phase, turn.number, turn.text FROM {_ROOMS} room
    LEFT JOIN {_TURNS} turn
        ON turn.conversation_id = room.conversation_id
            AND turn.speaker = %(speaker)s AND turn.client_id = %(id)s
    WHERE room.id = %(room)s
"""


def _as_json(*turns: Mapping[str, Any]) -> dict[str, str]:
    return {"turns": orjson.dumps(turns).decode()}


async def _store_together(turns: Sequence[Mapping[str, Any]]) -> list[bool]:
    firsts = {turn["room"]: turn for turn in reversed(turns)}  # two tabs can send for one room
    stored = dict(await hub.execute(_RECORD_UNLESS_LOCKED, _as_json(*firsts.values()), express=True))
    return [turn["room"] in stored and turn is firsts[turn["room"]] for turn in turns]


_batches = Batches(_store_together, COMMITS_EVERY_SECONDS)


async def record_turn(seat: SeatContext, frame: TurnFrame) -> Mapping[str, Any]:
    """Returns the turn's notice once it is committed, by this call or an earlier one. Else raises Refusal."""
    text = seat.settings.rules.accept(seat.position, frame.number, frame.text)
    if frame.pastes and not seat.settings.allow_paste:
        raise Refusal("no_pasting", "Pasting is turned off in this study. Please type your message.")
    notice, values = _prepare(seat, frame, Output(text))
    if not (await _batches.submit(values) or await hub.execute(_RECORD_WHEN_FREE, _as_json(values))):
        [(phase, number, stored_text)] = await hub.execute(_FIND_RESENT_TURN, values)
        if number is None and phase == Room.Phase.ENDED:
            raise Refusal("room_ended", "This chat had already ended.")
        if number is None:
            raise not_your_turn()
        if (number, stored_text) != (frame.number, text):
            raise Refusal("id_reused", "Another message was already sent under this id.")
    return notice


def play_practice_turn(room_id: int) -> None:
    """Say the practice bot's line, if it is the bot's turn. Safe to repeat."""
    room = Room.objects.get(pk=room_id)
    rules, number = room.settings.rules, room.turn_count + 1
    if rules.finder is None or rules.speaker(number) != rules.finder:
        store_unattended_turn(room, BOT_PSEUDONYM, Output(rules.practice_line(number)))
    elif room.conversation and (image := draw_image(room.study, shown_so_far(room.conversation))):
        show_unattended(room, BOT_PSEUDONYM, image)
    complete_room(room.pk)


def store_unattended_turn(room: Room, speaker: str, output: Output) -> None:
    """The room's next turn, if that belongs to a seat without a worker and nobody has said it since."""
    seats = dict(room.seats.values_list("position", "attendance"))
    rules, number = room.settings.rules, room.turn_count + 1
    position = rules.speaker(number)
    if position is None or seats[position] is not None:
        return
    seat = SeatContext(room.pk, position, speaker, room.settings, tuple(filter(None, seats.values())))
    frame = TurnFrame(type="turn", room=room.pk, id=f"bot-{number}", number=number, text=output.text)
    store_turn(seat, frame, output)


def store_turn(seat: SeatContext, frame: TurnFrame, output: Output | None = None) -> None:
    """Outside a web process, and without the rules for a worker's text."""
    with connection.cursor() as cursor:
        cursor.execute(_RECORD_WHEN_FREE, _as_json(_prepare(seat, frame, output or Output(frame.text))[1]))


def _prepare(seat: SeatContext, frame: TurnFrame, output: Output) -> tuple[dict[str, Any], dict[str, Any]]:
    said = {"text": output.text, "finish": output.finish}
    notice = {"type": "turn", "room": seat.room_id, "number": frame.number, "id": frame.id, **said}
    is_last = seat.settings.rules.is_finished(frame.number)
    return notice, {
        **vars(frame),
        "room": seat.room_id,
        **said,
        "model_version": output.model_version,
        "speaker": seat.pseudonym,
        "seconds": 0 if is_last else seat.settings.timers.turn_seconds,
        "notice": encode_notice(map(topic_of, seat.participation_ids), notice),
    }
