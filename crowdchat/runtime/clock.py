"""Database time, and the outages that must not be charged to workers."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import import_string

from crowdchat.runtime.models import ServiceClock

BEAT_SECONDS = 1.0
OUTAGE_AFTER = timedelta(seconds=3)
TIME_TO_RECONNECT = timedelta(seconds=10)

RECORD_BEAT = f"""
    INSERT INTO {ServiceClock._meta.db_table} AS clock (id, last_beat_at, up_since, downtime)
    VALUES (1, now(), now(), '0')
    ON CONFLICT (id) DO UPDATE SET
        last_beat_at = greatest(clock.last_beat_at, now()),
        up_since = CASE WHEN now() - clock.last_beat_at > %(outage)s THEN now() ELSE clock.up_since END,
        downtime = clock.downtime + CASE WHEN now() - clock.last_beat_at > %(outage)s
                                         THEN now() - clock.last_beat_at ELSE '0' END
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
            clock.save()
    # The last moment at which we are known to have been up: an outage may have just begun.
    return Tick(now=clock.last_beat_at, up_since=clock.up_since)
