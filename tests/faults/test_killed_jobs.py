"""Jobs in real Celery workers, which are killed, cancelled and left alone."""

import json
import signal
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest
from django.db import connection

from crowdchat.errors import InputError
from crowdchat.recruiting.status import study_summary
from evaluation.jobs.queue import unfinished_jobs
from evaluation.jobs.workers import is_any_worker_there
from evaluation.models import Job
from evaluation.systems.baselines.model_file import ModelFile
from tests.support.processes import (
    Server,
    command,
    crash_postgres,
    environment,
    is_alive,
    refusal,
    run,
    run_json,
)
from tests.support.systems import OWN_SYSTEM, toy_dataset
from tests.support.world import eventually, write_files

pytestmark = pytest.mark.models
IDS = [f"c{n}" for n in range(12, 22)]


@pytest.fixture
def dataset(database, tmp_path):
    yield toy_dataset(write_files(tmp_path, {"own.py": OWN_SYSTEM, "hold": ""}), test=range(12, 22))
    (tmp_path / "hold").unlink(missing_ok=True)
    unfinished_jobs().update(state="cancelled")
    eventually(lambda: not is_any_worker_there())


def hear_signals():
    """Under nohup, a child would inherit ignoring a hang-up."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            psutil.Popen(
                command(*arguments), env=environment(), cwd=tmp_path, preexec_fn=hear_signals, **pipes
            )
        )
        return started[-1]

    yield start
    for process in filter(is_alive, started):
        process.kill()


def asked(folder):
    return (
        [line.split() for line in (folder / "asked").read_text().splitlines()]
        if (folder / "asked").exists()
        else []
    )


def worker_in_mid_job(folder):
    eventually(lambda: len(asked(folder)) == 6, 90)
    return psutil.Process(int(asked(folder)[0][0]))


def written(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


def generate(dataset):
    return "generate", "own.py:Echo", "--data", dataset.name, "--out", "out.jsonl"


def test_a_worker_killed_in_mid_job_still_gives_every_candidate_once(dataset, start, tmp_path):
    waiting = start(*generate(dataset), "--json")
    worker_in_mid_job(tmp_path).kill()
    (tmp_path / "hold").unlink()
    output, progress = waiting.communicate(timeout=120)
    assert (json.loads(output)["candidates"], written(tmp_path / "out.jsonl")) == (10, IDS)
    assert [id for _, id in asked(tmp_path)] == IDS[:6] + IDS[
        4:
    ]  # only the batch in hand was asked for again
    assert "Candidates: 10/10" in progress
    assert not any(psutil.pid_exists(int(pid)) for pid, _ in asked(tmp_path))


def test_a_worker_killed_in_training_is_followed_from_its_checkpoint(dataset, start, home):
    settings = ["hidden_size=8", "epochs=150", "patience=150", "batch_size=2", "checkpoint_seconds=0.1"]
    waiting = start(
        "train", "t-gen", "--data", dataset.name, *(f"--set={each}" for each in settings), "--json"
    )
    job = Job.objects.filter(spec__dataset=dataset.pk)
    eventually(lambda: job.exclude(checkpoint="").exists(), 90)
    [worker] = waiting.children()
    waiting.suspend()  # or it could start the next worker before the mark is made
    worker.kill()
    eventually(lambda: not is_alive(worker))
    assert job.get().state == "running"
    # A mark shows in the model only if training went on from there. Every whole file gets one, since the
    # dead worker's last statement may yet commit, and name a newer one.
    folder = (home.media / job.get().checkpoint).parent
    for path in list(folder.iterdir()):
        with suppress(InputError):
            checkpoint = ModelFile.load(path)
            checkpoint.texts["loss"] += 1e6
            checkpoint.save(path)
    waiting.resume()
    history = json.loads(waiting.communicate(timeout=180)[0])["history"]
    assert [epoch["epoch"] for epoch in history] == list(range(1, 151))
    assert (sum(epoch["loss"] > 1000 for epoch in history), job.get().attempt) == (1, 2)
    assert list(folder.iterdir()) == []


def test_a_detached_job_can_be_cancelled_and_resumed_and_writes_its_file(dataset, tmp_path):
    number = run_json(*generate(dataset), "--detach", cwd=tmp_path)["job"]
    worker = worker_in_mid_job(tmp_path)
    assert [each["state"] for each in run_json("job", "cancel", number)["jobs"]] == ["cancelled"]
    eventually(lambda: not is_alive(worker))  # though the system is stuck in its call
    (tmp_path / "hold").unlink()
    assert (Job.objects.get(pk=number).candidates.count(), (tmp_path / "out.jsonl").exists()) == (4, False)
    assert [(each["state"], each["done"]) for each in run_json("job", "resume", number)["jobs"]] == [
        ("done", 10)
    ]
    assert written(tmp_path / "out.jsonl") == IDS


@pytest.mark.parametrize(("number", "state"), [(signal.SIGINT, "cancelled"), (signal.SIGHUP, "done")])
def test_ctrl_c_cancels_and_a_lost_terminal_does_not(dataset, start, tmp_path, number, state):
    waiting = start(*generate(dataset))
    worker, job = worker_in_mid_job(tmp_path), Job.objects.filter(spec__dataset=dataset.pk)
    waiting.send_signal(number)
    eventually(lambda: job.get().state == "cancelled" or waiting.poll() is not None)
    (tmp_path / "hold").unlink()
    assert "Traceback" not in waiting.communicate(timeout=60)[1]
    eventually(lambda: not is_alive(worker))
    assert (job.get().state, (tmp_path / "out.jsonl").exists()) == (state, state == "done")


def test_a_failure_reaches_the_terminal_with_its_cause(dataset, tmp_path):
    (tmp_path / "break").touch()
    assert "failed: ValueError: the weights are upside down (at " in refusal(*generate(dataset), cwd=tmp_path)
    assert not (tmp_path / "out.jsonl").exists()


def test_a_worker_of_ones_own_takes_the_jobs_and_hands_one_back_when_stopped(dataset, start, tmp_path):
    number = run_json(*generate(dataset), "--detach", cwd=tmp_path, CROWDCHAT_RUN_JOBS="false")["job"]
    assert not is_any_worker_there()
    own = start("job", "run")
    assert worker_in_mid_job(tmp_path).pid == own.pid
    own.send_signal(signal.SIGINT)
    (tmp_path / "hold").unlink()
    assert "Traceback" not in own.communicate(timeout=60)[1]
    assert (Job.objects.get(pk=number).state, len(asked(tmp_path))) == ("queued", 6)
    assert run("job", "watch").returncode == 0
    assert [id for _, id in asked(tmp_path)] == written(tmp_path / "out.jsonl") == IDS


def test_a_server_runs_a_studys_jobs_through_a_kill_and_never_imports_torch(dataset, task_study, tmp_path):
    sections = f"""
        [candidates]
        systems = ["{tmp_path}/own.py:Echo", {{ system = "t-gen", epochs = 1, hidden_size = 4 }}]
        [rating]
        tasks = ["question"]
        splits = ["test"]
    """
    study = task_study(sections, dataset=dataset)
    with Server("serve", log=tmp_path / "log") as server:
        worker = worker_in_mid_job(tmp_path)
        server.kill()
        eventually(lambda: not is_alive(worker))
        (tmp_path / "hold").unlink()
        server.start()
        eventually(lambda: study_summary(study).by_stage["rating"]["items"] == 10, 120)
        assert "Start" in httpx.get(f"{server.url}/join/{study.name}/", trust_env=False).text
        processes = [server.process, *map(server.child, ("web", "ticker", "celery"))]
        assert not any("libtorch" in each.path for process in processes for each in process.memory_maps())
    assert "Traceback" not in server.output


def test_a_job_and_its_command_ride_out_a_crash_of_postgresql(dataset, start, tmp_path):
    waiting = start(*generate(dataset))
    worker_in_mid_job(tmp_path)
    crash_postgres()
    (tmp_path / "hold").unlink()
    errors = waiting.communicate(timeout=120)[1]
    connection.close_pool()
    assert (waiting.returncode, "Traceback" in errors) == (0, False)
    assert written(tmp_path / "out.jsonl") == IDS
