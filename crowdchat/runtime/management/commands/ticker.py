from typing import Any

from django.core.management.base import BaseCommand

from crowdchat.background.ticker import run_ticker


class Command(BaseCommand):
    help = "Enforce deadlines and pair waiting workers, until stopped."

    def handle(self, *args: Any, **options: Any) -> None:
        run_ticker()
