"""The chat as paid work: its rates, and how many workers it could use."""

from datetime import timedelta

from django.conf import settings

from crowdchat.runtime.clock import database_now
from crowdchat.studies.models import Study, StudyVersion
from crowdchat.studies.stage_parts import Rates
from crowdchat.studies.stages import Demand
from lobby.models import Attendance
from lobby.queries.partners import loading_problem, partner_status
from lobby.queries.progress import places_left, presence_window
from lobby.settings import chat_settings


def chat_rates(version: StudyVersion) -> Rates:
    chat, pay = chat_settings(version), version.settings.pay
    return Rates(
        "chat",
        pay.minor(pay.per_chat),
        chat.chats_per_worker,
        workers_per_unit=chat.people_in_a_chat,
        repeats_partners=chat.repeat_partners,
        per_minute_waiting=pay.minor(pay.per_minute_waiting),
        waiting_cap=pay.minor(pay.waiting_cap) if pay.pays_waiting else 0,
    )


def chat_demand(study: Study) -> Demand:
    now, unfinished = database_now(), places_left(study, count_running=False)
    present = study.attendances.filter(presence__last_seen__gt=now - presence_window())
    patience = timedelta(seconds=settings.CROWDCHAT_POLL_SECONDS)
    stranded = present.filter(state=Attendance.State.WAITING, wait_began_at__lt=now - patience).count()
    working = present.exclude(state=Attendance.State.FINISHED).count()
    loading = study.participations.filter(
        stage="chat", began_work_at__gt=now - presence_window(), attendance=None
    )
    working += loading.count()
    chat = chat_settings(study.version)
    workers = None if unfinished is None else chat.people_in_a_chat * unfinished
    if chat.models and chat.people_in_a_chat == 1:  # more newcomers would only wait too
        seats = chat.models.rooms_at_once * len(chat.models.systems)
        seats *= not loading_problem(partner_status(study))
        workers, stranded = seats if workers is None else min(workers, seats), 0
    return Demand(places_left(study, count_running=True), workers, working, stranded)
