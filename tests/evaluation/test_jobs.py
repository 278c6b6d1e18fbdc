"""Jobs, run in the test's own process. tests/faults has them in real workers."""

import json
import shutil
from dataclasses import replace

import psycopg
import pytest
from django.db import connection
from safetensors import safe_open

from crowdchat.background.runner import Stopped
from crowdchat.errors import InputError
from crowdchat.runtime.db.connecting import JOB_LOCK, libpq_keywords
from evaluation.candidates.reading import candidates_of
from evaluation.jobs.context import ModelJobContext
from evaluation.jobs.planning import Planner
from evaluation.jobs.queue import cancel_job, describe_jobs, resume_job, unfinished_jobs
from evaluation.jobs.running import run_job
from evaluation.models import Features, Job
from evaluation.systems.choices import read_choice
from evaluation.systems.registry import SYSTEMS
from evaluation.systems.resolving import resolve
from evaluation.systems.saved import add_model, export_model, remove_model
from evaluation.systems.training_data import choose_training_data
from tests.support.systems import OWN_SYSTEM, SMALL, run_jobs, toy_dataset, toy_examples, write_tiny_backbone
from tests.support.threads import together
from tests.support.world import write_files


@pytest.fixture
def dataset(database, tmp_path):
    yield toy_dataset(write_files(tmp_path, {"own.py": OWN_SYSTEM}))
    unfinished_jobs().update(state="cancelled")


@pytest.fixture
def ask(dataset, tmp_path):
    def ask(system, task="question", again=False, **settings):
        planner, resolved = Planner(again), resolve(read_choice(system, settings, {}), tmp_path)
        resolved.check_task(task)
        items = [item for item in planner.items(dataset, task) if item.split == "test"]
        return planner.generation(resolved, task, dataset, items, rated_in="a-study")

    return ask


def done(job):
    run_jobs()
    job.refresh_from_db()
    assert (job.state, job.error) == ("done", "")
    return [each.text for each in candidates_of(job, "")]


def fresh(job):
    return Job.objects.get(pk=job.pk)


def test_a_model_is_saved_with_how_it_was_made_and_works_after_an_export(
    ask, dataset, tiny_backbone, tmp_path
):
    job = ask("vt-bow-gen", backbone=str(tiny_backbone), seed=7, **SMALL | {"epochs": 100})
    assert done(job) == [
        f"Is the {thing} {colour}?" for thing in ("car", "hat") for colour in ("red", "green", "blue")
    ]
    export_model(job.after.model, tmp_path / "m.safetensors")
    with safe_open(tmp_path / "m.safetensors", "pt") as file:
        card = json.loads(file.metadata()["crowdchat"])
    assert (card["format_version"], card["seed"], card["settings"]["hidden_size"]) == (1, 7, 100)
    assert (card["data"]["fingerprint"], card["data"]["items"]) == (job.after.spec["fingerprint"], 6)
    added = add_model(tmp_path / "m.safetensors", "shared")
    assert (job.after.model.name, added.name) == (f"{dataset.name}-vt-bow-gen-question", "shared")
    assert add_model(tmp_path / "m.safetensors", "shared") == added
    assert done(ask(f"{added.name}:greedy")) == done(job)
    assert {len(text.split()) for text in done(ask(added.name, max_tokens=1))} == {1}


def test_the_same_work_is_done_once_unless_its_data_or_settings_change(ask, dataset):
    first, greedy = ask("t-gen", epochs=1, hidden_size=4), ask("t-gen:greedy", epochs=1, hidden_size=4)
    assert first != greedy and first.after == greedy.after
    done(first)
    assert ask("T-Gen:beam", epochs=1, hidden_size=4) == first
    assert ask("t-gen", epochs=1, hidden_size=4, again=True).after != first.after
    latest = ask("t-gen", epochs=1, hidden_size=4).after
    run_jobs()
    assert latest.model.name == f"{first.after.model.name}-2"
    assert ask("t-gen", epochs=1, hidden_size=4, seed=1).after != latest
    dataset.conversations.get(public_id="c0").references.create(task="question", text="Why?")
    assert ask("t-gen", epochs=1, hidden_size=4).after != latest


def test_features_are_cached_by_content_and_backbone(database, tmp_path):
    def computed(dataset, backbone):
        job = Planner().features(dataset, str(backbone))
        run_jobs()
        assert fresh(job).state == "done"
        return fresh(job).total

    backbone = write_tiny_backbone(tmp_path / "backbone", seed=1)
    assert computed(toy_dataset(tmp_path / "a"), backbone) == 18
    overlapping = toy_dataset(tmp_path / "b", test=range(12, 20))
    assert computed(overlapping, shutil.copytree(backbone, tmp_path / "moved")) == 2
    assert computed(overlapping, write_tiny_backbone(backbone, seed=2)) == 20
    assert len(Features.objects.last().vector) == 16 * 2


def test_a_model_refuses_a_backbone_that_has_changed(ask, tmp_path):
    job = ask("v-ret", backbone=str(write_tiny_backbone(tmp_path / "backbone", seed=3)))
    done(job)
    write_tiny_backbone(tmp_path / "backbone", seed=4)
    later = ask(job.after.model.name)
    run_jobs()
    assert "other weights" in fresh(later).error


def test_a_task_that_runs_twice_at_once_asks_for_each_item_once(ask, tmp_path):
    job = ask("own.py:Echo", prefix="On")
    together((run_job, job.pk), (run_job, job.pk))
    run_job(job.pk)
    assert done(job)[0] == "On c12: See my car (40, 30)"
    assert (job.attempt, len((tmp_path / "asked").read_text().splitlines())) == (1, 6)


def test_a_job_is_left_to_whoever_holds_it_and_queued_again_when_they_are_gone(ask):
    job = ask("own.py:Echo")
    Job.objects.filter(pk=job.pk).update(state="running", attempt=1)
    stale = ModelJobContext(fresh(job))
    with psycopg.connect(**libpq_keywords(connection.settings_dict)) as other:
        other.execute("SELECT pg_advisory_lock(%s, %s)", [JOB_LOCK, job.pk])
        run_job(job.pk)
        assert [(each["state"], each["attempt"]) for each in describe_jobs([fresh(job)])] == [("running", 1)]
        other.execute("SELECT pg_advisory_unlock_all()")
    assert describe_jobs([fresh(job)])[0]["state"] == "queued"
    Job.objects.filter(pk=job.pk).update(attempt=2)
    with pytest.raises(Stopped), stale.storing():
        job.candidates.all().delete()
    assert len(done(job)) == 6


def test_a_failure_shows_its_cause_and_keeps_what_was_written(ask, tmp_path):
    job = ask("own.py:Echo")
    (tmp_path / "break").touch()
    run_jobs()
    assert fresh(job).error.startswith(f"ValueError: the weights are upside down (at {tmp_path}/own.py, line")
    assert job.candidates.count() == 2
    (tmp_path / "break").unlink()
    assert len(done(resume_job(job))) == 6
    assert (tmp_path / "asked").read_text().count("c12") == 1


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("return ['one']", "given 6 items and returned ['one']"),
        ("return 'sixsix'", "one string for each"),
        ("return [None] * 6", "return a string"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("import torch_absent", "No module named 'torch_absent'"),
    ],
)
def test_an_own_system_that_breaks_the_contract_is_told_how(ask, tmp_path, body, why):
    write_files(tmp_path, {"bad.py": f"class S:\n def generate(self, items): {body}"})
    job = ask("bad.py:S")
    run_jobs()
    assert (fresh(job).state, job.candidates.count()) == ("failed", 0)
    assert why in fresh(job).error


def test_cancelling_and_resuming_take_along_what_waits(ask):
    job = ask("t-gen", epochs=1, hidden_size=4)
    cancel_job(job.after)
    run_job(job.after_id)
    assert (fresh(job).state, fresh(job.after).attempt) == ("cancelled", 0)
    resume_job(job.after)
    assert len(done(job)) == 6
    assert cancel_job(job).state == "done"


def test_a_job_that_keeps_killing_its_worker_fails_with_what_waits_for_it(ask):
    job = ask("t-gen", epochs=1, hidden_size=4)
    Job.objects.filter(pk=job.after_id).update(state="running", stalls=Job.MOST_STALLS)
    run_jobs()
    assert fresh(job).state == "failed" and "want of memory" in fresh(job).error


def test_a_model_in_use_is_not_removed_and_a_removed_one_is_trained_again(ask):
    job = ask("t-gen", epochs=1, hidden_size=4)
    run_job(job.after_id)
    with pytest.raises(InputError, match=f"Job {job.pk} needs"):
        remove_model(job.after.model)
    done(job)
    remove_model(job.after.model)
    assert job.candidates.count() == 6
    assert ask("t-gen", epochs=1, hidden_size=4).after != job.after


@pytest.mark.parametrize(
    ("system", "settings", "why"),
    [
        ("v-gen", {"task": "response"}, "sees only the image"),
        ("v-ret", {"task": "response"}, "sees only the image"),
        ("vt-gen", {}, 'no system or saved model named "vt-gen"; did you mean'),
        ("v-gen:bean", {}, "no decoding"),
        ("v-ret:beam", {}, "no decodings"),
        ("v-gen", {"epoch": 3}, 'you may mean "epochs"'),
        ("v-gen", {"dropout": 1}, "dropout must be below 1"),
        ("v-gen", {"backbone": "weights/vgg.pth"}, "does not exist"),
        ("v-gen", {"model": "m.safetensors"}, "crowdchat model add"),
        ("vt-ret", {"word2vec": "absent.bin"}, "does not exist"),
        ("vlm", {"endpoint": "http://127.0.0.1:1/v1"}, "set model"),
        ("absent.py:System", {}, "does not exist"),
    ],
)
def test_a_mistake_is_refused_before_any_job(ask, system, settings, why):
    before = Job.objects.count()
    with pytest.raises(InputError, match=why):
        ask(system, **settings)
    assert Job.objects.count() == before


def test_without_a_validation_split_a_tenth_of_the_images_is_held_out():
    items = [replace(item, split="train") for item in toy_examples([*range(100), *range(100)]).items]
    data = choose_training_data(SYSTEMS["v-gen"], "question", "d", items, None)
    assert (len(data.train), len(data.validation), len(data.seen)) == (180, 20, 100)
    assert {item.picture for item in data.train}.isdisjoint(item.picture for item in data.validation)
    assert len(choose_training_data(SYSTEMS["v-ret"], "question", "d", items, None).train) == 200
    assert not choose_training_data(SYSTEMS["v-gen"], "question", "d", items[:10], None).validation
