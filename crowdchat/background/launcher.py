"""Starting workers on demand, so that an idle server holds no model in memory."""

from collections.abc import Callable
from subprocess import Popen


class Launcher:
    """Keeps at most `most` processes running. Each ends by itself when it has nothing left to do."""

    def __init__(self, start: Callable[[], Popen[bytes]], *, most: int = 1) -> None:
        self._start, self._most = start, most
        self.running: list[Popen[bytes]] = []
        self.exit_statuses: list[int] = []  # of those that the last call found ended

    def start_if(self, is_needed: Callable[[], bool]) -> None:
        """Start a process if there is room for one and `is_needed` says so."""
        self.exit_statuses = [each.returncode for each in self.running if each.poll() is not None]
        self.running = [each for each in self.running if each.returncode is None]
        if len(self.running) < self._most and is_needed():
            self.running.append(self._start())
