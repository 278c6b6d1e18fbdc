from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdchat.studies.models import Participation
from lobby import sweeps
from lobby.actions import waiting
from lobby.actions.attendance import settle_waiting
from tests.support import world
from tests.support.world import (
    ago,
    arrive,
    change,
    earnings,
    has_waited,
    join,
    last_heard,
    new_room,
    rejoin,
    standing,
    tick,
)

pytestmark = pytest.mark.usefixtures("web_process")


def test_when_nobody_comes_there_is_a_paid_way_out(make_study):
    worker = arrive(make_study())
    has_waited(worker, 400)
    for _ in range(2):
        sweeps.release_overdue_waiters(tick())
    assert (standing(worker).notice, earnings(worker)) == ("nobody_came", {"waiting": 5 * 15})
    waiting.finish(worker)
    participation = Participation.objects.get(pk=worker)
    assert (participation.outcome, len(participation.completion_code)) == ("no_partner", 10)
    assert earnings(worker) == {"waiting": 75}, "lingering after the wait earns nothing"


def test_finishing_twice_keeps_one_code_and_closes_the_lobby(make_study):
    worker = arrive(make_study())
    waiting.finish(worker)
    code = Participation.objects.get(pk=worker).completion_code
    join(worker)
    waiting.finish(worker)
    assert (Participation.objects.get(pk=worker).completion_code, standing(worker).state) == (
        code,
        "finished",
    )


def test_a_worker_who_vanished_is_paid_until_last_heard(make_study):
    worker = arrive(make_study())
    has_waited(worker, 200)
    last_heard(worker, 82)
    sweeps.release_overdue_waiters(tick())
    assert (standing(worker).notice, earnings(worker)) == ("away", {"waiting": 30})


def test_waiting_that_ends_in_a_chat_is_paid(make_study):
    study = make_study()
    a, b = arrive(study), arrive(study)
    has_waited(a, 116.5)
    new_room(study, workers=[a, b])
    assert earnings(a) == {"waiting": 30}


def test_the_cap_covers_all_of_a_workers_waits(make_study):
    worker = arrive(make_study(pay__waiting_cap=1))
    totals = []
    for _ in range(3):
        has_waited(worker, 300)
        waiting.leave_lobby(worker)
        totals.append(earnings(worker)["waiting"])
        rejoin(worker)
    assert totals == [75, 100, 100]


def test_a_wait_is_paid_at_the_rate_promised_when_it_began(make_study):
    study = make_study()
    worker = arrive(study)
    change(study, pay__per_minute_waiting=0.01)
    has_waited(worker, 300)
    waiting.leave_lobby(worker)
    assert earnings(worker) == {"waiting": 75}


@pytest.fixture(scope="module")
def shared_study(database, tmp_path_factory):
    return world.make_study(tmp_path_factory.mktemp("pay"))


@settings(max_examples=25)
@given(st.lists(st.integers(0, 400_000), max_size=8))
def test_many_short_waits_earn_what_one_long_one_does(shared_study, waits_ms):
    attendance, began = standing(arrive(shared_study)), ago(0)
    for wait in waits_ms:
        attendance.unpaid_since = began
        with transaction.atomic():
            settle_waiting(attendance, began + timedelta(milliseconds=wait))
    cents_rounded_up = (sum(waits_ms) + 3999) // 4000  # 15 cents a minute
    assert sum(earnings(attendance.pk).values()) == min(300, cents_rounded_up)
