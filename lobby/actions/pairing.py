"""Seating waiting workers, under the study's lock."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from crowdchat.runtime.clock import database_now
from crowdchat.runtime.hub import LIVE_WEB_PROCESSES
from crowdchat.studies.actions.lifecycle import lock_study
from crowdchat.studies.models import Participation, Study
from lobby.actions.attendance import lock_attendances, publish
from lobby.matching import match_in_order
from lobby.models import Acquaintance, Attendance, Room, Seat
from lobby.queries.progress import places_left, presence_window, worker_barrier
from lobby.settings import chat_settings

PATIENCE_FOR_NEWCOMERS = 3  # the practice bot waits this many times longer if someone is on the way

Table = tuple[Attendance, Attendance | None]  # by seat; None is the practice bot


@transaction.atomic
def pair_waiting_workers(study_id: int) -> int:
    """Returns the number of rooms opened."""
    study = lock_study(study_id)
    if study.state != Study.State.OPEN:
        return 0
    chat, now = chat_settings(study.version), database_now()
    present = list(_present_waiters(study, now).values_list("pk", flat=True))
    if len(present) < (1 if chat.practice_bot_after_seconds else 2):
        return 0
    queue = [
        attendance
        for attendance in lock_attendances(present)
        if attendance.state == Attendance.State.WAITING and not worker_barrier(study, attendance)
    ]
    queue.sort(key=lambda attendance: (attendance.place_in_queue, attendance.pk))

    met = Acquaintance.objects.filter(first__in=present, second__in=present)
    kept_apart = set(
        (met.filter(reported=True) if chat.repeat_partners else met).values_list("first", "second")
    )
    pairs = match_in_order(queue, lambda a, b: (min(a.pk, b.pk), max(a.pk, b.pk)) not in kept_apart)
    tables: list[Table] = [
        (b, a) if b.first_seat_surplus < a.first_seat_surplus else (a, b)
        for a, b in islice(pairs, places_left(study, count_running=True))
    ]
    if chat.practice_bot_after_seconds:
        seated = {attendance for table in tables for attendance in table}
        due = now - _patience(study, timedelta(seconds=chat.practice_bot_after_seconds), now)
        tables += [
            (alone, None) for alone in queue if alone not in seated and (alone.wait_began_at or now) <= due
        ]
    if tables:
        _open_rooms(study, tables, now)
    return len(tables)


def _present_waiters(study: Study, now: datetime) -> QuerySet[Attendance]:
    return study.attendances.filter(
        state=Attendance.State.WAITING,
        presence__last_seen__gt=now - presence_window(),
        presence__process_key__in=RawSQL(LIVE_WEB_PROCESSES, []),
    )


def _patience(study: Study, usual: timedelta, now: datetime) -> timedelta:
    longer = usual * PATIENCE_FOR_NEWCOMERS
    on_the_way = study.participations.filter(
        step__in=[Participation.Step.CONSENT, Participation.Step.QUIZ], started_at__gt=now - longer
    )
    return longer if on_the_way.exists() else usual


def _open_rooms(study: Study, tables: Sequence[Table], now: datetime) -> None:
    deadline = now + timedelta(seconds=chat_settings(study.version).timers.ready_seconds)
    rooms = Room.objects.bulk_create(
        Room(study=study, version=study.version, practice=None in table, deadline=deadline, created_at=now)
        for table in tables
    )
    seats = Seat.objects.bulk_create(
        Seat(room=room, position=position, attendance=attendance, confirmed=attendance is None)
        for room, table in zip(rooms, tables, strict=True)
        for position, attendance in enumerate(table)
    )
    for seat in seats:
        if attendance := seat.attendance:
            attendance.state, attendance.notice, attendance.seat = Attendance.State.SEATED, "", seat
    publish(*(seat.attendance for seat in seats if seat.attendance))
