import threading
from typing import Any

from daphne.management.commands.runserver import Command as DaphneCommand

from crowdchat.runtime.ticker import run_ticker


class Command(DaphneCommand):  # type: ignore[misc]
    help = "Start a development server, with WebSockets and the ticker."

    def inner_run(self, *args: Any, **options: Any) -> None:
        threading.Thread(target=run_ticker, daemon=True).start()
        super().inner_run(*args, **options)
