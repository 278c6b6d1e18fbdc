"""Changes to one worker's standing that several actions share. Callers hold the attendance's lock."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction

from crowdchat.payments.actions import record_earning
from crowdchat.runtime.notify import notify_changed
from crowdchat.studies.actions.entry import clear_for_more
from crowdchat.studies.links import participation_for
from crowdchat.studies.models import Participation, StudyVersion
from lobby.models import Attendance, Presence, topic_of
from lobby.queries.work import chat_rates

MILLISECONDS_A_MINUTE = 60_000


def admit(token: str) -> Attendance | None:
    """The attendance that a personal link opens. There is none before the quiz is passed."""
    participation = participation_for(token)
    if participation is None:
        return None
    attendance = Attendance.objects.filter(pk=participation.pk).first()
    if (
        attendance is None
        and participation.step == Participation.Step.WORKING
        and participation.stage == "chat"
    ):
        with transaction.atomic():
            attendance, created = Attendance.objects.get_or_create(
                pk=participation.pk, study=participation.study
            )
            if created:
                Presence.objects.create(attendance=attendance)
    return attendance


def lock_attendances(ids: Iterable[int]) -> list[Attendance]:
    return list(Attendance.objects.select_for_update(no_key=True).filter(pk__in=list(ids)).order_by("pk"))


def publish(*attendances: Attendance) -> None:
    """Save them, and have their screens read again once the transaction commits."""
    for attendance in attendances:
        attendance.revision += 1
        attendance.save()
    notify_changed(topic_of(attendance.pk) for attendance in attendances)


def settle_waiting(attendance: Attendance, until: datetime) -> None:
    """Credit the waiting up to `until`, at the rate in force when the wait began.

    The running total is rounded up, not each wait, so many short waits earn what one long one does.
    """
    version, since = attendance.wait_version, attendance.unpaid_since
    if version is None or since is None:
        return
    pay = version.settings.pay
    waited = max(0, (until - since) // timedelta(milliseconds=1))
    cap = pay.minor(pay.waiting_cap) * MILLISECONDS_A_MINUTE
    credit = attendance.waiting_credit + waited * pay.minor(pay.per_minute_waiting)
    attendance.waiting_credit = max(attendance.waiting_credit, min(cap, credit))
    total = -(-attendance.waiting_credit // MILLISECONDS_A_MINUTE)
    amount = total - attendance.waiting_earned
    record_earning(attendance.pk, version, key=f"waiting:{total}", kind="waiting", amount=amount)
    attendance.waiting_earned = total
    attendance.waited_ms += waited
    attendance.unpaid_since = None


def clear_for_chat(attendance: Attendance, wait: StudyVersion, chat: StudyVersion) -> str:
    """Reserve for a wait and a chat under these versions; or say why they cannot start."""
    waiting = max(0, chat_rates(wait).waiting_cap - attendance.waiting_earned)
    participation = Participation.objects.select_related("worker").get(pk=attendance.pk)
    participation.study = chat.study
    return clear_for_more(participation, waiting + chat_rates(chat).pay)


def make_idle(attendance: Attendance, notice: str) -> None:
    attendance.state = Attendance.State.IDLE
    attendance.notice = notice
    attendance.wait_deadline = None
