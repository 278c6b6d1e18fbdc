"""Which of a study's systems can take a seat just now, and how each has fared."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet

from crowdchat.runtime.clock import database_now
from crowdchat.studies.models import Study
from lobby.models import Lobby, ModelPartner, Room
from lobby.settings import ModelSettings
from lobby.sharing import Shares

THERE_FOR = timedelta(seconds=10)  # after a worker last said so
CANNOT_LOAD = "It cannot be loaded"


def wanted_partners() -> QuerySet[ModelPartner]:
    """Those that a worker should keep loaded."""
    in_a_room = Room.objects.filter(deadline__isnull=False, model__isnull=False).values("model")
    return ModelPartner.objects.filter(Q(offered=True, study__state=Study.State.OPEN) | Q(pk__in=in_a_room))


def shares_in(study: Study, models: ModelSettings) -> Shares:
    rooms = study.rooms.filter(practice=False, ending__in=[Room.Ending.COMPLETE, ""])
    chats = Counter(dict(rooms.values_list("model").annotate(Count("pk"))))
    offered = list(study.model_partners.filter(offered=True).values_list("pk", flat=True))
    return Shares(models.share, Lobby.objects.get(study=study).goal, offered, chats)


def free_rooms(study: Study, models: ModelSettings, now: datetime) -> Counter[int]:
    """By system."""
    ready = study.model_partners.filter(offered=True, ready_at__gt=now - THERE_FOR).exclude(
        rests_until__gt=now
    )
    busy = dict(study.rooms.filter(practice=False, ending="").values_list("model").annotate(Count("pk")))
    return +Counter({each.pk: models.rooms_at_once - busy.get(each.pk, 0) for each in ready})


def partner_status(study: Study) -> dict[str, dict[str, Any]]:
    now = database_now()
    partners = study.model_partners.annotate(
        complete=Count("rooms", filter=Q(rooms__ending=Room.Ending.COMPLETE)),
        failed=Count("rooms", filter=Q(rooms__ending=Room.Ending.MODEL_FAILED)),
    )
    return {
        each.name: {"state": _state(each, now), "complete": each.complete, "failed": each.failed}
        | {"problem": each.problem or None, "note": each.note or None}
        for each in partners.order_by("pk")
    }


def loading_problem(status: dict[str, dict[str, Any]]) -> str:
    """Why no chat with a model can begin, if that is so."""
    offered = {name: each for name, each in status.items() if each["state"] != "removed"}
    for each in offered.values():
        if each["state"] == "ready" or not (each["problem"] or "").startswith(CANNOT_LOAD):
            return ""
    return "; ".join(f"{name}{each['problem'].removeprefix('It')}" for name, each in offered.items())


def _state(partner: ModelPartner, now: datetime) -> str:
    def is_recent(moment: datetime | None) -> bool:
        return moment is not None and now - moment < THERE_FOR

    if not partner.offered:
        return "removed"
    if partner.rests_until and partner.rests_until > now:
        return "resting"
    if is_recent(partner.ready_at):
        return "ready"
    return "loading" if is_recent(partner.attended_at) else "not loaded"
