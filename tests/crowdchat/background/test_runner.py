"""The console's queue, run in the test's own process. tests/evaluation/test_jobs.py has the models' queue."""

import subprocess
import uuid

import pytest
from django.core.files.storage import default_storage
from django.db import connection

from crowdchat.background.console_jobs import ConsoleJobContext, discard_files, enqueue
from crowdchat.background.launcher import Launcher
from crowdchat.background.runner import JobKind, run_if_free
from crowdchat.runtime.models import ConsoleJob


@pytest.fixture
def job(database):
    yield (job := enqueue("trial", uuid.uuid4().hex))
    ConsoleJob.objects.filter(subject=job.subject).delete()


def attempt(job, work):
    ran = run_if_free(ConsoleJob.objects.all(), job.pk, ConsoleJobContext, [JobKind("trial", work)])
    job.refresh_from_db()
    return ran


def test_a_download_whose_text_is_withdrawn_meanwhile_is_dropped_and_written_again(job):
    def write(context):
        (context.folder / "a.txt").write_text(f"attempt {context.job.attempt}")
        if context.job.attempt == 1:
            discard_files([job.subject])

    attempt(job, write)
    assert (job.state, job.files, default_storage.exists(job.path_of("a.txt"))) == ("queued", {}, False)
    attempt(job, write)
    with default_storage.open(job.path_of("a.txt")) as file:
        assert (job.state, file.read()) == ("done", b"attempt 2")


def test_a_fault_is_logged_and_kept_from_the_page(job, caplog):
    attempt(job, lambda context: {}["a secret"])
    assert (job.state, job.error) == ("failed", "It met a fault, which the server's log has.")
    assert "a secret" in caplog.text


def test_a_job_outlasts_an_outage_but_not_one_at_every_attempt(job):
    def lose_the_database(context):
        connection.cursor().execute("DO $$ BEGIN RAISE disk_full; END $$")

    for _ in range(ConsoleJob.MOST_STALLS):
        assert not attempt(job, lose_the_database)
        assert job.is_unfinished
    attempt(job, lose_the_database)
    assert (job.state, job.error[:30]) == ("failed", "The database failed: disk_full")


@pytest.mark.e2e
def test_a_launcher_keeps_to_its_limit_and_replaces_a_process_that_has_ended():
    launcher = Launcher(lambda: subprocess.Popen(["cat"], stdin=subprocess.PIPE))
    launcher.start_if(lambda: False)
    assert launcher.running == []
    for _ in range(2):
        launcher.start_if(lambda: True)
    [first] = launcher.running
    first.kill()
    first.communicate()
    launcher.start_if(lambda: True)
    [second] = launcher.running
    second.communicate()
    assert (second is first, launcher.exit_statuses) == (False, [-9])
