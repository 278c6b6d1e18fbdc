from annotation.actions.opening import advance, stock_early
from crowdchat.celery import app


@app.task(name="crowdchat.annotation.advance")  # type: ignore[untyped-decorator]
def advance_task_set(task_set_id: int) -> None:
    advance(task_set_id)


@app.task(name="crowdchat.annotation.stock_early")  # type: ignore[untyped-decorator]
def stock_task_set(task_set_id: int) -> None:
    stock_early(task_set_id)
