import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any


class PytestRunner:
    """Makes `manage.py test` run pytest, which sets up a throwaway home of its own."""

    def __init__(self, **options: Any) -> None:
        self.flags = ["--exitfirst"] if options.get("failfast") else []

    def run_tests(self, labels: Sequence[str]) -> int:
        environment = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
        return subprocess.call([sys.executable, "-m", "pytest", *self.flags, *labels], env=environment)
