from celery import shared_task

from crowdchat.recruiting.actions.sync import tend_if_due


@shared_task(name="crowdchat.recruiting.tend")  # type: ignore[untyped-decorator]
def tend_study(study_id: int) -> None:
    tend_if_due(study_id)
