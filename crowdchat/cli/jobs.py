"""Listing, following, cancelling and running jobs."""

from collections.abc import Iterable

import click

from crowdchat.background.workers import JOB_QUEUE, PARTNER_QUEUE
from crowdchat.cli import job_options
from crowdchat.cli.shared import json_option, report
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import note
from evaluation.jobs.queue import (
    cancel_job,
    describe_jobs,
    find_job,
    job_progress,
    recent_jobs,
    resume_job,
    unfinished_jobs,
)
from evaluation.jobs.waiting import Submission
from evaluation.jobs.workers import is_any_worker_there
from evaluation.models import Job

number_argument = click.argument("number", type=click.IntRange(1, 2**31 - 1))


@click.group()
def job() -> None:
    """List, watch, cancel and resume the work of models."""


def _show(as_json: bool, jobs: Iterable[Job]) -> None:
    found = describe_jobs(Job.objects.filter(pk__in=[each.pk for each in jobs]).order_by("pk"))
    lines = [f"Job {each['id']}: {each['title']}: {job_progress(each)}" for each in found]
    report(as_json, {"jobs": found}, "\n".join(lines) or "There are no such jobs.")


@job.command("list")
@json_option
def list_jobs(as_json: bool) -> None:
    """The unfinished jobs, and the newest 50."""
    with open_home(create=False):
        _show(as_json, recent_jobs())
        if unfinished_jobs().exists() and not is_any_worker_there():
            note("Nothing is running them; `crowdchat job watch` does.")


@job.command()
@click.argument("numbers", type=click.IntRange(1, 2**31 - 1), nargs=-1)
@json_option
def watch(numbers: tuple[int, ...], as_json: bool) -> None:
    """Follow these jobs, or all, starting a Celery worker if none is there. Ctrl-C leaves them running."""
    with open_home(create=False):
        jobs = list(map(find_job, numbers)) or list(unfinished_jobs())
        _show(as_json, job_options.wait_or_detach(Submission(jobs, [], lambda: jobs), False, as_json))


@job.command()
@number_argument
@json_option
def cancel(number: int, as_json: bool) -> None:
    """Stop a job, and any that waits for it. What it has stored is kept."""
    with open_home(create=False):
        cancelled = cancel_job(find_job(number))
        _show(as_json, [cancelled, *cancelled.followers.all()])


@job.command()
@number_argument
@job_options.detach_option
@json_option
def resume(number: int, detach: bool, as_json: bool) -> None:
    """Go on with a cancelled or failed job, from where it stopped."""
    with open_home(create=False):
        jobs = [resume_job(find_job(number)), *unfinished_jobs().filter(after=number)]
        _show(as_json, job_options.wait_or_detach(Submission(jobs, jobs, lambda: jobs), detach, as_json))


@job.command()
@click.option("--until-idle", is_flag=True, help="End once no job is left.")
@click.option("--partners", is_flag=True, help="Reply for the models in live chats, instead of running jobs.")
def run(until_idle: bool, partners: bool) -> None:
    """Be a Celery worker for the jobs' queue, as on a machine with a GPU."""
    with open_home(create=False):
        if partners:
            note("Replying for the models of open studies. Ctrl-C stops.")
            PARTNER_QUEUE.run_worker(until_idle=until_idle)
            return
        if not until_idle:
            note("Running jobs as they come. Ctrl-C stops, and another worker can go on with them.")
        JOB_QUEUE.run_worker(until_idle=until_idle)
