import pytest

from crowdchat.rehearsal.money import balance_workers
from tests.support.processes import run_json

FAULTS = {
    *("cut_before_ack", "cut_after_ack", "stopped_reading", "second_tab", "vanished_in_a_chat"),
    *("killed_web_process", "killed_ticker", "killed_celery_worker", "crashed_postgresql", "lost_listener"),
    *("reply_lost", "throttled", "doubled_task", "full_disk"),
}
NEVER = (
    *("turns_lost", "turns_duplicated", "chats_garbled", "chats_misdelivered", "chats_broken", "rooms_stuck"),
    *("workers_in_two_rooms", "workers_timed_out", "workers_underpaid"),
)


@pytest.mark.parametrize("marketplace", ["prolific", "mturk"])
@pytest.mark.e2e
def test_a_short_rehearsal_under_faults_loses_no_turn_and_pays_everyone_once(tmp_path, marketplace):
    run_json("init", tmp_path)
    options = ("--chats", 12, "--marketplace", marketplace, "--faults", "--seed", 1)
    result = run_json("rehearse", tmp_path, *options, "--out", tmp_path / "out")
    money = result["money"]
    assert (result["chats_completed"], money["overpaid"], money["workers_unbalanced"]) == (12, 0, 0)
    assert money["received"] + money["outstanding"] == money["earned"] >= 12 * 2 * 60
    assert money["outstanding"] == (money["in_doubt"] if marketplace == "prolific" else 0)
    assert [key for key in NEVER if result[key]] == []
    assert FAULTS - set(result["faults"]) == set()


@pytest.mark.parametrize(
    ("received", "outstanding", "overpaid", "unbalanced"),
    [
        ({"a": 100, "b": 20}, {"b": 30}, 0, 0),
        ({"a": 200, "b": 50}, {}, 100, 1),
        ({"a": 50, "b": 100}, {}, 50, 2),
        ({"a": 100}, {}, 0, 1),
        ({"a": 100, "b": 50}, {"b": 50}, 0, 1),
        ({"a": 100, "b": 50, "c": 1}, {}, 1, 1),
    ],
    ids=["sound", "paid twice", "swapped", "debt forgotten", "paid and still owed", "a stranger paid"],
)
def test_the_check_notices_each_wrong_payment(received, outstanding, overpaid, unbalanced):
    found = balance_workers({"a": 100, "b": 50}, received, outstanding)
    assert (found["overpaid"], found["workers_unbalanced"]) == (overpaid, unbalanced)
