from django.db import connection


def lock_holders(lock: int) -> list[int]:
    """The second half of the key, for each session that holds one of these advisory locks."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = %s "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
            [lock],
        )
        return [key for (key,) in cursor.fetchall()]
