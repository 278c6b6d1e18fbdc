from annotation.actions.opening import advance, stock_early
from crowdchat.celery import app

advance_task_set = app.task(name="crowdchat.annotation.advance")(advance)
stock_task_set = app.task(name="crowdchat.annotation.stock_early")(stock_early)
