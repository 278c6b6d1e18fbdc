"""The doctor, readiness and metrics, on a real server."""

import json

import httpx
import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from crowdchat.corpus.models import Picture
from crowdchat.runtime.db.connecting import libpq_keywords
from tests.support.http import serve_files
from tests.support.processes import run, run_json
from tests.support.tabs import seat_two, talk
from tests.support.world import eventually


def get(server, path, **headers):
    return httpx.get(server.url + path, headers=headers, trust_env=False, timeout=60)


def problems(**variables):
    done = run("doctor", "--json", **variables)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    found = [each for each in json.loads(done.stdout)["findings"] if each["state"] == "problem"]
    return " ".join(f"{each['subject']}: {each['text']}" for each in found)


def test_a_sound_installation_is_ready_and_has_nothing_wrong(server, make_study):
    make_study()
    eventually(lambda: get(server, "/readyz").json()["processes"] == {"web": 1, "ticker": 1, "celery": 1})
    assert get(server, "/readyz").status_code == 200
    found = run_json("doctor")["findings"]
    assert {each["state"] for each in found} == {"ok"}
    assert {"database", "storage", "images", "processes", "site"} <= {each["subject"] for each in found}


def test_a_load_balancer_may_ask_by_any_name_but_pages_have_only_their_own(server):
    eventually(lambda: get(server, "/readyz", Host="app:8000").status_code == 200)
    assert get(server, "/metrics", Host="app:8000").status_code == 401
    page = get(server, "/console/", Host="app:8000")
    assert (page.status_code, "CROWDCHAT_ALLOWED_HOSTS" in page.text) == (400, True)


def test_a_process_that_hears_no_notifications_is_not_ready(database):
    answer = Client().get("/readyz")
    assert (answer.status_code, answer.json()["database"], answer.json()["listening"]) == (503, True, False)


def test_the_doctor_names_every_fault_at_once(server, make_study, tmp_path):
    make_study()
    default_storage.delete(Picture.objects.first().path)
    host = libpq_keywords(connection.settings_dict)["host"]
    with serve_files({"/readyz": b"another site"}) as other:
        said = problems(
            DATABASE_URL=f"postgres://crowdchat@/postgres?host={host}&options=-c%20synchronous_commit%3Doff",
            CELERY_BROKER_URL=f"redis+socket://{tmp_path}/none.sock",
            CROWDCHAT_DEBUG="on",
            CROWDCHAT_SECRET_KEY="short",
            CROWDCHAT_PUBLIC_URL=other.url,
        )
    expected = [
        *("synchronous_commit is off", "check CELERY_BROKER_URL", "CROWDCHAT_DEBUG", "SECRET_KEY is short"),
        *("1 of 3 sampled are not in the storage", "has another secret key", "is not this installation"),
    ]
    assert [each for each in expected if each not in said] == [], said


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("DATABASE_URL", "postgres:///none?host={}", "Cannot reach the database"),
        ("DATABASE_URL", "mysql://localhost/a", "must name a PostgreSQL database"),
        ("CROWDCHAT_HOME", "/dev/null/home", "cannot be made"),
        ("CROWDCHAT_PUBLIC_URL", "http://127.0.0.1/chat", "with no path"),
        ("CROWDCHAT_POLL_SECONDS", "soon", "a number above 0"),
    ],
)
@pytest.mark.e2e
def test_the_doctor_says_why_nothing_can_start(home, tmp_path, name, value, said):
    assert said in problems(**{name: value.format(tmp_path)})


def test_metrics_count_turns_and_chats_and_stay_on_this_machine(server, make_study, open_tab):
    def read():
        families = text_string_to_metric_families(get(server, "/metrics").text)
        return {
            (each.name, each.labels.get("study")): each.value
            for family in families
            for each in family.samples
        }

    study = make_study()
    talk(seat_two(open_tab, study, server), [1, 2, 3])
    eventually(lambda: read().get(("crowdchat_turns_total", None)) == 3)
    assert (read()["crowdchat_sockets", None], read()["crowdchat_rooms_running", study.name]) == (2, 1)
    assert get(server, "/metrics", **{"X-Forwarded-For": "203.0.113.9"}).status_code == 401


def test_with_a_token_metrics_need_it(database, settings):
    settings.CROWDCHAT_METRICS_TOKEN = "sesame"
    offers = ["", "Bearer wrong", "Bearer sesame"]
    answers = [Client().get("/metrics", HTTP_AUTHORIZATION=each, HTTP_HOST="app:8000") for each in offers]
    assert [answer.status_code for answer in answers] == [401, 401, 200]
