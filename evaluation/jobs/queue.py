"""Jobs as rows: asking for one, cancelling it, and calling a Celery worker to it."""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from hashlib import sha256
from typing import Any, TypedDict

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from kombu.exceptions import OperationalError

from crowdchat.background.workers import JOB_QUEUE
from crowdchat.celery import app
from crowdchat.errors import InputError
from crowdchat.runtime.db.connecting import JOB_LOCK, JOB_QUEUE_LOCK
from crowdchat.runtime.db.locks import lock_holders, lock_until_commit
from evaluation.models import Job

State = Job.State
RUN_JOB = "crowdchat.evaluation.run_job"
logger = logging.getLogger(__name__)


class JobSummary(TypedDict):
    """A job as `--json` prints it."""

    id: int
    state: str
    after: int | None
    error: str | None
    kind: str
    title: str
    step: str
    done: int
    total: int
    losses: list[dict[str, Any]]  # by epoch
    attempt: int


@transaction.atomic
def submit_job(
    kind: str, title: str, spec: dict[str, Any], after: Job | None, *, replacing: Collection[str] = ()
) -> tuple[Job, bool]:
    """Return the job, and whether this call set it going.

    The same work is joined, resumed or found done, unless it is in one of the states `replacing`.
    """
    work = {name: value for name, value in spec.items() if name != "api_key_env"}  # it changes no output
    key = sha256(json.dumps([kind, work, after and after.pk], sort_keys=True).encode()).hexdigest()
    _lock_queue()
    job = Job.objects.filter(key=key).order_by("pk").last()
    if job is None or job.state in replacing:
        job = Job.objects.create(kind=kind, title=title, spec=spec, key=key, after=after)
    elif job.state in (State.FAILED, State.CANCELLED):
        Job.objects.filter(pk=job.pk).update(spec=spec)
        return resume_job(job), True
    else:
        return job, False
    transaction.on_commit(lambda: call_worker(job.pk))
    return job, True


@transaction.atomic
def cancel_job(job: Job) -> Job:
    """Stop the job at its next step. It keeps its checkpoint and candidates."""
    end_job(Job.objects.filter(pk=job.pk), State.CANCELLED)
    return Job.objects.get(pk=job.pk)


@transaction.atomic
def resume_job(job: Job) -> Job:
    """Queue a stopped job again, with the training that it waits for and the generation that waits for it."""
    _lock_queue()
    chain = Q(pk=job.pk) | Q(pk=job.after_id) | Q(after=job, attempt=0, error__gt="")
    stopped = Job.objects.filter(chain, state__in=(State.FAILED, State.CANCELLED))
    stopped.update(state=State.QUEUED, error="", stalls=0, ended_at=None)
    transaction.on_commit(lambda: call_worker(job.after_id or job.pk))
    return Job.objects.get(pk=job.pk)


@transaction.atomic
def end_job(job: QuerySet[Job], state: Job.State, error: str = "") -> None:
    """End the job as failed or cancelled, and with it whatever waits for it."""
    _lock_queue()
    for pk in (
        job.filter(state__in=Job.UNFINISHED).select_for_update(no_key=True).values_list("pk", flat=True)
    ):
        Job.objects.filter(pk=pk).update(state=state, error=error, ended_at=Now())
        why = f"Job {pk}, which it waits for, " + (f"failed: {error}" if error else "was cancelled.")
        Job.objects.filter(after=pk, state=State.QUEUED).update(state=state, error=why, ended_at=Now())


def find_job(number: int) -> Job:
    if job := Job.objects.filter(pk=number).first():
        return job
    raise InputError(f"There is no job {number}; `crowdchat job list` shows them.")


def unfinished_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state__in=Job.UNFINISHED).order_by("pk")


def recent_jobs() -> QuerySet[Job]:
    """Return the unfinished jobs, and the newest 50."""
    newest = Job.objects.order_by("-pk").values("pk")[:50]
    return Job.objects.filter(Q(state__in=Job.UNFINISHED) | Q(pk__in=newest)).order_by("pk")


def runnable_jobs() -> QuerySet[Job]:
    return unfinished_jobs().filter(Q(after=None) | Q(after__state=State.DONE))


def call_worker(job_id: int) -> None:
    if runnable_jobs().filter(pk=job_id).exists():
        Job.objects.filter(pk=job_id).update(called_at=Now())
        try:
            app.send_task(RUN_JOB, [job_id], queue=JOB_QUEUE.name, retry=False)
        except OperationalError as error:
            logger.warning("Job %s will be called again, since the broker is away: %s", job_id, error)


def with_training(jobs: Sequence[Job]) -> list[Job]:
    """Read the jobs afresh, with those that they wait for."""
    numbers = [number for job in jobs for number in (job.after_id, job.pk) if number]
    return list(Job.objects.filter(pk__in=numbers).order_by("pk"))


def describe_jobs(jobs: Iterable[Job]) -> list[JobSummary]:
    """Summarise the jobs. One whose worker was killed is shown as queued, which it is."""
    held = lock_holders(JOB_LOCK)
    return [
        JobSummary(
            id=job.pk,
            state=State.QUEUED.value if job.state == State.RUNNING and job.pk not in held else job.state,
            after=job.after_id,
            error=job.error or None,
            kind=job.kind,
            title=job.title,
            step=job.step,
            done=job.done,
            total=job.total,
            losses=job.losses,
            attempt=job.attempt,
        )
        for job in jobs
    ]


def job_progress(job: JobSummary) -> str:
    if job["state"] == "done":
        return "done"
    so_far = f", {job['step'].lower()} {job['done']:,} of {job['total']:,}" if job["total"] else ""
    return f"{job['state']}{so_far}" + (f": {job['error']}" if job["error"] else "")


def _lock_queue() -> None:
    """Held to the end of the transaction, so that no job is left waiting for one that has ended."""
    lock_until_commit(JOB_QUEUE_LOCK)
