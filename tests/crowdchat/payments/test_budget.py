from datetime import timedelta
from decimal import Decimal
from importlib import import_module

import pytest
from django.db import connection

from annotation.actions import leasing
from crowdchat.errors import InputError, Refusal
from crowdchat.payments.adjustments import grant
from crowdchat.payments.queries import money_in
from crowdchat.payments.sweeps import release_idle_reservations
from crowdchat.recruiting.actions import entry
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation
from lobby.actions import waiting
from lobby.actions.admission import admit
from lobby.actions.ending import complete_room
from lobby.actions.pairing import pair_waiting_workers
from tests.support import tasks, world
from tests.support.threads import together
from tests.support.world import arrive, change, earnings, rejoin, standing

pytestmark = pytest.mark.usefixtures("web_process")
ONE_CHAT = {"pay__base": "0.40", "pay__per_minute_waiting": 0}  # reserves 1.00 a worker


def committed(study):
    return money_in(study).committed


def leave_idle(study):
    study.reservations.exclude(renewed_at=None).update(renewed_at=world.ago(1300))
    release_idle_reservations(world.tick())


def test_joining_the_lobby_reserves_the_base_a_chat_and_all_waiting_with_fees(make_study):
    study = make_study(pay__base=1, pay__budget=100, recruit__link={"fee_percent": 25})
    worker = arrive(study)
    assert committed(study) == (100 + 60 + 300) * 1.25 + 1  # a cent for rounding two fees
    waiting.finish(worker)
    assert committed(study) == sum(earnings(worker).values()) + bool(earnings(worker)) < 5


def test_twelve_at_once_share_a_budget_for_five(make_study):
    study = make_study(pay__budget="5.99", **ONE_CHAT)
    terms = entry.Terms("prolific", "chat", 40, Decimal(), timedelta(hours=1))
    results = together(*[(entry.start_participation, study, f"w{n}", "", terms) for n in range(12)])
    assert (results.count("no_budget"), study.participations.count(), committed(study)) == (7, 5, 500)


def test_twelve_who_came_by_link_share_it_as_they_begin(make_study):
    study = make_study(pay__budget="5.99", **ONE_CHAT)
    workers = [admit(token_for(world.enrol(study))).pk for _ in range(12)]
    together(*[(world.join, worker) for worker in workers])
    assert ([standing(each).notice for each in workers].count("no_budget"), committed(study)) == (7, 500)


def test_the_budget_stops_the_next_chat_and_never_the_pay_for_this_one(make_study):
    study = make_study(pay__budget=2, chat__repeat_partners=True, **ONE_CHAT)
    room, first, _ = world.new_room(study)
    change(study, pay__budget=0)
    world.take_turns(room, 6)
    complete_room(room.pk)
    rejoin(first)
    assert (earnings(first), standing(first).notice) == ({"base": 40, "chat": 60}, "no_budget")
    change(study, pay__budget="2.60")
    rejoin(first)
    assert (standing(first).state, committed(study)) == ("waiting", 260)


def test_a_rise_in_pay_that_the_budget_cannot_cover_pairs_nobody(make_study):
    study = make_study(pay__budget=2, **ONE_CHAT)
    arrive(study), arrive(study)
    change(study, pay__per_chat=1)
    assert (pair_waiting_workers(study.pk), committed(study)) == (0, 200)
    change(study, pay__budget="2.80")
    assert (pair_waiting_workers(study.pk), committed(study)) == (1, 280)


def test_an_idle_worker_frees_their_share_and_one_in_a_chat_keeps_it(make_study):
    study = make_study(pay__budget=3, **ONE_CHAT)
    world.new_room(study)
    idle = arrive(study)
    waiting.leave_lobby(idle)
    leave_idle(study)
    assert committed(study) == 200
    arrive(study)
    rejoin(idle)
    assert (standing(idle).notice, committed(study)) == ("no_budget", 300)


def test_a_bonus_past_the_budget_is_refused_and_leaves_nothing(make_study):
    study = make_study(pay__budget="1.50", **ONE_CHAT)
    worker = Participation.objects.get(pk=arrive(study))
    with pytest.raises(InputError, match=r"\$0.50 left"):
        grant(worker, key="large", kind="bonus", amount=51)
    assert [grant(worker, key="small", kind="bonus", amount=25) for _ in range(3)] == [True, False, False]
    assert (earnings(worker.pk), committed(study)) == ({"bonus": 25}, 125)


def test_items_are_handed_out_only_while_the_budget_can_pay_for_them(task_study):
    study = task_study("[pay]\nbase = 0.20\nbudget = 0.34\n[best]\nitems_for_base = 2", count=5)
    worker = world.enrol(study)
    assert len(tasks.work_through(worker)) == 2
    assert (earnings(worker.pk), committed(study)) == ({"base": 20, "item": 10}, 30)
    assert tasks.task_set(study).items.filter(places=3).count() == 3, "the refused item keeps its place"


@pytest.mark.parametrize("is_taken_meanwhile", [False, True])
def test_an_answer_long_past_its_time_is_paid_or_refused_and_never_kept_unpaid(
    task_study, is_taken_meanwhile
):
    study = task_study("[pay]\nbudget = 0.05\n[best]")
    held = tasks.lease(late := world.enrol(study))
    late.leases.update(deadline=world.ago(1))
    leasing.give_back(held.pk, world.tick())
    leave_idle(study)
    if is_taken_meanwhile:
        tasks.lease(world.enrol(study))
        with pytest.raises(Refusal, match="cannot pay"):
            tasks.submit(held)
        assert (earnings(late.pk), late.leases.get().answer) == ({}, None)
    else:
        tasks.submit(held)
        assert earnings(late.pk) == {"item": 5}
    assert committed(study) == 5


def test_earnings_from_before_there_were_reservations_are_counted(make_study):
    study = make_study(pay__per_minute_waiting=0)
    _, first, second = world.complete_chat(study)
    waiting.finish(first)
    study.reservations.all().delete()
    with connection.cursor() as cursor:
        cursor.execute(import_module("crowdchat.payments.migrations.0004_reserve_what_was_earned").FILL)
    assert committed(study) == 120
    assert [each.pk for each in study.reservations.exclude(renewed_at=None)] == [second]
