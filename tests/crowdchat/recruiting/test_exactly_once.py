"""Approvals and bonuses, through the real clients, against services that misbehave."""

import pytest

from crowdchat.marketplaces.emulators.books import Payment
from crowdchat.marketplaces.emulators.faults import USUAL_RATES, Faults
from crowdchat.payments.adjustments import grant
from crowdchat.payments.models import Payout
from crowdchat.payments.queries import payouts_of
from crowdchat.recruiting.actions.paying import send_what_is_due
from crowdchat.recruiting.models import Recruitment
from crowdchat.recruiting.tasks import sync_study
from lobby.actions import waiting
from tests.support.markets import BASE, CHAT
from tests.support.processes import refusal, run_json
from tests.support.threads import together

FULL = BASE + CHAT


class Killed(BaseException):
    pass


def test_a_worker_is_approved_and_given_the_rest_as_a_bonus(either):
    market = either()
    pair = market.worked()
    market.sync(3)
    assert [(each.kind, each.amount) for each in market.books.payments if each.worker == pair[0].name] == [
        ("reward", BASE),
        ("bonus", CHAT),
    ]
    assert market.money.items() >= {"earned": 2 * FULL, "paid": 2 * FULL, "outstanding": 0}.items()
    assert market.money["committed"] == market.books.spent()
    assert (market.matters, market.books.messages) == ([], [])
    assert "It has been paid" in market.last_page(pair[0]).text


@pytest.mark.parametrize("fault", ["reply_lost", "failed_after_acting", "throttled"])
@pytest.mark.parametrize("operation", ["approve", "pay"])
def test_a_call_that_goes_wrong_pays_once(either, operation, fault):
    market = either()
    pair = market.worked()
    market.fail(operation, *[fault] * 6)
    market.sync(4)
    assert (market.received(*pair), market.money["outstanding"], market.matters) == ([FULL, FULL], 0, [])


def test_no_client_repeats_a_payment_by_itself(either):
    market = either()
    market.hand_in(market.chat()[0])
    market.fail("pay", *["failed"] * 9)
    market.sync()
    assert market.calls("pay") == 1


@pytest.mark.parametrize("fault", ["failed", "request_lost"])
def test_mturk_is_asked_again_since_its_token_makes_that_safe(open_market, fault):
    market = open_market("mturk")
    pair = market.worked()
    market.fail("pay", fault, fault, fault)
    market.sync(3)
    assert (market.received(*pair), market.matters) == ([FULL, FULL], [])


def test_an_mturk_bonus_whose_token_has_expired_is_found_and_not_sent_again(open_market):
    market = open_market("mturk")
    [worker] = market.hand_in(market.chat()[0])
    market.fail("pay", "reply_lost")
    market.sync()
    market.age(hours=25)
    market.sync(2)
    assert (market.received(worker), market.calls("pay")) == ([FULL], 1)


def test_an_mturk_bonus_is_not_resent_while_its_token_may_lapse_with_a_try_under_way(open_market):
    market = open_market("mturk")
    [worker] = market.hand_in(market.chat()[0])
    market.fail("pay", "request_lost", "request_lost")
    market.sync()
    market.age(hours=23.9)
    market.sync(3)
    assert market.calls("pay") == 2
    market.age(hours=2)
    market.sync()
    assert market.received(worker) == [FULL]


def test_a_repeat_that_mturk_refuses_counts_as_paid_only_once_it_is_listed(open_market):
    market = open_market("mturk")
    [worker] = market.hand_in(market.chat()[0])
    market.fail("pay", "reply_lost")
    market.sync()
    unlisted = market.books.payments.pop()
    market.sync()
    assert (market.calls("pay"), worker.payouts.get(kind="bonus").state) == (2, "unknown")
    market.books.payments.append(unlisted)
    market.sync()
    assert (market.received(worker), worker.payouts.get(kind="bonus").state) == ([FULL], "paid")


@pytest.mark.parametrize(("verdict", "received"), [("--resend", FULL), ("--paid", BASE)])
def test_a_prolific_bonus_that_never_shows_waits_for_a_person(open_market, verdict, received):
    market = open_market("prolific")
    [worker] = market.hand_in(market.chat()[0])
    market.fail("pay", "request_lost")
    market.sync(3)
    reference = worker.payouts.get(kind="bonus").reference
    assert "needs no decision" in refusal("settle", market.study.name, reference, verdict)
    market.age(minutes=16)
    market.sync(3)
    assert (market.calls("pay"), market.received(worker)) == (1, [BASE])
    assert [
        (each["amount"], reference in each["command"])
        for each in market.matters
        if each["worker"] == worker.name
    ] == [(CHAT, True)]
    run_json("settle", market.study.name, reference.lower(), verdict)
    market.sync()
    assert (market.received(worker), worker.payouts.get(kind="bonus").state) == ([received], "paid")


def test_a_slow_prolific_bonus_is_not_mistaken_for_an_earlier_one_of_the_same_amount(open_market):
    market = open_market("prolific")
    [worker] = market.hand_in(market.chat()[0])
    market.sync(2)
    grant(worker, key="again", kind="bonus", amount=CHAT)
    market.fail("pay", "request_lost")
    market.sync(3)
    assert list(worker.payouts.filter(kind="bonus").order_by("pk").values_list("state", flat=True)) == [
        "paid",
        "unknown",
    ]


def test_a_process_that_dies_as_the_money_moves_has_left_its_intent_on_record(either, monkeypatch):
    market = either()
    [worker] = market.hand_in(market.chat()[0])
    service = type(Recruitment.objects.get(pk=market.study.pk).service)
    prepare = service.prepare_bonuses

    def fatally(*arguments):
        pay = prepare(*arguments)

        def pay_and_die():
            pay()
            raise Killed

        return pay_and_die

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(service, "prepare_bonuses", fatally)
        market.sync()
    assert worker.payouts.get(kind="bonus").state == "unknown"
    market.sync(2)
    assert (market.received(worker), market.calls("pay")) == ([FULL], 1)


def test_a_database_restored_from_before_a_bonus_does_not_send_it_again(either):
    market = either()
    [worker] = market.hand_in(market.chat()[0])
    market.sync(2)
    worker.payouts.all().delete()
    market.submissions.filter(participation=worker).update(status="active", is_reported=False, decision="")
    market.age(days=2)
    market.sync(3)
    assert market.received(worker) == [FULL]
    bonus = worker.payouts.get(kind="bonus")
    assert (bonus.state, bonus.needs_person) == (
        ("paid", False) if market.name == "mturk" else ("planned", True)
    )


def test_a_bonus_sent_by_hand_on_the_site_holds_ours_for_a_person(either):
    market = either()
    [worker] = market.hand_in(market.chat()[0])
    market.books.payments.append(Payment(worker.name, worker.place.id, "bonus", CHAT, 0, market.books.now))
    market.sync(3)
    assert market.calls("pay") == 0
    assert "$0.60 of bonuses that crowdchat did not send" in market.matters[0]["problem"]


def test_every_background_task_run_many_times_at_once_changes_nothing(either):
    market = either()
    pair = market.worked()
    for _ in range(3):
        Recruitment.objects.update(due_at="2020-01-01T00:00Z", polled_at=None)
        together(*[(sync_study, market.study.pk)] * 4, (send_what_is_due, market.study))
    waiting.finish(pair[0].pk)
    market.sync(2)
    assert (market.received(*pair), market.money["earned"], len(market.books.payments)) == (
        [FULL, FULL],
        2 * FULL,
        4,
    )


def test_nothing_is_sent_before_the_submission_exists_and_a_refusal_is_tried_again(either):
    market = either()
    worker, _ = market.chat()
    waiting.finish(worker.pk)
    market.sync(2)
    assert (market.calls("approve"), market.calls("pay")) == (0, 0)
    market.hand_in(worker)
    market.fail("look", *["failed"] * 5)
    market.sync()
    hidden = market.books.places.pop(worker.place.id)
    market.sync()
    assert worker.payouts.get(kind="bonus").state == "failed"
    market.books.places[hidden.id] = hidden
    market.sync(2)
    assert (market.received(worker), worker.payouts.get(kind="bonus").state) == ([FULL], "paid")


def test_an_empty_account_delays_pay_and_says_so(either):
    market = either()
    pair = market.worked()
    balance, market.books.balance = market.books.balance, 0
    market.sync(2)
    assert ["nsufficient funds" in each["problem"] for each in market.matters] == [True, True]
    market.books.balance = balance
    market.sync(3)
    assert (market.received(*pair), market.matters) == ([FULL, FULL], [])


def test_one_row_that_prolific_refuses_does_not_hold_up_its_batch(open_market, monkeypatch):
    market = open_market("prolific")
    first, second = market.worked()
    market.fail("set_up_bonuses", *["throttled"] * 5)
    market.sync()
    known = market.books.places_in
    monkeypatch.setattr(
        market.books, "places_in", lambda id: [each for each in known(id) if each.worker != first.name]
    )
    market.sync(2)
    assert market.received(first, second) == [BASE, FULL]


def test_a_hundred_and_one_submissions_are_all_seen_and_paid_through_throttling(either):
    market = either(recruit__wave=102, recruit__approval="manual")
    places = [market.accept() for _ in range(101)]
    for place in places:
        market.submit_unseen(place)
    market.sync()
    assert market.submissions.filter(status="submitted").count() == 101
    market.age(days=22)  # the marketplace approves them itself
    market.sync()
    thanked = [place.worker for place in places[-12:]]
    for each in market.study.participations.filter(worker__external_id__in=thanked):
        grant(each, key="thanks", kind="bonus", amount=5)
    market.emulator.faults = Faults(1, {"throttled": 0.5, "reply_lost": USUAL_RATES["reply_lost"]})
    send_what_is_due(market.study)
    market.emulator.faults.stop()
    market.sync(2)
    assert market.books.received() == {place.worker: BASE + 5 * (place.worker in thanked) for place in places}
    assert set(payouts_of(market.study).values_list("state", flat=True)) == {Payout.State.PAID}
