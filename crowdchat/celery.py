import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdchat.settings")

app = Celery("crowdchat", task_cls="crowdchat.background.task:RecalledTask")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()
