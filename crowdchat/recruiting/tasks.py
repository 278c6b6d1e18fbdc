from crowdchat.celery import app
from crowdchat.recruiting.actions.sync import sync_if_due

sync_study = app.task(name="crowdchat.recruiting.tend")(sync_if_due)
