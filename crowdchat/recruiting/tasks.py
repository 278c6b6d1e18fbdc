from crowdchat.celery import app
from crowdchat.recruiting.actions.sync import sync_if_due


@app.task(name="crowdchat.recruiting.tend")  # type: ignore[untyped-decorator]
def sync_study(study_id: int) -> None:
    sync_if_due(study_id)
