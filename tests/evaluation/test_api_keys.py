"""Which host is sent which key. Each vendor is a mock that lets in only its own."""

import json
import uuid
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.utils.crypto import salted_hmac

from crowdchat.errors import InputError
from crowdchat.studies.actions.lifecycle import move_study
from crowdchat.studies.studyfile import check_upload, load_study_file
from evaluation.jobs.planning import Planner
from evaluation.models import ApiKeyUse
from evaluation.systems.api_keys import host_of, key_for
from evaluation.systems.choices import read_choice
from evaluation.systems.resolving import resolve
from tests.support import world
from tests.support.chat_service import chat_service, completion
from tests.support.dialogs import dialog_study
from tests.support.processes import refusal, run_json
from tests.support.seats import chat
from tests.support.systems import run_jobs, toy_dataset

SHARED, OF_A, OF_B = "CROWDCHAT_VLM_API_KEY", "CROWDCHAT_VLM_API_KEY_A", "CROWDCHAT_VLM_API_KEY_B"


@pytest.fixture
def vendors(web_process):
    """Two of them, in a home that has used no other."""
    world.empty_the_database()

    def vendor(name):
        key = f"sk-{name}-{uuid.uuid4().hex}"
        url, requests = stack.enter_context(chat_service(completion("Is it so?"), key=key))
        system = {"system": "vlm", "name": name, "endpoint": url, "model": "any"}
        return SimpleNamespace(url=url, key=key, system=system, got=lambda: {each.key for each in requests})

    with ExitStack() as stack:
        yield vendor("a"), vendor("b")


@pytest.fixture
def generate(vendors, tmp_path):
    dataset = toy_dataset(tmp_path / "data", [], [], [0])

    def generate(vendor, again=False, **settings):
        system, planner = resolve(read_choice("vlm", vendor.system | settings, {}), Path()), Planner(again)
        job = planner.generation(system, "question", dataset, planner.items(dataset, "question"))
        run_jobs()
        job.refresh_from_db()
        return job

    generate.dataset = dataset
    return generate


def rate(task_study, dataset, *systems):
    tables = (
        "{" + ", ".join(f"{key} = {json.dumps(value)}" for key, value in s.items()) + "}" for s in systems
    )
    study = task_study(f"[candidates]\nsystems = [{', '.join(tables)}]\n[rating]", dataset=dataset)
    run_jobs()
    return [run.job for run in study.candidate_set.runs.filter(task="question")]


def test_each_system_is_sent_the_key_that_it_names_and_no_key_is_stored(
    vendors, generate, task_study, monkeypatch
):
    a, b = vendors
    for variable, key in ((OF_A, a.key), (OF_B, b.key), (SHARED, "sk-shared")):
        monkeypatch.setenv(variable, key)
    jobs = rate(
        task_study, generate.dataset, a.system | {"api_key_env": OF_A}, b.system | {"api_key_env": OF_B}
    )
    assert [job.state for job in jobs] == ["done", "done"]
    assert (a.got(), b.got()) == ({f"Bearer {a.key}"}, {f"Bearer {b.key}"})
    assert world.tables_holding("sk-a-") == []


@pytest.mark.parametrize("variable", [None, OF_B])
def test_one_variable_for_two_hosts_goes_to_neither(vendors, generate, task_study, monkeypatch, variable):
    a, b = vendors
    monkeypatch.setenv(variable or SHARED, b.key)
    named = {"api_key_env": variable} if variable else {}
    jobs = rate(task_study, generate.dataset, a.system | named, b.system | named)
    assert a.got() | b.got() <= {None}
    assert all("name that in api_key_env" in job.error for job in jobs)


def test_a_later_command_does_not_take_the_shared_key_to_another_host(vendors, generate, monkeypatch):
    a, b = vendors
    monkeypatch.setenv(SHARED, a.key)
    assert generate(a).state == "done"
    assert f"{SHARED} was not sent, since it may be the key of {host_of(a.url)}" in generate(b).error
    assert b.got() == {None}
    monkeypatch.setenv(SHARED, b.key)  # a new key, and no other host is in use
    assert generate(b).state == "done"
    assert generate(a, again=True).state == "failed"
    assert a.got() == {f"Bearer {a.key}", None}


def test_a_seat_in_another_study_is_a_host_in_use_until_that_study_is_closed(
    vendors, generate, monkeypatch, tmp_path
):
    a, b = vendors
    monkeypatch.setenv(SHARED, b.key)
    study = dialog_study(tmp_path, chat__models={"systems": [a.system]})
    assert (generate(b).state, b.got()) == ("failed", {None})
    move_study(study, "close")
    assert generate(b).state == "done"


def test_a_seat_keeps_its_key_when_another_host_comes_and_can_move_to_a_variable(
    vendors, generate, monkeypatch, tmp_path
):
    a, b = vendors
    monkeypatch.setenv(SHARED, a.key)
    study = dialog_study(tmp_path, chat__models={"systems": [a.system]})
    assert chat(study)[1].ending == "complete"
    dialog_study(tmp_path, chat__models={"systems": [b.system]})
    assert (generate(b).state, generate(a).state, b.got()) == ("failed", "done", {None})
    monkeypatch.delenv(SHARED)
    monkeypatch.setenv(OF_A, a.key)
    world.change(study, chat__models={"systems": [a.system | {"api_key_env": OF_A}]})
    assert chat(study)[1].ending == "complete"


def test_naming_a_variable_resumes_the_same_job_and_binds_the_key_to_its_host(vendors, generate, monkeypatch):
    a, b = vendors
    failed = generate(a, api_key_env=OF_B)
    assert f"{OF_B}, which api_key_env names, is not set" in failed.error
    monkeypatch.setenv(OF_A, a.key)
    done = generate(a, api_key_env=OF_A)
    assert (done.pk, done.state) == (failed.pk, "done")
    assert f"is the key of {host_of(a.url)} too" in generate(b, api_key_env=OF_A).error
    monkeypatch.setenv(SHARED, a.key)
    assert (generate(b).state, b.got()) == ("failed", {None})


@pytest.mark.parametrize(
    "name", ["AWS_SECRET_ACCESS_KEY", "CROWDCHAT_PROLIFIC_TOKEN", "sk-pasted-by-mistake"]
)
def test_a_system_cannot_name_another_secret(vendors, tmp_path, name):
    with pytest.raises(InputError, match="begins with CROWDCHAT_VLM_") as refused:
        dialog_study(tmp_path, chat__models={"systems": [vendors[0].system | {"api_key_env": name}]})
    assert name not in str(refused.value)


def test_the_console_takes_no_endpoint_whatever_variable_it_names(vendors, tmp_path):
    study = dialog_study(tmp_path, chat__models={"systems": [vendors[0].system | {"api_key_env": OF_A}]})
    with pytest.raises(InputError, match="no endpoint"):
        check_upload(load_study_file(study.folder, study.overrides | {"images": "images"}).settings)


def test_a_key_that_no_header_can_hold_is_refused_without_being_quoted(vendors, generate, monkeypatch):
    monkeypatch.setenv(SHARED, "sk-first\nsk-second")
    error = generate(vendors[0]).error
    assert "line break" in error and "sk-" not in error


@pytest.mark.e2e
def test_a_wrong_key_is_in_no_message_and_no_log(vendors, generate, home, tmp_path):
    arguments = (
        "generate",
        "vlm",
        "--endpoint",
        vendors[0].url,
        "--model",
        "any",
        "--data",
        generate.dataset.name,
    )
    arguments += ("--out", tmp_path / "out.jsonl", "--set", f"api_key_env={OF_A}")
    assert "Wrong key: Bearer [key]" in refusal(*arguments, **{OF_A: "sk-mistyped"})
    assert "sk-mistyped" not in (home.path / "jobs.log").read_text()
    assert run_json(*arguments, **{OF_A: vendors[0].key})["candidates"] == 1


def test_a_host_is_its_scheme_name_and_port():
    assert host_of("HTTPS://Models.example:443/a/v1") == host_of("https://models.example/b")
    assert (
        len(
            {
                host_of(f"{each}/v1")
                for each in ("https://m.example", "http://m.example", "https://m.example:8")
            }
        )
        == 3
    )


def test_a_key_that_was_recorded_earlier_is_known_again(vendors, monkeypatch):
    a, b = vendors
    monkeypatch.setenv(OF_A, a.key)
    stored = salted_hmac("evaluation.api_keys", a.key, algorithm="sha256").hexdigest()
    ApiKeyUse.objects.create(variable=OF_A, fingerprint=stored, host=host_of(a.url))
    with pytest.raises(InputError, match="is not sent it"):
        key_for(b.url, OF_A)
