from crowdchat.background.workers import JOB_QUEUE
from crowdchat.celery import app
from evaluation.candidates.actions import open_ratings_after, plan_when_due
from evaluation.jobs import running
from evaluation.jobs.queue import RUN_JOB
from evaluation.jobs.workers import poll_for_jobs


@app.task(name=RUN_JOB)  # type: ignore[untyped-decorator]
def run_job(job_id: int) -> None:
    running.run_job(job_id)
    open_ratings_after(job_id)


@app.task(name="crowdchat.evaluation.plan_candidates")  # type: ignore[untyped-decorator]
def plan_candidates(study_id: int) -> None:
    plan_when_due(study_id)


JOB_QUEUE.run_in_each_worker(poll_for_jobs)
