"""Joining the queue, and every way out of it but a partner."""

from datetime import datetime, timedelta

from django.db import transaction

from crowdchat.errors import Refusal
from crowdchat.runtime.clock import Tick, database_now
from crowdchat.studies.actions.entry import finish_participation, take_part, turn_away
from crowdchat.studies.models import Participation
from lobby.actions.attendance import clear_for_chat, lock_attendances, make_idle, publish, settle_waiting
from lobby.models import Attendance
from lobby.notices import NOTICES
from lobby.queries.progress import presence_window, study_barrier, worker_barrier
from lobby.settings import chat_settings

State = Attendance.State
_LET_DOWN = ("partner_left", "outage")
_NOT_THEIR_CHOICE = ("nobody_came", "study_full", "study_paused", "study_closed")


@transaction.atomic
def join_lobby(participation_id: int) -> None:
    [attendance] = lock_attendances([participation_id])
    if attendance.state != State.IDLE:
        return
    study = attendance.study
    if barrier := worker_barrier(study, attendance) or study_barrier(study):
        raise Refusal(barrier, " ".join([f"{NOTICES[barrier][0]}.", NOTICES[barrier][1]]))
    if gate := clear_for_chat(attendance, study.version, study.version):
        attendance.seat = None
        make_idle(attendance, gate)
        publish(attendance)
        return
    now = database_now()
    if attendance.notice not in _LET_DOWN:
        attendance.place_in_queue = now
    attendance.state, attendance.notice, attendance.seat = State.WAITING, "", None
    attendance.wait_began_at = attendance.unpaid_since = now
    attendance.wait_deadline = now + timedelta(seconds=chat_settings(study.version).timers.wait_seconds)
    attendance.wait_version = study.version
    publish(attendance)


@transaction.atomic
def leave_lobby(participation_id: int) -> None:
    [attendance] = lock_attendances([participation_id])
    if attendance.state == State.WAITING:
        _stop_waiting(attendance, "stopped_waiting", database_now())
        publish(attendance)


@transaction.atomic
def finish(participation_id: int) -> None:
    [attendance] = lock_attendances([participation_id])
    if attendance.state == State.SEATED:
        raise Refusal("in_a_room", "You have a partner now. Leave the chat first if you want to finish.")
    if attendance.state == State.WAITING:
        _stop_waiting(attendance, "", database_now())
    if attendance.notice == "no_budget" or study_barrier(attendance.study):
        turn_away(attendance.pk)
    attendance.state, attendance.notice, attendance.seat = State.FINISHED, "", None
    has_chatted = attendance.chats_completed or attendance.chats_broken
    finish_participation(
        attendance.pk, Participation.Outcome.DONE if has_chatted else Participation.Outcome.NO_PARTNER
    )
    publish(attendance)


def reason_to_release(attendance: Attendance, barrier: str, tick: Tick) -> str:
    """Why a waiting worker should wait no longer, or "". `barrier` is the study's."""
    if attendance.state != State.WAITING or not attendance.wait_deadline:
        return ""
    study = attendance.study
    grace = max(presence_window(), timedelta(seconds=chat_settings(study.version).timers.reconnect_seconds))
    if tick.silent_for(attendance.presence.last_seen) > grace:
        return "away"
    return (
        worker_barrier(study, attendance)
        or barrier
        or ("nobody_came" if attendance.wait_deadline <= tick.now else "")
    )


@transaction.atomic
def release_if_due(participation_id: int, tick: Tick) -> None:
    """Pairing takes the same lock, so a wait ends in a room or in this, never both."""
    [attendance] = lock_attendances([participation_id])
    if reason := reason_to_release(attendance, study_barrier(attendance.study), tick):
        _stop_waiting(attendance, reason, database_now())
        publish(attendance)


def _stop_waiting(attendance: Attendance, notice: str, now: datetime) -> None:
    last_seen = attendance.presence.last_seen
    there_until = last_seen if now - last_seen > presence_window() else now
    settle_waiting(attendance, min(there_until, attendance.wait_deadline or now))
    if version := attendance.wait_version:
        has_waited_in_full = attendance.waited_ms >= 1000 * chat_settings(version).timers.wait_seconds
        if has_waited_in_full or notice in _NOT_THEIR_CHOICE:
            take_part(attendance.pk, version)
    make_idle(attendance, notice)
