"""Workers who return the task, run out of time, or hand in something that they did not do."""

import pytest
from bs4 import BeautifulSoup

from crowdchat.studies.links import personal_path
from lobby.actions import rooms, waiting
from tests.support import world
from tests.support.markets import BASE, CHAT, visit
from tests.support.processes import refusal, run_json

FULL = BASE + CHAT


@pytest.mark.parametrize("timed_out", [False, True])
def test_on_prolific_what_a_drop_out_earned_comes_as_a_bonus(open_market, timed_out):
    market = open_market("prolific")
    worker, _ = market.chat()
    market.books.give_up(worker.place, timed_out=timed_out)
    market.sync(2)
    assert [(each.kind, each.amount) for each in market.books.payments] == [("bonus", FULL)]
    page = market.last_page(worker)
    assert ("Your place on Prolific has ended" in page.text, page.find(id="way-back")) == (True, None)


def test_on_mturk_the_debt_stays_visible_until_a_compensation_hit_pays_it(open_market):
    market = open_market("mturk")
    worker, partner = market.chat()
    market.hand_in(partner)
    market.age(hours=3)
    market.sync(2)
    assert [(each["worker"], each["amount"]) for each in market.matters] == [(worker.name, FULL)]
    assert "needs no compensation" in refusal(
        "worker", "compensate", market.study.name, partner.name, "--yes"
    )
    market.books.ahead *= 0
    run_json("study", "close", market.study.name)
    for invited in ([{"worker": worker.name, "amount": FULL}], []):
        assert run_json("worker", "compensate", market.study.name, "--yes")["workers"] == invited
    assert (market.free, len(market.books.tasks_for(worker.name))) == (0, 1)

    place = market.accept(worker.name)
    assert "Accept this HIT" in visit(market.books.address_of(place.listing, None)).text
    assert f'name="assignmentId" value="{place.id}"' in visit(market.link(place)).text
    market.submit_unseen(place)
    market.sync(2)
    assert (market.received(worker), market.money["outstanding"], market.matters) == ([FULL + 1], 0, [])
    assert run_json("audit", market.study.name)["differences"] == []


def test_a_returned_assignments_id_goes_to_another_worker_and_only_they_are_paid(open_market):
    market = open_market("mturk")
    first, partner = market.chat()
    market.books.give_up(first.place)
    second = market.enrol()
    assert (second.assignment_id, second.pk == first.pk) == (first.assignment_id, False)
    market.chat(second, partner)
    market.hand_in(second)
    market.sync(2)
    assert market.received(first, second) == [0, FULL]
    assert [(each["worker"], each["amount"]) for each in market.matters] == [(first.name, FULL)]


def test_a_link_that_claims_another_workers_id_gets_nobody_paid(open_market):
    market = open_market("mturk")
    place = market.accept("AREAL")
    forged = market.enrol(type(place)(place.listing, place.id, "AFORGED", place.status, place.taken_at))
    market.hand_in(market.chat(forged, market.enrol())[0])
    market.sync(2)
    assert (market.books.payments, {worker for worker, _ in market.books.qualifications}) == ([], {"AREAL"})
    assert {each["worker"] for each in market.matters} == {"AREAL", "AFORGED"}


def test_a_worker_taken_for_gone_who_submits_after_all_is_paid_in_the_usual_way(open_market):
    market = open_market("mturk")
    worker, _ = market.chat()
    market.age(hours=3)
    market.books.ahead *= 0
    market.sync()
    assert market.submissions.get(participation=worker).status == "abandoned"
    market.hand_in(worker)
    market.sync()
    assert market.received(worker) == [FULL]


def test_the_next_poll_sees_a_drop_out_replaced_without_notice(either):
    market = either(recruit__wave=2)
    quitter, stayer = market.start(), market.enrol()
    market.sync()
    market.books.give_up(quitter.place)
    pair = market.hand_in(*market.chat(market.enrol(), stayer))
    market.sync(2)
    quitter.refresh_from_db()
    assert (market.received(quitter, *pair), quitter.outcome) == ([0, FULL, FULL], "left_early")
    assert market.money["committed"] == market.books.spent()


def test_a_place_that_lapses_during_a_chat_lets_the_chat_finish_and_pays_for_it(open_market):
    market = open_market("prolific")
    pair = [market.enrol(), market.enrol()]
    world.rejoin(*(each.pk for each in pair))
    room, *_ = world.new_room(market.study, workers=[each.pk for each in pair])
    market.books.give_up(pair[0].place, timed_out=True)
    market.sync()
    world.take_turns(room, 2)
    world.complete_room(room.pk)
    market.sync(2)
    assert market.received(pair[0]) == [40 + CHAT]


def test_work_handed_in_without_our_last_page_is_still_paid(either):
    market = either()
    worker, _ = market.chat()
    market.submit_unseen(worker.place)
    market.sync()
    assert market.received(worker) == [FULL]


def test_a_submission_with_no_work_is_neither_approved_nor_rejected_by_rule(either):
    market = either()
    places = [market.accept(), market.enrol().place]
    for place in places:
        market.submit_unseen(place)
    market.sync(2)
    assert (market.books.payments, [each["worker"] for each in market.matters]) == (
        [],
        [places[1].worker, places[0].worker],
    )
    assert len(market.books.messages) == (2 if market.name == "prolific" else 0)
    assert (
        run_json("worker", "approve", market.study.name, places[0].worker)["submissions"][0]["status"]
        == "approved"
    )
    assert (market.books.received(), market.money["paid"]) == ({places[0].worker: BASE}, BASE)


@pytest.mark.parametrize(
    ("forms", "kind", "action"),
    [
        ([{"consent": "no"}], "NO_CONSENT", "REQUEST_RETURN"),
        ([{"consent": "yes"}, {"step": "quiz", "q0": "0"}], "FAILED_ATTENTION_CHECK", "REQUEST_RETURN"),
    ],
)
def test_each_way_out_has_a_prolific_code_of_its_own(open_market, forms, kind, action):
    quiz = {"attempts": 1, "questions": [{"question": "Q", "choices": ["a", "b"], "answer": "b"}]}
    market = open_market("prolific", quiz=quiz)
    worker = market.start()
    for form in forms:
        visit(personal_path(worker), form)
    market.hand_in(worker)
    codes = {each["code"]: each for each in market.listings[worker.place.listing]["completion_codes"]}
    used = codes[worker.place.details["code"]]
    assert (len(codes), used["code_type"], used["actions"][0]["action"]) == (5, kind, action)
    market.sync()
    assert (market.books.payments, len(market.books.messages)) == ([], 1)


def test_nobody_came_is_a_paid_way_out_and_leaving_at_once_is_not(either):
    market = either(chat__timers__wait_seconds=1)
    patient, hasty = market.enrol(), market.enrol()
    world.rejoin(patient.pk)
    world.eventually(
        lambda: waiting.release_if_due(patient.pk, world.tick()) or world.standing(patient.pk).notice
    )
    market.hand_in(patient)
    waiting.finish(hasty.pk)
    market.sync()
    for each in (patient, hasty):
        each.refresh_from_db()
    assert (patient.outcome, hasty.outcome, market.received(patient, hasty)) == (
        "no_partner",
        "left_early",
        [BASE, 0],
    )
    assert "Please return this task" in market.last_page(hasty).text


def test_no_chat_starts_that_could_outlast_the_marketplaces_time_limit(either):
    market = either()
    worker = market.enrol()
    market.study.participations.update(last_call_at=world.ago(1))
    world.rejoin(worker.pk)
    assert (world.standing(worker.pk).state, world.standing(worker.pk).notice) == ("idle", "time_up")


def return_and_accept_another(market):
    """In the middle of a chat, which then ends. Returns the worker and their new place."""
    worker, partner = market.enrol(), market.enrol()
    world.rejoin(worker.pk, partner.pk)
    room, *_ = world.new_room(market.study, workers=[worker.pk, partner.pk])
    market.books.give_up(worker.place)
    market.accept()  # takes the returned id
    place = market.accept(worker.name)
    rooms.leave_room(partner.pk, room.pk)
    return worker, place


def test_a_new_assignment_carries_on_from_the_page_that_the_browser_remembers(open_market):
    market = open_market("mturk", chat__repeat_partners=True)
    worker, place = return_and_accept_another(market)
    stranger = market.enrol()
    for proof in ("", personal_path(stranger)):
        assert visit(market.link(place), {"earlier": proof}).status_code == 409
    assert visit(market.link(place), {"earlier": personal_path(worker)})["Location"] == personal_path(worker)
    market.sync()
    market.hand_in(market.chat(worker, stranger)[0])
    market.sync(2)
    assert (place.status, market.received(worker), market.matters) == ("Approved", [FULL + 30], [])


@pytest.mark.parametrize("is_noticed_first", [False, True])
def test_without_that_page_submitting_the_new_assignment_pays_the_earlier_work_once(
    open_market, is_noticed_first
):
    market = open_market("mturk")
    worker, place = return_and_accept_another(market)
    if is_noticed_first:
        market.submissions.filter(participation=worker).update(status="abandoned")
        market.sync()
    page = BeautifulSoup(visit(market.link(place)).text, "html.parser")
    assert personal_path(worker) not in str(page)
    market.books.hand_in("", {field["name"]: field["value"] for field in page.select("#way-back input")})
    market.sync(2)
    assert (market.received(worker), market.matters) == ([BASE + 30], [])
    assert (worker.ledger.filter(kind="base").count(), worker.worker.participations.count()) == (1, 1)
