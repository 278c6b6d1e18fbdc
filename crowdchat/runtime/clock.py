"""Database time, and the outages that must not be charged to workers."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import import_string

from crowdchat.runtime.database import WEB_PROCESS_LOCK
from crowdchat.runtime.models import ServiceClock

BEAT_SECONDS = 1.0
OUTAGE_AFTER = timedelta(seconds=3)
TIME_TO_RECONNECT = timedelta(seconds=10)

# A web process holds this lock while it listens, so the list is right the moment one is killed.
LISTENERS = f"""
    pg_locks WHERE locktype = 'advisory' AND classid = {WEB_PROCESS_LOCK} AND objsubid = 2 AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# However soon it is back, or another takes over, a web process that is lost has cut its workers off.
_WAS_DOWN = "now() - clock.last_beat_at > %(outage)s OR NOT clock.listeners <@ excluded.listeners"
RECORD_BEAT = f"""
    INSERT INTO {ServiceClock._meta.db_table} AS clock (id, last_beat_at, up_since, downtime, listeners)
    VALUES (1, now(), now(), '0', ARRAY(SELECT pid FROM {LISTENERS}))
    ON CONFLICT (id) DO UPDATE SET
        last_beat_at = greatest(clock.last_beat_at, now()),
        listeners = excluded.listeners,
        up_since = CASE WHEN {_WAS_DOWN} THEN now() ELSE clock.up_since END,
        downtime = clock.downtime
            + CASE WHEN {_WAS_DOWN} THEN greatest(now() - clock.last_beat_at, '1 ms') ELSE '0' END
"""


@dataclass(frozen=True)
class Tick:
    now: datetime
    up_since: datetime

    def silent_for(self, last_seen: datetime) -> timedelta:
        """How long a worker has been silent while we were there to hear them."""
        return self.now - max(last_seen, self.up_since)


def database_now() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now


def begin_tick() -> Tick | None:
    """Make up for any outage, and return the time to judge deadlines by; None while we are down."""
    with transaction.atomic():
        clock = ServiceClock.objects.select_for_update().first()
        if clock is None or database_now() - clock.last_beat_at > OUTAGE_AFTER:
            return None
        if clock.downtime:
            for handler in settings.CROWDCHAT_OUTAGE_HANDLERS:
                import_string(handler)(clock.downtime + TIME_TO_RECONNECT)
            clock.downtime = timedelta()
            clock.save(update_fields=["downtime"])
    # The last moment at which we are known to have been up: an outage may have just begun.
    return Tick(now=clock.last_beat_at, up_since=clock.up_since)
