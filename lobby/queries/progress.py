"""How far a study has come, and who may still chat in it."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Q

from crowdchat.studies.models import Study
from lobby.barriers import barrier_for_all, barrier_for_one
from lobby.models import Attendance, Lobby, Report, Room
from lobby.settings import chat_settings

RECENT_REPORTS = 20


def presence_window() -> timedelta:
    """A worker heard from within this long is taken to be there: two heartbeats, and time to store one."""
    return timedelta(seconds=2 * settings.CROWDCHAT_HEARTBEAT_SECONDS + 2)


def places_left(study: Study, *, count_running: bool) -> int | None:
    """Conversations still wanted; None if there is no limit."""
    goal = Lobby.objects.get(study=study).goal
    if goal is None:
        return None
    endings = [Room.Ending.COMPLETE, ""] if count_running else [Room.Ending.COMPLETE]
    return max(0, goal - study.rooms.filter(practice=False, ending__in=endings).count())


def study_barrier(study: Study) -> str:
    return barrier_for_all(study.state, places_left(study, count_running=False))


def worker_barrier(study: Study, attendance: Attendance) -> str:
    return barrier_for_one(chat_settings(study.version), attendance.chats_completed, attendance.chats_broken)


def chat_status(study: Study) -> dict[str, Any]:
    real = study.rooms.filter(practice=False)
    endings = dict(real.values_list("ending").annotate(Count("pk")))
    unfinished = real.exclude(conversation=None).exclude(ending__in=["", Room.Ending.COMPLETE])
    reports = Report.objects.filter(seat__room__study=study)
    images = study.gallery.filter(offered=True).aggregate(
        all=Count("pk"), used=Count("pk", filter=Q(uses__gt=0))
    )
    complete, goal = endings.get(Room.Ending.COMPLETE, 0), Lobby.objects.get(study=study).goal
    return {
        "complete": complete,
        "target": goal,
        "running": endings.get("", 0),
        "waiting": study.attendances.filter(state=Attendance.State.WAITING).count(),
        "unfinished": dict(unfinished.values_list("ending").annotate(Count("pk")).order_by("ending")),
        "practice": study.rooms.filter(practice=True).exclude(conversation=None).count(),
        "images": images["all"],
        "images_used": images["used"],
        "reports": reports.count(),
    }


def recent_reports(study: Study) -> list[dict[str, Any]]:
    """The newest reports, each with the conversation that it is about."""
    reports = (
        Report.objects.filter(seat__room__study=study)
        .select_related("seat__room__conversation")
        .prefetch_related("seat__room__conversation__speakers", "seat__room__conversation__turns")
    )
    found = []
    for report in reports.order_by("-pk")[:RECENT_REPORTS]:
        if conversation := report.seat.room.conversation:
            speakers, position = list(conversation.speakers.all()), report.seat.position
            found.append(
                {
                    "report": report,
                    "conversation": conversation,
                    "by": speakers[position],
                    "of": speakers[1 - position],
                }
            )
    return found
