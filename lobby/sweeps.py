"""The ticker's work in the lobby. A sweep finds candidates; the action checks again under its lock."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Case, F, Q, When
from django.db.models.functions import Coalesce, Now

from crowdchat.background.launcher import Launcher
from crowdchat.runtime.clock import OUTAGE_HANDLERS, SLOW_SWEEPS, SWEEPS, Outage, OutageHandler, Tick
from crowdchat.runtime.failures import may_be_retried
from crowdchat.runtime.processes.starting import start_role
from crowdchat.studies.models import Study
from crowdchat.studies.queries import lock_study
from lobby.actions.ending import end_if_overdue
from lobby.actions.pairing import pair_waiting_workers
from lobby.actions.partners import fail_model
from lobby.actions.waiting import reason_to_release, release_if_due
from lobby.models import Attendance, Room, Seat
from lobby.queries.partners import THERE_FOR, wanted_partners
from lobby.queries.progress import presence_window, study_barrier
from lobby.tasks import model_turn, practice_turn

logger = logging.getLogger(__name__)
BOT_THINKS_FOR = timedelta(seconds=1)
CALL_BOT_AGAIN_AFTER = timedelta(seconds=10)
CALL_MODEL_AGAIN_AFTER = timedelta(seconds=3)
_launcher = Launcher(lambda: start_role("partners"))


@SWEEPS.add
def end_overdue_rooms(tick: Tick) -> None:
    due = set(Room.objects.filter(deadline__lte=tick.now).values_list("pk", flat=True))
    silent = Seat.objects.filter(
        occupied=True, attendance__presence__last_seen__lt=tick.now - presence_window()
    )
    for room_id, phase, grace, last_seen in silent.values_list(
        "room",
        "room__phase",
        "room__version__values__chat__timers__reconnect_seconds",
        "attendance__presence__last_seen",
    ):
        if phase == Room.Phase.READY or tick.silent_for(last_seen) > timedelta(seconds=grace):
            due.add(room_id)
    for room_id in sorted(due):
        with _alone(f"room {room_id}"):
            end_if_overdue(room_id, tick)


@SWEEPS.add
def release_overdue_waiters(tick: Tick) -> None:
    for study in _studies_with_waiters():
        barrier = study_barrier(study)
        for attendance in study.attendances.filter(state=Attendance.State.WAITING).select_related("presence"):
            if reason_to_release(attendance, barrier, tick):
                with _alone(f"participation {attendance.pk}"):
                    release_if_due(attendance.pk, tick)


@SWEEPS.add
def pair_in_every_lobby(tick: Tick) -> None:
    for study in _studies_with_waiters():
        with _alone(f"study {study.name}"):
            pair_waiting_workers(study.pk)


@SLOW_SWEEPS.add
def call_practice_bots(tick: Tick) -> None:
    """The room is the job and the message a hint, sent again until the bot has spoken."""
    uncalled = (
        Q(room__bot_called_at=None)
        | Q(room__bot_called_at__lt=F("room__turn_began_at"))
        | Q(room__bot_called_at__lt=tick.now - CALL_BOT_AGAIN_AFTER)
    )
    seats = Seat.objects.filter(
        uncalled,
        occupied=True,
        attendance=None,
        room__practice=True,
        room__phase=Room.Phase.CHATTING,
        room__turn_began_at__lt=tick.now - BOT_THINKS_FOR,
    )
    for seat in seats.select_related("room__version"):
        if seat.room.settings.rules.speaker(seat.room.turn_count + 1) == seat.position:
            Room.objects.filter(pk=seat.room_id).update(bot_called_at=tick.now)
            practice_turn.apply_async([seat.room_id], retry=False)


@SWEEPS.add
def call_models(tick: Tick) -> None:
    """As for the practice bot. The time of an outage of ours does not count toward a model's lateness."""
    rooms = Room.objects.filter(deadline__isnull=False, model__isnull=False, phase=Room.Phase.CHATTING)
    for room in rooms.select_related("version"):
        chat, number = room.settings, room.turn_count + 1
        began, called = room.turn_began_at, room.bot_called_at
        if not (chat.models and began and chat.rules.speaker(number) == chat.model_seat):
            continue
        if tick.silent_for(began) > timedelta(seconds=chat.models.reply_seconds):
            with _alone(f"room {room.pk}"):
                fail_model(room.pk, number, f"It did not reply within {chat.models.reply_seconds} seconds.")
        elif called is None or called < max(began, tick.now - CALL_MODEL_AGAIN_AFTER):
            Room.objects.filter(pk=room.pk).update(bot_called_at=Now())
            model_turn.apply_async([room.pk, number], retry=False)


@SLOW_SWEEPS.add
def start_partner_worker(tick: Tick) -> None:
    """Start a worker for the models in seats, unless one runs elsewhere."""

    def is_needed() -> bool:
        # If ours has just died, what it last said of itself no longer counts.
        since = tick.now if any(_launcher.exit_statuses) else tick.now - THERE_FOR
        return settings.CROWDCHAT_RUN_JOBS and wanted_partners().exclude(attended_at__gt=since).exists()

    _launcher.start_if(is_needed)


def extend_deadlines(outage: Outage) -> None:
    """After an outage of ours. Rows are locked in the usual order: studies, rooms, attendances."""
    for study in _studies_with_waiters():
        lock_study(study.pk)
    # A last turn makes its room due at once. That is nobody's time to write, and their pay waits for it.
    running = Room.objects.filter(deadline__isnull=False).exclude(deadline=F("turn_began_at"))
    running.update(deadline=outage.extended("deadline", Coalesce("turn_began_at", "began_at", "created_at")))
    Attendance.objects.filter(state__in=[Attendance.State.WAITING, Attendance.State.SEATED]).update(
        wait_deadline=Case(
            When(wait_deadline__isnull=False, then=outage.extended("wait_deadline", F("wait_began_at")))
        ),
        revision=F("revision") + 1,
    )


OUTAGE_HANDLERS.add(OutageHandler(extend_deadlines, locks_studies=True))


def _studies_with_waiters() -> list[Study]:
    waiting = Attendance.objects.filter(state=Attendance.State.WAITING)
    return list(Study.objects.filter(pk__in=waiting.values("study")).order_by("pk"))


@contextmanager
def _alone(what: str) -> Iterator[None]:
    """A fault in one room or study must not hold up the rest."""
    try:
        yield
    except Exception as error:
        if may_be_retried(error):
            raise
        logger.exception("The ticker could not deal with %s", what)
