"""A throwaway PostgreSQL for the servers to share."""

import gc
import os
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from crowdchat.runtime.db.postgres import EmbeddedPostgres
from crowdchat.runtime.home import Home


@dataclass(frozen=True)
class Bench:
    home: Home
    folder: Path
    postgres: psutil.Process


@contextmanager
def open_bench() -> Iterator[Bench]:
    for name in [name for name in os.environ if name.startswith(("CROWDCHAT_", "CELERY_", "DATABASE_URL"))]:
        del os.environ[name]
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    gc.set_threshold(100_000, 1000, 1000)  # a pause of the clients' would be blamed on the server
    with tempfile.TemporaryDirectory(prefix="crowdchat-bench-") as folder:
        home = Home(Path(folder) / "home")
        home.prepare()
        with (postgres := EmbeddedPostgres(home)).in_use():
            yield Bench(home, Path(folder), postgres.process())
