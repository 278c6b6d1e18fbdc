"""Following jobs from a terminal."""

import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import embedded_postgres
from crowdchat.runtime.terminal import note, progress
from evaluation.jobs.queue import cancel_job, describe_jobs
from evaluation.jobs.workers import LocalWorker, is_any_worker_there
from evaluation.models import Job

LOOK_SECONDS = 0.25


def detach(jobs: Sequence[Job]) -> dict[str, Any]:
    LocalWorker().leave_running()
    return {"detached": True, "jobs": describe_jobs(with_training(jobs))}


def with_training(jobs: Sequence[Job]) -> list[Job]:
    numbers = [number for job in jobs for number in (job.after_id, job.pk) if number]
    return list(Job.objects.filter(pk__in=numbers).order_by("pk"))


def follow(jobs: Sequence[Job], own: Sequence[Job] = ()) -> None:
    """Until all have ended; raises if one did not succeed. Ctrl-C cancels `own`, and a hang-up nothing."""
    worker = LocalWorker()
    if not (settings.CROWDCHAT_RUN_JOBS or is_any_worker_there()):
        note("Waiting for a worker; start one with `crowdchat job run`.")
    try:
        ended = [_follow(job, worker) for job in with_training(jobs)]
    except KeyboardInterrupt as interrupt:
        connection.close()  # it may have been cut off in mid-query
        if own and interrupt.args != (signal.SIGHUP,):
            for job in own:
                cancel_job(job)
            note("Cancelled. The same command goes on from where this one stopped.")
        else:
            note("The jobs go on; see `crowdchat job list`.")
        raise
    finally:
        worker.see_out()
    for job in ended:
        if job.state != Job.State.DONE:
            how = f"failed: {job.error}" if job.state == Job.State.FAILED else "was cancelled."
            raise InputError(
                f"Job {job.pk} ({job.title}) {how} To go on with it as it is: crowdchat job resume {job.pk}"
            )


def _follow(job: Job, worker: LocalWorker) -> Job:
    if job.state in Job.UNFINISHED:
        note(f"Job {job.pk}: {job.title}")
    step, epochs, attempt = "", len(job.losses), job.attempt
    with ExitStack() as bar:
        while job.state in Job.UNFINISHED:
            time.sleep(LOOK_SECONDS)
            job = _look(job, worker)
            if job.attempt > max(attempt, 1):
                note(f"Job {job.pk} goes on from where it was stopped.")
            if job.step != step:
                bar.close()
                update = bar.enter_context(progress(step := job.step))
            if step and job.total:
                update(job.done, job.total)
            for epoch in job.losses[epochs:]:
                held_out = epoch["validation_loss"]
                tested = "" if held_out is None else f", validation loss {held_out:.3f}"
                note(f"Epoch {epoch['epoch']}: training loss {epoch['loss']:.3f}{tested}")
            epochs, attempt = max(epochs, len(job.losses)), job.attempt
    return job


def _look(job: Job, worker: LocalWorker) -> Job:
    try:
        worker.ensure()
        return Job.objects.get(pk=job.pk)
    except (OperationalError, InterfaceError):
        note("The database is away; waiting for it.")
        connection.close()
        if postgres := embedded_postgres():
            postgres.ensure_running()
        return job
