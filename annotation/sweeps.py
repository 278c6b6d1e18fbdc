"""The ticker's work in the annotation stages."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F

from annotation.actions.leasing import give_back
from annotation.actions.opening import is_due
from annotation.models import Lease, TaskSet
from annotation.tasks import advance_task_set
from crowdchat.runtime.clock import Tick
from crowdchat.studies.models import Study

CALL_AGAIN_AFTER = timedelta(seconds=5)


def take_back_overdue_items(tick: Tick) -> None:
    for lease_id in Lease.objects.filter(state=Lease.State.HELD, deadline__lte=tick.now).values_list(
        "pk", flat=True
    ):
        give_back(lease_id, tick)


def advance_stages(tick: Tick) -> None:
    """Making items and reviewing workers can take seconds, so Celery does them. The row is the job."""
    unfinished = TaskSet.objects.filter(study__state=Study.State.OPEN).exclude(state=TaskSet.State.DONE)
    for task_set in unfinished.exclude(called_at__gt=tick.now - CALL_AGAIN_AFTER).select_related("study"):
        if is_due(task_set):
            # A row that is locked is being worked on, and waiting for it would hold up every deadline.
            free = TaskSet.objects.filter(pk=task_set.pk).select_for_update(no_key=True, skip_locked=True)
            with transaction.atomic():
                called = TaskSet.objects.filter(pk__in=list(free.values_list("pk", flat=True))).update(
                    called_at=tick.now
                )
            if called:
                advance_task_set.apply_async([task_set.pk], retry=False)


def extend_deadlines(by: timedelta) -> None:
    Lease.objects.filter(state=Lease.State.HELD).update(deadline=F("deadline") + by)
