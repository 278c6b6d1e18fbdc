"""What stands between a public server and its visitors."""

import logging

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test import Client
from websockets import InvalidStatus
from websockets.sync.client import connect

from crowdchat.runtime.logs import DiscreetFormatter
from crowdchat.runtime.processes.process_health import counters
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation
from tests.support.console import Console
from tests.support.processes import run
from tests.support.world import enrol

SECRET = "my bank password"


@pytest.mark.e2e
def test_djangos_deployment_check_is_clean(home):
    done = run(
        "manage", "check", "--deploy", "--fail-level", "WARNING", CROWDCHAT_PUBLIC_URL="https://a.example"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_every_page_forbids_inline_and_foreign_scripts_and_only_workers_pages_can_be_framed(make_study):
    study = make_study()
    pages = [Client().get(f"/join/{study.name}/"), Console(study).get(), Client().get("/console/login/")]
    for page in pages:
        policy = page["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self'; style-src 'self';" in policy
        assert "unsafe" not in policy
    assert ["frame-ancestors 'none'" in page["Content-Security-Policy"] for page in pages] == [
        False,
        True,
        True,
    ]


def test_a_socket_opens_from_our_own_pages_only(server, make_study):
    address = f"{server.url.replace('http', 'ws')}/ws/chat/{token_for(enrol(make_study()))}/"
    with connect(address, origin=server.url, proxy=None, open_timeout=60) as socket:
        assert '"state"' in socket.recv(60)
    for origin in (
        "https://elsewhere.example",
        "null",
        "http://127.0.0.1:1",
        f"{server.url}.elsewhere.example",
    ):
        with pytest.raises(InvalidStatus, match=r"40[03]"):
            connect(address, origin=origin, proxy=None, open_timeout=60)


def test_a_large_class_behind_one_address_gets_in(make_study):
    join = f"/join/{make_study().name}/"
    assert len({Client(REMOTE_ADDR="203.0.113.1").post(join)["Location"] for _ in range(150)}) == 150


def test_past_the_limit_an_address_is_asked_to_wait_and_cannot_pass_for_another(make_study, settings):
    settings.CROWDCHAT_STARTS_PER_HOUR, settings.CROWDCHAT_PUBLIC_URL = 2, "http://127.0.0.1"
    study = make_study()

    def start(forwarded_for, query=""):
        return Client().post(f"/join/{study.name}/{query}", HTTP_X_FORWARDED_FOR=forwarded_for)

    ids = "?worker=ann&assignment=1"
    link = start("2001:db8::1", ids)["Location"]
    assert start("2001:db8::2").status_code == 302
    before = counters["starts_refused_total"]
    refused = start("198.51.100.7, 2001:db8::3")
    assert (refused.status_code, "try again in 30 minutes" in refused.text) == (429, True)
    assert (refused["Retry-After"], counters["starts_refused_total"] - before) == ("1800", 1)
    assert start("2001:db8::1", ids)["Location"] == link, "whoever has started can always come back"
    assert start("2001:db8:1::1").status_code == 302
    assert study.participations.count() == 3


def test_a_start_whose_answer_was_lost_can_be_sent_again_but_not_from_another_form(make_study):
    join = f"/join/{make_study().name}/?worker=ann"
    mine, theirs = (
        {"start": BeautifulSoup(Client().get(join).text, "html.parser").form.input["value"]} for _ in range(2)
    )
    assert Client().post(join, mine)["Location"] == Client().post(join, mine)["Location"]
    assert [Client().post(join, form).status_code for form in (theirs, {}, {"start": "\0"})] == [409] * 3


def test_logs_hold_no_personal_link_and_no_query():
    token = token_for(Participation())
    record = logging.makeLogRecord({"msg": f"Error: /p/{token}/gallery?q=mine and /ws/chat/{token}/"})
    assert DiscreetFormatter().format(record) == "Error: /p/TOKEN/gallery?… and /ws/chat/TOKEN/"


@pytest.mark.parametrize(
    "fail",
    [
        lambda: int(SECRET),
        lambda: {}[SECRET],
        lambda: connection.cursor().execute("SELECT %s::text::int", [SECRET]),
        lambda: connection.cursor().execute("INSERT INTO crowdchat_corpus_turn (text) VALUES (%s)", [SECRET]),
    ],
)
def test_logs_name_an_error_without_the_text_that_caused_it(database, fail):
    with pytest.raises(Exception, match=SECRET) as raised:
        fail()
    told = {
        "msg": "It failed: %s",
        "args": (raised.value,),
        "exc_info": (raised.type, raised.value, raised.tb),
    }
    logged = DiscreetFormatter().format(logging.makeLogRecord(told))
    assert raised.typename in logged
    assert SECRET not in logged
