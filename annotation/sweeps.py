"""The ticker's work in the annotation stages."""

from django.db.models import F

from annotation.actions.leasing import give_back
from annotation.actions.opening import has_new_chats, is_due
from annotation.models import Lease, TaskSet
from annotation.tasks import advance_task_set, stock_task_set
from crowdchat.background.dispatch import CALL_AGAIN_AFTER, claim_call
from crowdchat.runtime.clock import OUTAGE_HANDLERS, SLOW_SWEEPS, Outage, OutageHandler, Tick
from crowdchat.studies.models import Study


@SLOW_SWEEPS.add
def take_back_overdue_items(tick: Tick) -> None:
    overdue = Lease.objects.filter(state=Lease.State.HELD, deadline__lte=tick.now)
    for lease_id in overdue.values_list("pk", flat=True):
        give_back(lease_id, tick)


@SLOW_SWEEPS.add
def advance_stages(tick: Tick) -> None:
    """Making items and reviewing workers can take seconds, so Celery does them. The row is the job."""
    unfinished = TaskSet.objects.filter(study__state=Study.State.OPEN).exclude(state=TaskSet.State.DONE)
    for task_set in unfinished.exclude(called_at__gt=tick.now - CALL_AGAIN_AFTER).select_related("study"):
        task = (
            advance_task_set if is_due(task_set) else stock_task_set if _is_to_be_stocked(task_set) else None
        )
        if task and claim_call(TaskSet.objects.filter(pk=task_set.pk), tick):
            task.apply_async([task_set.pk], retry=False)


def _is_to_be_stocked(task_set: TaskSet) -> bool:
    return (
        task_set.state == TaskSet.State.WAITING
        and task_set.settings.while_waiting
        and has_new_chats(task_set)
    )


def extend_deadlines(outage: Outage) -> None:
    Lease.objects.filter(state=Lease.State.HELD).update(deadline=outage.extended("deadline", F("leased_at")))


OUTAGE_HANDLERS.add(OutageHandler(extend_deadlines, locks_studies=False))
