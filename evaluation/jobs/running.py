"""The kinds of job in the models' queue, and running one."""

from crowdchat.background.runner import JobKind, run_if_free
from evaluation.jobs.context import ModelJobContext
from evaluation.jobs.generation import generate_candidates
from evaluation.jobs.queue import call_worker, runnable_jobs
from evaluation.jobs.searching import simulate_searches
from evaluation.jobs.training import extract_features, train_model

KINDS = [
    JobKind("features", extract_features),
    JobKind("train", train_model),
    JobKind("generate", generate_candidates),
    JobKind("search", simulate_searches),
]


def run_job(job_id: int) -> None:
    """Run the job, and call a worker to those that waited for it. It is safe to call twice at once."""
    run_if_free(runnable_jobs(), job_id, ModelJobContext, KINDS)
    for follower in runnable_jobs().filter(after=job_id):
        call_worker(follower.pk)
