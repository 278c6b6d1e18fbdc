import threading
from typing import Any

from daphne.management.commands.runserver import Command as DaphneCommand

from crowdchat.background.ticker import run_ticker
from crowdchat.celery import app


class Command(DaphneCommand):  # type: ignore[misc]
    help = "Start a development server, with WebSockets and the ticker."

    def inner_run(self, *args: Any, **options: Any) -> None:
        app.conf.CELERY_TASK_ALWAYS_EAGER = True  # there is no Celery worker here
        threading.Thread(target=run_ticker, daemon=True).start()
        super().inner_run(*args, **options)
