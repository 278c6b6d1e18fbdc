"""The one place where a room ends, and where its workers are credited."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction

from crowdchat.corpus.models import Conversation
from crowdchat.payments.actions import record_earning
from crowdchat.recruiting.actions.entry import take_part
from crowdchat.runtime.clock import Tick
from lobby.actions.attendance import make_idle, publish, settle_waiting
from lobby.actions.gallery import return_image
from lobby.actions.locked_room import LockedRoom
from lobby.actions.strikes import count_strikes
from lobby.models import Attendance, ModelPartner, Room
from lobby.queries.progress import presence_window, reconnect_grace

Phase, Ending = Room.Phase, Room.Ending


def end_room(locked: LockedRoom, ending: Room.Ending, ended_by: Collection[int] = ()) -> None:
    """`ended_by` holds the seats that brought it about. A room with all its turns ends as complete."""
    room = locked.room
    if room.phase == Phase.ENDED:
        return
    if room.settings.rules.is_finished(room.turn_count):
        ending, ended_by = Ending.COMPLETE, ()
    for position, attendance in locked.people.items():
        if room.phase == Phase.READY:
            _after_ready_check(locked, attendance, ending, position in ended_by)
        else:
            _after_chat(locked, attendance, ending, position in ended_by)
            locked.seats[position].broke_off = position in ended_by
    if ended_by and room.phase != Phase.READY:
        count_strikes(locked)
    if conversation := room.conversation:
        is_complete = ending == Ending.COMPLETE
        conversation.status = Conversation.Status.COMPLETE if is_complete else Conversation.Status.UNFINISHED
        conversation.reason = "" if is_complete else ending
        conversation.ended_at = locked.now
        conversation.save(update_fields=["status", "reason", "ended_at"])
        if not is_complete and not room.practice:
            return_image(conversation.image_id)
    if room.model_id and ending == Ending.COMPLETE:
        recovered = ModelPartner.objects.filter(pk=room.model_id, failures__gt=0)
        transaction.on_commit(lambda: recovered.update(failures=0, problem=""), robust=True)
    room.phase, room.ending, room.deadline, room.ended_at = Phase.ENDED, ending, None, locked.now
    room.save()
    room.seats.update(occupied=False)
    publish(*locked.people.values())


@transaction.atomic
def complete_room(room_id: int) -> None:
    """Called after the last turn. If that call is lost, the room's deadline has the ticker do it."""
    locked = LockedRoom.lock(room_id)
    if locked.room.settings.rules.is_finished(locked.room.turn_count):
        end_room(locked, Ending.COMPLETE)


@transaction.atomic
def end_if_overdue(room_id: int, tick: Tick) -> None:
    locked = LockedRoom.lock(room_id)
    room = locked.room
    if room.deadline is None:
        return
    rules, expired = room.settings.rules, room.deadline <= tick.now
    last_seen = {position: person.presence.last_seen for position, person in locked.people.items()}
    if room.phase == Phase.READY:
        unready = [
            position
            for position, seen in last_seen.items()
            if not locked.seats[position].confirmed and (expired or tick.silent_for(seen) > presence_window())
        ]
        if unready:
            end_room(locked, Ending.NOT_READY, unready)
        return

    grace = reconnect_grace(room.settings)
    gone = [position for position, seen in last_seen.items() if tick.silent_for(seen) > grace]
    # Someone who has said all their turns is not needed for the chat to be completed.
    if any(rules.speaks_again(position, room.turn_count) for position in gone):
        ending, ended_by = Ending.DISCONNECTED, gone
    elif not expired:
        return
    elif room.phase == Phase.PICKING:
        ending = Ending.PICK_TIMEOUT
        ended_by = [position for position in last_seen if position == rules.picker]
    elif room.model_id and rules.speaker(room.turn_count + 1) not in last_seen:
        end_room(locked, Ending.MODEL_FAILED)
        return
    else:
        ending = Ending.TURN_TIMEOUT
        ended_by = [position for position in last_seen if position == rules.speaker(room.turn_count + 1)]
    # Nobody is blamed who has not been back since an outage of ours, or whose bot failed them.
    at_fault = [
        position for position in ended_by if position in last_seen and last_seen[position] >= tick.up_since
    ]
    end_room(locked, ending if at_fault else Ending.OUTAGE, at_fault)


def _after_ready_check(
    locked: LockedRoom, attendance: Attendance, ending: Room.Ending, by_them: bool
) -> None:
    attendance.seat = None
    settle_waiting(attendance, locked.room.created_at if by_them else locked.now)
    if by_them:
        make_idle(attendance, "stopped_waiting" if ending == Ending.LEFT else "missed_ready_check")
        return
    attendance.state, attendance.notice = Attendance.State.WAITING, "partner_not_ready"
    attendance.unpaid_since = locked.now
    fair_chance = locked.now + timedelta(seconds=locked.room.settings.timers.ready_seconds)
    attendance.wait_deadline = max(attendance.wait_deadline or fair_chance, fair_chance)


def _after_chat(locked: LockedRoom, attendance: Attendance, ending: Room.Ending, by_them: bool) -> None:
    room = locked.room
    take_part(attendance.pk, room.version)
    was_absent = by_them and ending not in (Ending.LEFT, Ending.REPORTED)
    there_until = (room.turn_began_at or room.began_at) if was_absent else locked.now
    if room.began_at and there_until:
        attendance.chatted_ms += (there_until - room.began_at) // timedelta(milliseconds=1)
    pay, key = room.version.settings.pay, f"room:{room.pk}"
    if ending in (Ending.COMPLETE, Ending.MODEL_FAILED):  # the model is ours, so they are paid in full
        attendance.chats_completed += 1
        record_earning(attendance.pk, room.version, key=key, kind="chat", amount=pay.minor(pay.per_chat))
    elif not by_them or ending == Ending.REPORTED:  # a report proves nothing, so both sides are paid
        amount = pay.minor(pay.partner_left)
        record_earning(attendance.pk, room.version, key=key, kind="partner_left", amount=amount)
    shared_news = ending in (Ending.COMPLETE, Ending.OUTAGE, Ending.MODEL_FAILED)
    make_idle(attendance, ending if by_them or shared_news else "partner_left")
