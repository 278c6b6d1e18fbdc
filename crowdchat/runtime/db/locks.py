from typing import Any

import psycopg
from django.db import connection

from crowdchat.runtime.db.connecting import libpq_keywords


def own_connection() -> psycopg.Connection[Any]:
    """Connect beside Django, in autocommit. Its locks last until it closes, whatever transactions end."""
    return psycopg.connect(**libpq_keywords(connection.settings_dict), autocommit=True)


def lock_holders(lock: int) -> list[int]:
    """The second half of the key, for each session that holds one of these advisory locks."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = %s "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
            [lock],
        )
        return [key for (key,) in cursor.fetchall()]


def lock_until_commit(lock: int, key: int = 0, *, shared: bool = False) -> None:
    """Take one of our advisory locks, for the rest of the caller's transaction."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s, %s)", [lock, key])
