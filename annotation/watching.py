"""What the console shows of the workers in annotation stages."""

from statistics import median
from typing import Any

from django.db.models import Count

from annotation.models import Lease, Verdict
from crowdchat.runtime.clock import database_now
from crowdchat.studies.models import Participation, Study

MOST_SHOWN = 12


def answering_now(study: Study, stage: str) -> dict[str, Any]:
    held = Lease.objects.filter(
        state=Lease.State.HELD, item__task_set__study=study, item__task_set__name=stage
    )
    now, rows = database_now(), list(held.order_by("deadline").values_list("worker__pseudonym", "leased_at"))
    return {
        "count": len(rows),
        "workers": [(who, (now - since).total_seconds()) for who, since in rows[:MOST_SHOWN]],
    }


def work_of(participation: Participation) -> dict[str, Any]:
    leases = participation.leases.all()
    answered = leases.filter(state=Lease.State.ANSWERED).order_by("-pk")
    seconds = [
        (end - start).total_seconds()
        for start, end in answered.values_list("leased_at", "answered_at")
        if end
    ]
    stage = {"task_set__study": participation.study_id, "task_set__name": participation.stage}
    return {
        "states": dict(leases.values_list("state").annotate(Count("pk")).order_by("state")),
        "seconds": median(seconds) if seconds else None,
        "written": answered.filter(answer__has_key="text").values_list("answer__text", flat=True)[
            :MOST_SHOWN
        ],
        "verdict": Verdict.objects.filter(worker=participation.worker_id, **stage).first(),
    }
