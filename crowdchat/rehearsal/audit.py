"""Checking an export against the bots' own record."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from crowdchat.rehearsal.bots import SentTurn


@dataclass(frozen=True)
class Audit:
    chats_completed: int
    turns_acknowledged: int
    turns_lost: int  # acknowledged, and not in the export with the same number and text
    turns_duplicated: int  # in the export more often than they were acknowledged
    chats_garbled: int  # their turns are not those of one room, in order
    most_chats_by_one_worker: int


def audit(acknowledged: Sequence[SentTurn], conversations: Iterable[Mapping[str, Any]]) -> Audit:
    """`conversations` are the exported records, unfinished ones included."""
    rooms: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    for turn in sorted(acknowledged, key=lambda turn: turn.number):
        rooms[turn.room].append((turn.number, turn.text))
    transcripts = {tuple(turns) for turns in rooms.values()}

    exported: Counter[tuple[int, str]] = Counter()
    chats_by_worker: Counter[str] = Counter()
    completed = garbled = 0
    for conversation in conversations:
        turns = tuple((place, turn["text"]) for place, turn in enumerate(conversation["turns"], 1))
        exported.update((turn["number"], turn["text"]) for turn in conversation["turns"])
        garbled += bool(turns) and turns not in transcripts
        if conversation["status"] == "complete":
            completed += 1
            chats_by_worker.update({turn["speaker"] for turn in conversation["turns"]})
    sent = Counter((turn.number, turn.text) for turn in acknowledged)
    return Audit(
        chats_completed=completed,
        turns_acknowledged=len(acknowledged),
        turns_lost=(sent - exported).total(),
        turns_duplicated=(exported - sent).total(),
        chats_garbled=garbled,
        most_chats_by_one_worker=max(chats_by_worker.values(), default=0),
    )
