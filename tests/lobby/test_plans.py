"""The statements that sockets run read their own rows, however many other rooms there are."""

import asyncio

from django.db import connection, transaction

from crowdchat.runtime.web.hub import PLAN_BY_KEY, hub
from lobby.queries.progress import presence_window
from lobby.queries.screen import Bookmark, load_screen
from lobby.roster import _RECORD_HEARTBEATS
from tests.support.world import new_room, take_turns

ROOMS = 30
MOST_READ = "SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables"


def most_rows_read_from_a_table(action):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(PLAN_BY_KEY)
        before = dict(cursor.execute(MOST_READ).fetchall())
        action()
        most = max(count - before[table] for table, count in cursor.execute(MOST_READ).fetchall())
        transaction.set_rollback(True)
    return most


def test_a_turn_a_heartbeat_and_a_state_read_no_other_rooms(web_process, make_study, monkeypatch):
    study = make_study(chat__uses_per_image="unlimited")
    room, worker, _ = [new_room(study) for _ in range(ROOMS)][-1]
    cursor = connection.connection.cursor()
    cursor.execute("ANALYZE")

    async def execute(statement, values):
        return cursor.execute(statement, values).fetchall()

    monkeypatch.setattr(hub, "execute", execute)
    heartbeat = {"heard": [worker], "left": [], "process": 1, "window": presence_window()}
    actions = {
        "turn": lambda: take_turns(room, 1),
        "heartbeat": lambda: cursor.execute(_RECORD_HEARTBEATS, heartbeat),
        "state": lambda: asyncio.run(load_screen(worker, "token", Bookmark())),
    }
    read = {name: most_rows_read_from_a_table(action) for name, action in actions.items()}
    assert all(0 < rows < ROOMS / 2 for rows in read.values()), read
