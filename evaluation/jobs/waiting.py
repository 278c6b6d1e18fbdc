"""Waiting for jobs, with a worker of one's own if no other is there."""

import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import embedded_postgres
from evaluation.jobs.queue import JobSummary, cancel_job, describe_jobs, with_training
from evaluation.jobs.workers import LocalWorker, is_any_worker_there
from evaluation.models import Job

LOOK_SECONDS = 0.25
Result = TypeVar("Result")


@dataclass(frozen=True)
class Submission(Generic[Result]):
    """What an action that needs jobs returns. Its caller then waits for the result, or detaches."""

    jobs: Sequence[Job]
    started: Sequence[Job]  # by this action, as against found running or done
    collect: Callable[[], Result]  # once the jobs are done
    remarks: Sequence[str] = ()

    @property
    def is_done(self) -> bool:
        return all(job.state == Job.State.DONE for job in self.jobs)

    def detach(self) -> list[JobSummary]:
        """See to it that a worker goes on with the jobs, and return them."""
        LocalWorker().leave_running()
        return describe_jobs(with_training(self.jobs))

    def wait(
        self,
        on_progress: Callable[[Job], None] = lambda job: None,
        on_remark: Callable[[str], None] = lambda remark: None,
    ) -> Result:
        """Return the result once every job has ended. Raises InputError if one did not succeed.

        Ctrl-C cancels the jobs that the action started, and a hang-up cancels nothing.
        """
        worker = LocalWorker()
        if not (self.is_done or settings.CROWDCHAT_RUN_JOBS or is_any_worker_there()):
            on_remark("Waiting for a worker; start one with `crowdchat job run`.")
        try:
            ended = [_follow(job, worker, on_progress, on_remark) for job in with_training(self.jobs)]
        except KeyboardInterrupt as interrupt:
            connection.close()  # it may have been cut off in mid-query
            if self.started and interrupt.args != (signal.SIGHUP,):
                for job in self.started:
                    cancel_job(job)
                on_remark("Cancelled. The same command goes on from where this one stopped.")
            else:
                on_remark("The jobs go on; see `crowdchat job list`.")
            raise
        finally:
            worker.see_out()
        for job in ended:
            if job.state != Job.State.DONE:
                how = f"failed: {job.error}" if job.state == Job.State.FAILED else "was cancelled."
                raise InputError(
                    f"Job {job.pk} ({job.title}) {how} "
                    f"To go on with it as it is: crowdchat job resume {job.pk}"
                )
        return self.collect()


def _follow(
    job: Job, worker: LocalWorker, on_progress: Callable[[Job], None], on_remark: Callable[[str], None]
) -> Job:
    if job.is_unfinished:
        on_remark(f"Job {job.pk}: {job.title}")
    epochs, attempt = len(job.losses), job.attempt
    while job.is_unfinished:
        time.sleep(LOOK_SECONDS)
        try:
            worker.ensure()
            job = Job.objects.get(pk=job.pk)
        except (OperationalError, InterfaceError):
            on_remark("The database is away; waiting for it.")
            connection.close()
            if postgres := embedded_postgres():
                postgres.ensure_running()
        if job.attempt > max(attempt, 1):
            on_remark(f"Job {job.pk} goes on from where it was stopped.")
        on_progress(job)
        for epoch in job.losses[epochs:]:
            held_out = epoch["validation_loss"]
            tested = "" if held_out is None else f", validation loss {held_out:.3f}"
            on_remark(f"Epoch {epoch['epoch']}: training loss {epoch['loss']:.3f}{tested}")
        epochs, attempt = max(epochs, len(job.losses)), job.attempt
    return job
