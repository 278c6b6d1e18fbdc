"""The ticker's part in recruiting: calls to a marketplace can be slow, so Celery makes them."""

from crowdchat.background.dispatch import CALL_AGAIN_AFTER, claim_call
from crowdchat.recruiting.models import Recruitment
from crowdchat.recruiting.tasks import sync_study
from crowdchat.runtime.clock import SWEEPS, Tick


@SWEEPS.add
def call_on_marketplaces(tick: Tick) -> None:
    due = Recruitment.objects.filter(due_at__lte=tick.now).exclude(called_at__gt=tick.now - CALL_AGAIN_AFTER)
    for study_id in due.values_list("pk", flat=True):
        if claim_call(Recruitment.objects.filter(pk=study_id), tick):
            sync_study.apply_async([study_id], retry=False)
