"""The console's queue. Its jobs run in short-lived processes at a low priority, and so hold up no chat."""

import tempfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, Self

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Min, QuerySet

from crowdchat.background.launcher import Launcher
from crowdchat.background.runner import JobContext, JobKind, State, Stopped, run_if_free
from crowdchat.hooks import Registry
from crowdchat.runtime.clock import Tick
from crowdchat.runtime.db.locks import lock_holders
from crowdchat.runtime.home import Home
from crowdchat.runtime.models import ConsoleJob
from crowdchat.runtime.processes.starting import start_role

_launcher = Launcher(partial(start_role, "console_jobs"), most=2)


class ConsoleJobContext(JobContext[ConsoleJob]):
    """The work leaves its downloads in `folder`, and what the page is to show in `result`."""

    folder: Path

    def __init__(self, job: ConsoleJob) -> None:
        super().__init__(job)
        self.result: dict[str, Any] = {}

    def run(self, work: Callable[[Self], None]) -> None:
        """Do the work, and keep its downloads in place of those of earlier jobs of its kind."""
        job = self.job
        with tempfile.TemporaryDirectory(dir=Home.from_environment().run) as folder:
            self.folder = Path(folder)
            work(self)
            job.files = {f.name: f.stat().st_size for f in sorted(self.folder.iterdir()) if f.is_file()}
            for name in job.files:
                with (self.folder / name).open("rb") as file:
                    default_storage.save(job.path_of(name), File(file))
        try:
            with self.finishing(result=self.result, files=job.files):
                _discard(console_jobs_of(job.subject, job.kind).filter(pk__lt=job.pk))
        except Stopped:
            _delete_files(job)

    def fail(self, cause: str) -> None:
        """End the job as failed, and keep what it had found so far."""
        self.row.update(result=self.result)
        super().fail(cause)


# Only the process that runs the jobs reads this, so an app fills it from its console_jobs.py.
CONSOLE_JOBS = Registry[JobKind[ConsoleJobContext]](filled_in="console_jobs")


def enqueue(kind: str, subject: str, **arguments: Any) -> ConsoleJob:
    """Queue a job, or return the same one if it has not begun yet."""
    same = {"kind": kind, "subject": subject, "arguments": arguments}
    return ConsoleJob.objects.filter(**same, state=State.QUEUED).first() or ConsoleJob.objects.create(**same)


def console_jobs_of(subject: str, *kinds: str) -> QuerySet[ConsoleJob]:
    """Return the subject's jobs of these kinds, the newest first."""
    return ConsoleJob.objects.filter(subject=subject, kind__in=kinds).order_by("-pk")


def restart(jobs: QuerySet[ConsoleJob]) -> None:
    """Queue the jobs afresh. An attempt that is under way stores nothing."""
    jobs.update(state=State.QUEUED, stalls=0, error="")


def discard_files(subjects: Collection[str]) -> None:
    """Delete the subjects' downloads, which hold something that must go. One being written starts again."""
    theirs = ConsoleJob.objects.filter(subject__in=subjects)
    restart(theirs.filter(state=State.RUNNING))
    _discard(theirs)


def start_console_workers(tick: Tick) -> None:
    due = _due()
    _launcher.start_if(
        lambda: len(_launcher.running) < len(due) and bool(set(due) - set(lock_holders(ConsoleJob.LOCK)))
    )


def run_console_jobs() -> None:
    """Run jobs until none is left that is free."""
    while any(run_if_free(ConsoleJob.objects.all(), pk, ConsoleJobContext, CONSOLE_JOBS) for pk in _due()):
        pass


def _due() -> list[int]:
    """A subject's jobs run in the order in which they were asked for."""
    unfinished = ConsoleJob.objects.filter(state__in=ConsoleJob.UNFINISHED)
    return sorted(pk for _, pk in unfinished.values_list("subject").annotate(Min("pk")))


def _discard(jobs: QuerySet[ConsoleJob]) -> None:
    for job in jobs.exclude(files={}):
        ConsoleJob.objects.filter(pk=job.pk).update(files={}, result={})
        transaction.on_commit(partial(_delete_files, job))


def _delete_files(job: ConsoleJob) -> None:
    for name in job.files:
        default_storage.delete(job.path_of(name))
