import pytest
from django.contrib.auth.models import User
from django.test import Client

from crowdchat.studies.models import Participation
from crowdchat.studies.queries import study_status
from lobby.actions import rooms, waiting
from tests.support import world


@pytest.fixture(scope="module")
def study(web_process, tmp_path_factory):
    study = world.make_study(tmp_path_factory.mktemp("console"), pay__per_minute_waiting=0)
    _, finisher, _ = world.complete_chat(study)
    waiting.finish(finisher)
    room, reporter, _ = world.new_room(study, turns_taken=1)
    rooms.report_partner(reporter, room.pk, "spam", "<b>bad</b>")
    world.new_room(study)
    world.arrive(study)
    return study


@pytest.fixture
def researcher(database):
    client = Client()
    client.force_login(User.objects.get_or_create(username="someone")[0])
    return client


def test_the_status_counts_what_happened(study):
    status = study_status(study)
    expected = {
        "complete": 1,
        "running": 1,
        "waiting": 1,
        "unfinished": {"reported": 1},
        "reports": 1,
        "images": 3,
    }
    assert status["chat"].items() >= expected.items()
    assert status["workers"].items() >= {"total": 7, "working": 6, "done": 1}.items()
    assert status["earned"] == {"currency": "USD", "total": 180, "chat": 120, "partner_left": 60}


def test_a_stranger_is_sent_to_the_login_which_cannot_be_framed(study):
    for path in ("/console/", f"/console/studies/{study.name}/", "/console/studies/none/"):
        response = Client().get(path, follow=True)
        assert response.redirect_chain == [(f"/console/login/?next={path}", 302)]
        assert response["X-Frame-Options"] == "DENY"


def test_the_status_page(study, researcher):
    assert study.name in researcher.get("/console/").text
    page = researcher.get(f"/console/studies/{study.name}/").text
    assert "<dt>Earned</dt><dd>$1.80</dd>" in page
    assert "&lt;b&gt;bad" in page
    assert "Is this turn 1?" in page


def test_a_completion_code_can_be_looked_up(study, researcher):
    done = Participation.objects.get(outcome="done")
    found = researcher.get(f"/console/studies/{study.name}/", {"q": f" {done.completion_code.lower()} "})
    assert [(each, each.earned) for each in found.context["workers"]] == [(done, 60)]
    assert "No worker of this study" in researcher.get(f"/console/studies/{study.name}/", {"q": "x\0"}).text
