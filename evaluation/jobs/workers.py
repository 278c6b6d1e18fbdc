"""Seeing to it that some Celery worker is there for the jobs, and that an idle one is told of them."""

import logging
import os
import signal
import subprocess
import sys
import time
from datetime import timedelta
from typing import Any

import psycopg
from django.conf import settings
from django.db import connection
from django.db.models.functions import Now

from crowdchat.background.launcher import Launcher
from crowdchat.errors import InputError
from crowdchat.runtime.db.connecting import JOB_LOCK, JOB_WORKER_LOCK
from crowdchat.runtime.db.locks import lock_holders, own_connection
from crowdchat.runtime.home import Home
from evaluation.jobs.queue import call_worker, runnable_jobs, unfinished_jobs

ROUND_SECONDS = 0.5
CALL_AGAIN_AFTER = timedelta(seconds=2)
MOST_FAILED_STARTS = 3
MOST_FAILED_CONNECTIONS = 600  # a second apart; then a worker that nobody watches gives up
STOP_SECONDS = 10
logger = logging.getLogger(__name__)


def is_any_worker_there() -> bool:
    return bool(lock_holders(JOB_WORKER_LOCK))


def needs_local_worker() -> bool:
    return settings.CROWDCHAT_RUN_JOBS and unfinished_jobs().exists() and not is_any_worker_there()


class LocalWorker:
    """The worker that a command starts if no other is there. It outlives the command while jobs remain."""

    def __init__(self) -> None:
        self._launcher, self._failed_starts = Launcher(self._start), 0

    def ensure(self) -> None:
        self._launcher.start_if(needs_local_worker)

    def _start(self) -> subprocess.Popen[bytes]:
        path = Home.from_environment().path / "jobs.log"
        self._failed_starts += sum(status > 0 for status in self._launcher.exit_statuses)
        if self._failed_starts > MOST_FAILED_STARTS:
            raise InputError(f"The Celery worker does not start; the reason is at the end of {path}.")
        with path.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "crowdchat", "job", "run", "--until-idle"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def leave_running(self) -> None:
        while needs_local_worker():
            self.ensure()
            time.sleep(0.1)

    def see_out(self) -> None:
        """Wait for the worker to end, unless other jobs need it, so that no process is left behind."""
        deadline = time.monotonic() + STOP_SECONDS
        for process in self._launcher.running:
            while process.poll() is None and not unfinished_jobs().exists():
                if time.monotonic() > deadline:  # deep in one step of a cancelled job
                    process.kill()
                time.sleep(0.1)


def poll_for_jobs(until_idle: bool) -> None:
    """A thread of each worker: shows that it is there, and calls it to jobs that have no message."""
    failures = 0
    while not (until_idle and failures > MOST_FAILED_CONNECTIONS):
        try:
            with own_connection() as presence:
                failures = 0
                _attend(presence, until_idle)
            break
        except Exception as error:  # the worker is deaf without this thread
            logger.warning("The job worker cannot use the database: %s", error)
            failures += 1
            time.sleep(1)
        finally:
            connection.close()
    os.kill(os.getpid(), signal.SIGTERM)


def _attend(presence: psycopg.Connection[Any], until_idle: bool) -> None:
    """Returns when this worker should end. Of those started on demand, only one stays."""
    take = "SELECT pg_try_advisory_lock(%s, 0)" if until_idle else "SELECT pg_try_advisory_lock_shared(%s, 1)"
    while presence.execute(take, [JOB_WORKER_LOCK]).fetchone() == (True,):
        while not until_idle or unfinished_jobs().exists():
            presence.execute("SELECT 1")
            _call_to_waiting_job()
            time.sleep(ROUND_SECONDS)
        # Leave first and look again: whoever queued a job just now may have counted on this worker.
        presence.execute("SELECT pg_advisory_unlock_all()")
        if not unfinished_jobs().exists():
            return


def _call_to_waiting_job() -> None:
    held = lock_holders(JOB_LOCK)
    if len(held) < len(lock_holders(JOB_WORKER_LOCK)):  # or messages would pile up behind a long job
        waiting = runnable_jobs().exclude(pk__in=held).exclude(called_at__gt=Now() - CALL_AGAIN_AFTER)
        if job := waiting.first():
            call_worker(job.pk)
