import pytest

from crowdchat.errors import InputError
from crowdchat.payments.adjustments import forfeit_unpaid
from crowdchat.payments.wages import top_up, top_ups_to, wage_in
from crowdchat.studies.models import Participation
from lobby.actions import waiting
from lobby.actions.ending import complete_room
from lobby.models import Room
from tests.support import tasks, world
from tests.support.processes import run_json
from tests.support.world import ago, earnings

pytestmark = pytest.mark.usefixtures("web_process")


def has_read_for(worker, seconds):
    Participation.objects.filter(pk=worker).update(started_at=ago(seconds), began_work_at=ago(0))


@pytest.fixture
def pair(make_study):
    """Each earned 1.00, one in 10 minutes and the other in 20."""
    study = make_study(pay__base="0.40", pay__per_minute_waiting=0, pay__budget=10)
    quick, slow = world.arrive(study), world.arrive(study)
    world.has_waited(slow, 120)
    room, _, _ = world.new_room(study, workers=[quick, slow], turns_taken=6)
    Room.objects.filter(pk=room.pk).update(began_at=ago(480))
    complete_room(room.pk)
    has_read_for(quick, 120)
    has_read_for(slow, 5000)  # a break, which counts as ten minutes
    return study, quick, slow


def test_the_wage_counts_reading_waiting_and_chatting_and_not_lingering(pair):
    study, quick, _ = pair
    waiting.finish(quick)
    Participation.objects.filter(pk=quick).update(finished_at=ago(-7200))
    expected = {"workers": 2, "hours": 0.5, "overall": 400, "median": 450, "lowest": 300}
    assert vars(wage_in(study)) == pytest.approx(expected, rel=0.02)


def test_a_top_up_reaches_the_wage_once_and_waits_for_those_still_at_work(pair):
    study, quick, slow = pair
    waiting.finish(quick)
    assert top_ups_to(study, 500) == {}
    waiting.finish(slow)
    shown = run_json("pay", study.name, "--top-up-to", "5", "--dry-run")
    assert (shown["amount"], "top_up" in earnings(slow)) == (pytest.approx(67, abs=3), False)
    stale = top_ups_to(study, 500)
    assert run_json("pay", study.name, "--top-up-to", "$5,00", "--yes")["wage"]["lowest"] in range(500, 504)
    top_up(study, stale)
    assert (earnings(slow)["top_up"], top_ups_to(study, 500)) == (shown["amount"], {})
    assert "top_up" not in earnings(quick)


def test_a_top_up_is_for_all_or_none(pair):
    study, *workers = pair
    for worker in workers:
        waiting.finish(worker)
    with pytest.raises(InputError, match="pass the budget"):
        top_up(study, top_ups_to(study, 2400))  # 3.00 and 7.00, with 8.00 left
    assert ["top_up" in earnings(worker) for worker in workers] == [False, False]


def test_rejected_work_is_in_neither_the_wage_nor_a_top_up(pair):
    study, quick, slow = pair
    for worker in (quick, slow):
        waiting.finish(worker)
    forfeit_unpaid(Participation.objects.get(pk=slow), "Nonsense")
    assert wage_in(study).overall == pytest.approx(600, rel=0.02)
    assert [stint.participation_id for stint in top_ups_to(study, 1200)] == [quick]


def test_an_annotators_wage_counts_the_time_on_items(task_study):
    study = task_study("[best]")
    tasks.work_through(worker := world.enrol(study))
    worker.leases.update(leased_at=ago(40), answered_at=ago(0))
    has_read_for(worker.pk, 60)
    assert wage_in(study).overall == pytest.approx(15 * 20, rel=0.02)
