"""On Prolific a listing states the whole stay, and its reward pays for that."""

import re
from datetime import timedelta

import pytest
from django.db.models import TextField
from django.db.models.functions import Cast, Concat

from annotation.actions import leasing
from annotation.actions.opening import advance
from crowdchat.corpus.models import Turn
from crowdchat.recruiting.actions.launching import move_and_wake
from crowdchat.recruiting.actions.workers import rule_on
from lobby.actions import waiting
from lobby.models import Attendance
from tests.support import world
from tests.support.markets import PROLIFIC, visit
from tests.support.processes import run_json
from tests.support.tasks import lease, submit

REWARD = 100 + 3 * (60 + 15)


@pytest.fixture
def stays(open_market):
    """Three chats, each after a minute's wait, in 17 minutes."""
    usual = {
        "pay__base": "1.00",
        "pay__per_minute_waiting": "0.15",
        "chat__repeat_partners": True,
        "recruit__prolific": PROLIFIC | {"stay_minutes": 20},
    }
    return lambda **settings: open_market("prolific", **(usual | settings))


def chat(market, times=1):
    pair = market.enrol(), market.enrol()
    for _ in range(times):
        market.chat(*pair, thanked=False)
    return pair


def paid(market, worker):
    market.sync(2)
    return [(each.kind, each.amount) for each in market.books.payments if each.worker == worker.name]


def is_balanced(market):
    money = market.money
    return money["outstanding"] == 0 and 0 <= money["committed"] - market.books.spent() <= 4


def test_an_ordinary_stay_under_the_defaults_does_not_underpay(open_market):
    usual = {"pay__base": "0.50", "pay__per_minute_waiting": "0.15", "chat__repeat_partners": True}
    market = open_market("prolific", recruit__prolific=PROLIFIC, **usual)
    [study] = market.listings.values()
    assert (study["reward"], study["estimated_completion_time"]) == (50 + 5 * 75, 27)
    assert "5 chats, in about 27 minutes" in study["description"]
    pair = chat(market, 5)
    assert "5 chats, in about 27 minutes" in visit(market.link(market.accept())).text
    world.rejoin(pair[0].pk)
    assert (world.standing(pair[0].pk).state, world.standing(pair[0].pk).notice) == ("idle", "stay_over")
    market.books.ahead += timedelta(minutes=27)
    market.hand_in(*pair)
    assert paid(market, pair[0]) == [("reward", 425)]
    assert market.books.with_pay(study)["is_underpaying"] is False
    assert run_json("audit", market.study.name)["differences"] == []


@pytest.mark.parametrize(
    ("settings", "reward"),
    [
        ({"chat__chats_per_worker": 2}, 250),
        ({"chat__target_conversations": 8}, 250),  # a wave of eight has two each
        ({"chat__target_conversations": 1}, 175),
        ({"recruit__wave": 3, "chat__repeat_partners": False}, 250),  # they meet only two others
        ({"pay__per_chat": "0.10"}, 125),  # a second chat would take it under the minimum wage
    ],
)
def test_the_stay_is_no_longer_than_a_worker_can_make(stays, settings, reward):
    assert [study["reward"] for study in stays(**settings).listings.values()] == [reward]


def test_the_stay_shrinks_once_half_of_it_would_be_paid_for_nothing(stays):
    market = stays(chat__target_conversations=4, recruit__wave=2)
    rewards, pair = [], chat(market, 0)
    for _ in range(3):
        market.chat(*pair, thanked=False)
        market.sync()
        rewards.append(market.study.recruitment.listings.filter(is_retired=False).count())
    market.hand_in(*pair)
    market.sync()
    assert (rewards, [task.reward for task in market.books.tasks_for("ANYONE")]) == ([1, 1, 0], [175])


def test_what_they_earn_beyond_the_reward_follows_as_a_bonus(stays):
    market = stays()
    pair = market.enrol(), market.enrol()
    world.rejoin(pair[0].pk)
    Attendance.objects.filter(pk=pair[0].pk).update(unpaid_since=world.ago(290))
    for _ in range(3):
        market.chat(*pair, thanked=False)
    market.hand_in(*pair)
    extra = sum(pair[0].ledger.values_list("amount", flat=True)) - REWARD
    assert f"the reward of $3.25, and $0.{extra} that follows" in market.last_page(pair[0]).text
    assert (paid(market, pair[0]), is_balanced(market)) == ([("reward", REWARD), ("bonus", extra)], True)
    assert run_json("audit", market.study.name)["differences"] == []


@pytest.mark.parametrize("cause", ["nobody came", "paused", "slow chats", "time up", "cap lowered"])
def test_a_stay_cut_short_through_no_fault_of_theirs_earns_the_whole_reward(stays, cause):
    market = stays()
    worker, _ = chat(market)
    theirs = Attendance.objects.filter(pk=worker.pk)
    if cause == "nobody came":  # and it still counts if they then try once more
        world.rejoin(worker.pk)
        theirs.update(wait_deadline=world.ago(0))
        waiting.release_if_due(worker.pk, world.tick())
        world.rejoin(worker.pk)
    elif cause == "paused":
        move_and_wake(market.study, "pause")
    elif cause == "slow chats":
        theirs.update(chatted_ms=13 * 60_000)
    elif cause == "time up":
        market.study.participations.update(last_call_at=world.ago(1))
    else:
        world.change(market.study, chat__chats_per_worker=1)
    market.hand_in(worker)
    assert paid(market, worker) == [("reward", REWARD)]


def test_one_who_chooses_to_stop_returns_the_study_and_is_paid_for_what_they_did(stays):
    market = stays()
    pair = market.hand_in(*chat(market))
    earned = sum(pair[0].ledger.values_list("amount", flat=True))
    assert (160 <= earned < 170, paid(market, pair[0])) == (True, [])
    assert [each["amount"] for each in market.matters] == [REWARD] * 2
    for each in pair:
        market.books.give_up(each.place)
    assert (paid(market, pair[0]), is_balanced(market)) == ([("bonus", earned)], True)


@pytest.mark.parametrize("approver", ["Prolific", "the researcher"])
def test_the_reward_stays_reserved_for_as_long_as_it_could_be_approved(stays, approver):
    market = stays(pay__budget=20, pay__waiting_cap="0.45")
    assert market.free == 4
    market.submit_unseen(market.accept())
    pair = market.hand_in(*chat(market))
    market.sync(2)
    assert market.free <= 1
    if approver == "Prolific":
        market.age(days=22)
    else:
        for each in market.matters:
            rule_on(market.study, each["worker"], None, "approve")
    assert (paid(market, pair[0]), is_balanced(market)) == ([("reward", REWARD)], True)
    assert market.books.spent() + market.free * 455 <= 2000


def test_a_reward_approved_after_a_return_was_paid_is_in_the_books_too(stays):
    market = stays()
    worker, _ = chat(market)
    market.books.give_up(worker.place)
    [(_, earned)] = paid(market, worker)
    market.books.approve(worker.place)
    market.sync(2)
    assert market.money["paid"] == market.received(worker)[0] == earned + REWARD


def test_an_underpaying_study_is_shown_and_offers_no_more_places_until_resumed(stays):
    market = stays()
    pair = chat(market, 3)
    market.books.ahead += timedelta(minutes=39)
    market.hand_in(*pair)
    market.sync()
    status = market.status
    assert (status["recruiting"]["listings"][0]["is_underpaying"], market.free) == (True, 0)
    assert re.search(
        r"underpaying, at \$(5.00|4.9\d) an hour", status["next"]["text"]
    )  # with the test's own time
    move_and_wake(market.study, "resume")
    market.sync()
    assert market.free > 0
    assert "underpaying, at $5.00 an hour" in market.status["recruiting"]["warning"]


def test_a_stay_of_items_is_earned_by_answering_them_and_not_by_skipping(stays):
    market = stays(chat__turns=3, chat__target_conversations=4, context={"answers_per_item": 8})
    for _ in range(4):
        chat(market)
    turns = Turn.objects.filter(conversation__dataset=market.study.dataset)
    turns.update(text=Concat(Cast("pk", TextField()), "text"))  # so that each makes an item
    advance(market.study.task_sets.get().pk)
    market.give_go_ahead(stage=1)
    market.sync()
    [task] = market.books.tasks_for("ANYONE")
    diligent, skipper = market.enrol(), market.enrol()
    for worker in [diligent] * 4 + [skipper]:
        submit(lease(worker), seconds=10)
    assert (task.reward, lease(diligent)) == (100 + 4 * 5, None)
    while held := lease(skipper):
        leasing.give_back(held.pk)
    assert "not earned the reward of $1.20 yet. It takes 4 items" in market.last_page(skipper).text
    for worker in (diligent, skipper):
        visit(f"/p/{world.token_for(worker)}/items/finish/", {})
    market.hand_in(diligent, skipper)
    assert (paid(market, diligent), paid(market, skipper)) == ([("reward", task.reward)], [])
