"""The checker must be able to fail."""

import json
from dataclasses import asdict

import pytest

from crowdchat.corpus.exporting import export_dataset
from crowdchat.rehearsal.audit import audit
from crowdchat.rehearsal.bot_log import BotLog, Ending, SentTurn
from tests.support import world

A, B, C, D = SENT = [SentTurn(1, 1, "a"), SentTurn(1, 2, "b"), SentTurn(2, 1, "c"), SentTurn(2, 2, "d")]
PAY = ("$0.60", "$0.30")


def records(chats, minutes=((0, 1), (1, 2), (2, 3))):
    return [
        {
            "status": "complete",
            "turns": [{"number": int(n), "text": text} for n, text in chat.split()],
            "speakers": [{"speaker": "same"}, {"speaker": f"other {began}"}],
            "started_at": f"2026-01-01T00:0{began}Z",
            "ended_at": ended and f"2026-01-01T00:0{ended}Z",
        }
        for chat, (began, ended) in zip(chats, minutes, strict=False)
    ]


def faults_in(found):
    counts = ("chats_completed", "turns_acknowledged", "most_chats_by_one_worker")
    return {key: value for key, value in asdict(found).items() if value and key not in counts}


@pytest.mark.parametrize(
    ("exported", "lost", "duplicated", "garbled"),
    [
        (["1a 2b", "1c 2d"], 0, 0, 0),
        (["1a", "1c 2d"], 1, 0, 1),
        (["1a 2b"], 2, 0, 0),
        (["1a 2b 3b", "1c 2d"], 0, 1, 1),
        (["1a 2b", "1a 2b", "1c 2d"], 0, 2, 0),
        (["1a 2x", "1c 2d"], 1, 1, 1),
        (["2b 1a", "1c 2d"], 0, 0, 1),
        (["1a 2d", "1c 2b"], 0, 0, 2),
    ],
    ids=[
        "sound",
        "turn lost",
        "chat lost",
        "turn doubled",
        "chat doubled",
        "altered",
        "reordered",
        "crossed",
    ],
)
def test_the_audit_notices_each_kind_of_damage(exported, lost, duplicated, garbled):
    found = audit(BotLog(SENT), records(exported), *PAY)
    assert (found.turns_lost, found.turns_duplicated, found.chats_garbled) == (lost, duplicated, garbled)


@pytest.mark.parametrize(
    ("noted", "fault"),
    [
        ({"shown": [[A, B], [C], []], "notices": {("ann", "partner_left")}}, None),
        ({"endings": {("ann", 1): Ending("outage", "$0.30")}, "abandoned_rooms": {1}}, None),
        ({"shown": [[A, A, B]]}, "chats_misdelivered"),
        ({"shown": [[B, A]]}, "chats_misdelivered"),
        ({"shown": [[B]]}, "chats_misdelivered"),
        ({"shown": [[SentTurn(3, 1, "never acknowledged")]]}, "chats_misdelivered"),
        ({"notices": {("ann", "turn_timeout")}}, "workers_timed_out"),
        ({"endings": {("ann", 1): Ending("outage", "$0.30")}}, "chats_broken"),
        ({"endings": {("ann", 1): Ending("complete", "$0.30")}, "completed_rooms": {1}}, "workers_underpaid"),
        (
            {"endings": {("ann", 1): Ending("partner_left", None)}, "abandoned_rooms": {1}},
            "workers_underpaid",
        ),
    ],
)
def test_the_audit_notices_each_wrong_done_to_a_worker(noted, fault):
    found = audit(BotLog(SENT, **noted), records(["1a 2b", "1c 2d"]), *PAY)
    assert faults_in(found) == ({fault: 1} if fault else {})


@pytest.mark.parametrize("minutes", [((0, 2), (1, 3)), ((0, None), (1, 3))])
def test_the_audit_notices_a_worker_in_two_rooms(minutes):
    found = audit(BotLog(SENT), records(["1a 2b", "1c 2d"], minutes), *PAY)
    assert faults_in(found) == {"workers_in_two_rooms": 1}


def test_the_audit_notices_a_turn_removed_from_the_database(web_process, make_study, tmp_path):
    room, *_ = world.complete_chat(study := make_study())
    log = BotLog([SentTurn(room.pk, number, f"Is this turn {number}?") for number in range(1, 7)])

    def check():
        export_dataset(study.dataset, "jsonl", tmp_path / "all.jsonl", status="all")
        return faults_in(
            audit(log, map(json.loads, (tmp_path / "all.jsonl").read_bytes().splitlines()), *PAY)
        )

    assert check() == {}
    room.conversation.turns.filter(number=4).delete()
    assert check() == {"turns_lost": 1, "chats_garbled": 1}
