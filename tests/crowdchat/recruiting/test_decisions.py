"""What a researcher decides about a worker, and what the audit then finds."""

from dataclasses import asdict

import pytest

from crowdchat.cli.recruiting import read_amount
from crowdchat.errors import InputError
from crowdchat.marketplaces.emulators.books import Payment
from crowdchat.marketplaces.errors import Refused
from crowdchat.recruiting.actions import workers
from crowdchat.recruiting.actions.auditing import audit_study
from tests.support import world
from tests.support.markets import BASE, CHAT, visit
from tests.support.processes import refusal, run, run_json

FULL = BASE + CHAT
REASON = "Both of your messages were a row of random letters, which the instructions said we cannot use. " * 2


def test_under_manual_approval_pay_shows_asks_and_then_sends(either):
    market = either(recruit__approval="manual")
    pair, name = market.worked(), market.study.name
    market.sync(2)
    assert [matter["command"] for matter in market.matters] == [f"crowdchat pay {name}"] * 2
    shown = run_json("pay", name, "--dry-run")["payments"]
    assert shown == [{"worker": each.name, "reward": BASE, "bonus": CHAT} for each in pair]
    assert refusal("pay", name, answer="n\n").endswith("Nothing was done.")
    assert market.books.payments == []
    assert run("pay", name, answer="y\n").returncode == 0
    market.sync()
    assert (market.received(*pair), market.matters) == ([FULL, FULL], [])


def test_a_rejection_reaches_the_worker_with_its_reason_and_frees_the_budget(either):
    market = either(recruit__approval="manual")
    bad, good = market.worked()
    market.fail("RejectAssignment" if market.name == "mturk" else "move_submission", "reply_lost")
    run_json(
        "worker", "reject", market.study.name, bad.name, "--reason", REASON, "--category", "Low effort", "-y"
    )
    workers.rule_on(market.study, good.name, None, "approve")
    market.sync(2)
    assert (bad.place.status.lower(), bad.place.details["feedback"]) == ("rejected", REASON.strip())
    assert (market.received(bad, good), market.matters) == ([0, FULL], [])
    assert (
        market.money.items() >= {"earned": FULL, "outstanding": 0, "committed": market.books.spent()}.items()
    )
    with pytest.raises(InputError, match="which is approved"):
        workers.rule_on(market.study, good.name, None, "reject", REASON, "OTHER")


@pytest.mark.parametrize(
    ("reason", "category", "message"), [("Bad.", "OTHER", "100 characters"), (REASON, "RUDE", "low_effort")]
)
def test_a_rejection_that_prolific_would_refuse_takes_nothing(open_market, reason, category, message):
    market = open_market("prolific", recruit__approval="manual")
    worker, _ = market.worked()
    with pytest.raises(Refused, match=message):
        workers.rule_on(market.study, worker.name, None, "reject", reason, category)
    market.sync()
    assert (worker.place.status, market.money["earned"]) == ("AWAITING REVIEW", 2 * FULL)


def test_a_rejection_that_is_overturned_pays_in_full(either):
    market = either(recruit__approval="manual")
    worker, _ = market.worked()
    workers.rule_on(market.study, worker.name, None, "reject", REASON, "OTHER")
    market.sync()
    if market.name == "mturk":
        workers.rule_on(market.study, worker.name, None, "approve")
    else:
        assert "overturn it on Prolific's site" in refusal(
            "worker", "approve", market.study.name, worker.name
        )
        market.sync(2)
        assert market.received(worker) == [CHAT], "the reward waits for the approval"
        market.books.approve(worker.place)
    market.sync(3)
    assert (market.received(worker), sum(world.earnings(worker.pk).values())) == ([FULL], FULL)


def test_one_who_is_asked_to_return_and_does_keeps_what_they_earned(open_market):
    market = open_market("prolific")
    worker, _ = market.chat()
    workers.rule_on(market.study, worker.name, None, "return", "The study broke.")
    market.sync()
    assert market.books.messages == [(worker.name, "Please return your submission: The study broke.")]
    market.books.give_up(worker.place)
    market.sync(2)
    assert market.received(worker) == [FULL]


def test_a_bonus_given_twice_for_one_reason_is_sent_once_and_a_message_arrives(either):
    market = either()
    worker, _ = market.worked()
    market.sync(2)
    for _ in range(2):
        run_json("worker", "bonus", market.study.name, worker.name, "0,60", "--reason", "Patience", "-y")
    workers.send_message(market.study, worker.name, "Thank you <3")
    assert market.received(worker) == [FULL + 60]
    assert [(to, text[-12:]) for to, text in market.books.messages] == [(worker.name, "Thank you <3")]


@pytest.mark.parametrize("amount", ["1.500", "0", "-1", "0.001", "lots"])
def test_an_amount_that_could_be_misread_is_refused(make_study, amount):
    with pytest.raises(InputError, match=r"write it like 12\.00"):
        read_amount(amount, make_study())


def test_a_block_stops_further_work_in_every_study_and_takes_no_pay(either):
    market = either()
    worker, _ = market.chat()
    workers.set_block(market.study, worker.worker, "Abuse")
    world.rejoin(worker.pk)
    assert world.standing(worker.pk).notice == ("blocked" if market.name == "mturk" else "stay_over")
    market.hand_in(worker)
    market.sync(2)
    assert market.received(worker) == [FULL]
    later = market.beside()
    assert later.books.tasks_for(worker.name) == []
    workers.set_block(market.study, worker.worker, "")
    latest = market.beside()
    place = latest.books.accept(worker.name, list(latest.listings)[-1])
    assert visit(latest.link(place), {}).status_code == 302


def test_a_qualification_is_given_without_an_email_and_taken_away(open_market):
    market = open_market("mturk")
    worker = market.enrol()
    market.books.qualification_types["GOOD"] = ("Good chatters", market.books.now)
    run_json("worker", "qualify", market.study.name, worker.name, "GOOD", "--value", 7)
    assert (market.books.qualifications, market.books.messages) == ({(worker.name, "GOOD"): 7}, [])
    workers.set_qualification(market.study, worker.name, "GOOD", None)
    assert market.books.qualifications == {}


def test_a_worker_cannot_be_recorded_as_paid_while_the_marketplace_may_pay_them_too(either):
    market = either(recruit__approval="manual")
    worker, _ = market.worked()
    market.sync()
    with pytest.raises(InputError, match="may yet pay"):
        workers.record_other_payment(market.study, worker.name, None, "cash")


def test_the_audit_finds_money_that_only_one_side_knows_of(either):
    market = either()
    more, less = market.worked()
    market.sync(2)
    assert asdict(audit_study(market.study)).items() >= {"received": 2 * FULL, "differences": []}.items()
    payments = market.books.payments
    payments.remove(next(each for each in payments if (each.worker, each.kind) == (less.name, "bonus")))
    payments.append(Payment(more.name, more.place.id, "bonus", 5, 1, market.books.now))
    found = [
        (each["worker"], each["paid"], each["received"])
        for each in asdict(audit_study(market.study))["differences"]
    ]
    assert found == [(more.name, FULL, FULL + 5), (less.name, FULL, BASE)]
    assert refusal("audit", market.study.name) == "Error: The records differ for 2 workers."
    assert len(payments) == 4, "an audit sends nothing"
