from celery import shared_task

from annotation.actions.opening import advance


@shared_task(name="crowdchat.annotation.advance")  # type: ignore[untyped-decorator]
def advance_task_set(task_set_id: int) -> None:
    advance(task_set_id)
