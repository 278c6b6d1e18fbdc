import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.conf import settings

from crowdchat.runtime.processes.child import ON_DEMAND
from evaluation.candidates.actions import open_ratings_after, plan_when_due
from evaluation.jobs import running
from evaluation.jobs.queue import RUN_JOB
from evaluation.jobs.workers import poll_for_jobs


@shared_task(name=RUN_JOB)  # type: ignore[untyped-decorator]
def run_job(job_id: int) -> None:
    running.run_job(job_id)
    open_ratings_after(job_id)


@shared_task(name="crowdchat.evaluation.plan_candidates")  # type: ignore[untyped-decorator]
def plan_candidates(study_id: int) -> None:
    plan_when_due(study_id)


@worker_ready.connect  # type: ignore[untyped-decorator]
def _start_housekeeping(sender: Any, **details: Any) -> None:
    if settings.CROWDCHAT_JOB_QUEUE in sender.app.amqp.queues.consume_from:
        threading.Thread(
            target=poll_for_jobs, args=[sender.hostname.startswith(ON_DEMAND)], daemon=True
        ).start()
