"""What follows a rejection: the worker is told, and the researcher is asked about their work."""

import pytest

from annotation.actions.opening import advance
from crowdchat.errors import InputError
from crowdchat.payments.actions import record_earning
from crowdchat.payments.adjustments import REJECTION
from crowdchat.recruiting.actions.launching import move_and_wake
from crowdchat.recruiting.actions.workers import rule_on
from crowdchat.recruiting.rejections import decide_on_work, undecided_work
from crowdchat.recruiting.status import study_status
from crowdchat.studies.links import personal_path
from crowdchat.studies.queries import find_study
from evaluation.release.building import write_release
from evaluation.release.settings import ReportSettings
from tests.support import world
from tests.support.console import Console
from tests.support.markets import visit
from tests.support.processes import run
from tests.support.tasks import work_through

REASON = "Your messages were <b>random</b> letters, which the instructions said that we cannot use. " * 2


@pytest.fixture
def chatted(web_process, make_study):
    study = make_study()
    world.chat_saying(study)
    _, worker, _ = world.chat_saying(study)
    return study, worker


def test_a_rejected_workers_page_gives_the_reason_in_place_of_the_code(chatted):
    study, worker = chatted
    rule_on(study, worker.pseudonym, None, "reject", REASON)
    participation = worker.participations.get()
    page = visit(personal_path(participation)).text
    assert "did not accept" in page and "were &lt;b&gt;random" in page
    assert participation.completion_code not in page
    rule_on(study, worker.pseudonym, None, "approve")
    assert participation.completion_code in visit(personal_path(participation)).text
    assert undecided_work(study) == []


def test_a_reason_that_an_earlier_release_kept_from_a_link_worker_stays_private(chatted):
    study, worker = chatted
    participation = worker.participations.get()
    record_earning(
        participation.pk, study.version, key=f"{REJECTION}1", kind="chat", amount=-60, note="A fool"
    )
    page = visit(personal_path(participation)).text
    assert ("did not accept" in page, "A fool" in page) == (True, False)


def test_one_who_is_rejected_after_their_place_lapsed_gets_a_message(open_market):
    market = open_market("prolific", recruit__approval="manual")
    worker, _ = market.chat()
    market.books.give_up(worker.place)
    rule_on(market.study, worker.name, None, "reject", REASON, "OTHER")
    [(to, text)] = market.books.messages
    assert (to, REASON in text, "did not accept" in market.last_page(worker).text) == (
        worker.name,
        True,
        True,
    )


@pytest.mark.parametrize(("answer", "usable"), [("keep", 2), ("exclude", 1)])
def test_nothing_is_released_until_the_researcher_has_decided_on_the_chats(chatted, tmp_path, answer, usable):
    study, worker = chatted
    console = Console(study)
    console.do("workers/act/", verb="reject", who=worker.pseudonym, reason="Nonsense")
    with pytest.raises(InputError, match=f"worker keep {study.name} {worker.pseudonym}"):
        write_release(study.name, tmp_path / "release", ReportSettings(), None)
    assert "1 chat" in console.read(f"workers/{worker.pseudonym}/")
    assert worker.pseudonym in console.soup().select_one("#rejected-work").text
    console.do("workers/act/", verb=answer, who=worker.pseudonym, stage="chat")
    assert (undecided_work(study), study.dataset.usable_conversations().count()) == ([], usable)


def test_the_command_asks_about_the_chats(chatted):
    study, worker = chatted
    done = run(
        "worker", "reject", study.name, worker.pseudonym, "--reason", "Nonsense", answer="y\nexclude\n"
    )
    assert ("1 chat" in done.stderr, study.dataset.usable_conversations().count()) == (True, 1)


def test_a_rejection_on_the_marketplaces_own_site_raises_the_question_for_answers_too(open_market):
    settings = {"chat__target_conversations": 1, "chat__turns": 3, "recruit__approval": "manual"}
    market = open_market("prolific", context={"answers_per_item": 2}, **settings)
    market.worked()
    advance(market.study.task_sets.get().pk)
    market.give_go_ahead(stage=1)
    market.sync()
    work_through(rater := market.enrol())
    visit(f"/p/{world.token_for(rater)}/items/finish/", {})
    market.books.set_status(market.hand_in(rater)[0].place, "REJECTED")
    market.sync()
    assert [each["work"] for each in market.status["rejected_work"]] == ["1 item"]
    decide_on_work(market.study, rater.name, None, "exclude")
    assert (market.status["rejected_work"], market.status["context"]["answers"]) == ([], 0)


def next_command(study):
    return (study_status(find_study(study.name)).as_json()["next"]["command"] or "").removeprefix(
        "crowdchat "
    )


def test_by_link_next_names_the_command_that_moves_things_on(chatted, tmp_path):
    study, worker = chatted
    console = Console(study)
    move_and_wake(study, "close")
    assert next_command(study) == f"pay {study.name} --sheet payouts.csv"
    console.post("pay/sheet/")
    assert (
        next_command(study),
        "--mark-paid" in study_status(find_study(study.name)).as_json()["next"]["text"],
    ) == (
        "",
        True,
    )
    rule_on(study, worker.pseudonym, None, "reject", "Nonsense")
    for other in study.participations.exclude(worker=worker):
        console.do("workers/act/", verb="paid", who=other.worker.pseudonym)
    assert next_command(study).startswith(f"worker exclude {study.name} {worker.pseudonym}")
    decide_on_work(study, worker.pseudonym, None, "keep")
    assert next_command(study).startswith("release")
    study.dataset.conversations.update(review="excluded")
    assert next_command(study) == ""


def test_on_a_marketplace_next_names_the_remedy_and_never_an_idle_pay(open_market):
    market = open_market("mturk")
    worker, partner = market.chat()
    move_and_wake(market.study, "close")
    market.sync()
    assert next_command(market.study) == ""  # they have yet to submit
    market.hand_in(partner)
    market.age(hours=3)
    market.sync(2)
    assert next_command(market.study) == f"worker compensate {market.study.name} {worker.name}"
