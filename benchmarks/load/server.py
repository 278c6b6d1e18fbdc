"""What the benchmarks need of a server, and how its processes are measured."""

import os
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from benchmarks.load.traffic import Pair
from crowdchat.runtime.home import DATABASE_USER, Home


class Server(ABC):
    name: str

    def __init__(self, home: Home, folder: Path) -> None:
        self.home, self.folder = home, folder / self.name
        self.folder.mkdir(exist_ok=True)
        self.variables: dict[str, str] = {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    @abstractmethod
    def command(self) -> Sequence[object]: ...

    @abstractmethod
    async def pairs(self, count: int) -> list[Pair]:
        """Connected, and ready for a turn. They are seated once, and come back after each restart."""

    async def pair_a_burst(self, count: int) -> float | None:
        """Seconds from `count` workers opening their links at once until the last has a partner."""
        return None

    def stored(self) -> list[str] | None:
        return None

    def query(self, database: str, statement: str) -> list[Any]:
        place = {"host": str(self.home.socket_folder), "user": DATABASE_USER, "dbname": database}
        with psycopg.connect(**place, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return [row[0] for row in cursor] if cursor.description else []

    def options(self) -> dict[str, Any]:
        return {"cwd": self.folder, "env": os.environ | self.variables, "stdin": subprocess.DEVNULL}

    @contextmanager
    def running(self) -> Iterator[psutil.Process]:
        log_path = self.folder / "log"
        with log_path.open("a") as log:
            process = psutil.Popen(
                list(map(str, self.command())),
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options(),
            )
        try:
            while not self._answers():
                if process.poll() is not None:
                    raise SystemExit(log_path.read_text())
                time.sleep(0.1)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)  # oTree has a child that outlives it
            process.wait()

    def _answers(self) -> bool:
        with suppress(httpx.TransportError):
            return bool(httpx.get(self.url, timeout=60, trust_env=False))
        return False


def cpu_seconds(*parents: psutil.Process) -> float:
    """With their children's, the ended ones' too."""
    total = 0.0
    for process in (each for parent in parents for each in (parent, *parent.children(recursive=True))):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def stolen_seconds() -> float:
    """A core's time that the host gave to other guests. It shows up as delay, in every server alike."""
    return float(getattr(psutil.cpu_times(), "steal", 0)) / (psutil.cpu_count() or 1)
