"""Database time, and the outages that must not be charged to workers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import DateTimeField, DurationField, ExpressionWrapper, F, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Greatest, Least, Now

from crowdchat.hooks import Registry
from crowdchat.runtime.db.connecting import WEB_PROCESS_LOCK
from crowdchat.runtime.failures import storage
from crowdchat.runtime.models import ServiceClock

BEAT_SECONDS = 1.0
BEATS_A_PROBE = 3
OUTAGE_AFTER = timedelta(seconds=3)
TIME_TO_RECONNECT = timedelta(seconds=10)

# A web process holds this lock while it listens, so the list is right the moment one is killed.
LISTENERS = f"""
    pg_locks WHERE locktype = 'advisory' AND classid = {WEB_PROCESS_LOCK} AND objsubid = 2 AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# However soon it is back, or another takes over, a web process that is lost has cut its workers off.
_WAS_DOWN = "now() - clock.last_beat_at > %(outage)s OR NOT clock.listeners <@ excluded.listeners"
# The time to reconnect is at most half of the time for which we were up before, so that however many
# outages follow each other, every deadline comes.
RECORD_BEAT = f"""
    INSERT INTO {ServiceClock._meta.db_table} AS clock (id, last_beat_at, up_since, downtime, listeners)
    VALUES (1, now(), now(), '0', ARRAY(SELECT pid FROM {LISTENERS}))
    ON CONFLICT (id) DO UPDATE SET
        last_beat_at = greatest(clock.last_beat_at, now()),
        listeners = excluded.listeners,
        up_since = CASE WHEN {_WAS_DOWN} THEN now() ELSE clock.up_since END,
        downtime = clock.downtime
            + CASE WHEN {_WAS_DOWN} THEN greatest(now() - clock.last_beat_at, '1 ms') ELSE '0' END,
        time_to_reconnect = CASE WHEN {_WAS_DOWN} THEN greatest(
            clock.time_to_reconnect, least(%(reconnect)s, (clock.last_beat_at - clock.up_since) / 2)
        ) ELSE clock.time_to_reconnect END
    WHERE clock.failing_until IS NULL OR clock.failing_until < now()
"""
BEAT_VALUES = {"outage": OUTAGE_AFTER, "reconnect": TIME_TO_RECONNECT}
# A full disk still lets this row change in place, so a process that cannot store stops everyone's beats.
RECORD_FAILURE = f"""
    UPDATE {ServiceClock._meta.db_table}
    SET failing_until = greatest(failing_until, now() + make_interval(secs => %(seconds)s))
"""
# Writes a temporary file of about 100 kB, so a full disk is found before a worker meets it.
PROBE_DISK = """
    DO $$ BEGIN
        SET LOCAL work_mem = '64kB';
        PERFORM FROM generate_series(1, 8000);
    EXCEPTION WHEN configuration_limit_exceeded THEN NULL;
    END $$
"""


@dataclass(frozen=True)
class Tick:
    now: datetime
    up_since: datetime

    def silent_for(self, last_seen: datetime) -> timedelta:
        """How long a worker has been silent while we were there to hear them."""
        return self.now - max(last_seen, self.up_since)


@dataclass(frozen=True)
class Outage:
    """Time that is owed to every deadline."""

    length: timedelta
    time_to_reconnect: timedelta
    now: datetime

    def extended(self, deadline: str, set_at: Combinable) -> Combinable:
        """The column `deadline`, moved by as much of the outage as came after it was set."""
        age = ExpressionWrapper(Value(self.now) - set_at, DurationField())
        owed = Greatest(Least(Value(self.length), age), Value(timedelta()))
        return Greatest(
            F(deadline) + owed, Value(self.now + self.time_to_reconnect), output_field=DateTimeField()
        )


class OutageHandler(NamedTuple):
    extend_deadlines: Callable[[Outage], None]
    locks_studies: bool  # the lock order puts studies first, so such a handler runs before the rest


Sweep = Callable[[Tick], None]
# Only the ticker reads these. They call Celery tasks, so an app fills them from its sweeps.py.
SWEEPS = Registry[Sweep](filled_in="sweeps")  # run at every tick
SLOW_SWEEPS = Registry[Sweep](filled_in="sweeps")  # run at every third
OUTAGE_HANDLERS = Registry[OutageHandler](order=lambda handler: not handler.locks_studies, filled_in="sweeps")


def database_now() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now


def is_storing() -> bool:
    """False while this web process, or another, has lately failed to store something."""
    return not (storage.failing_for or ServiceClock.objects.filter(failing_until__gt=Now()).exists())


def begin_tick() -> Tick | None:
    """Make up for any outage, and return the time to judge deadlines by; None while we are down."""
    with transaction.atomic():
        clock, now = ServiceClock.objects.select_for_update().first(), database_now()
        if clock is None or now - clock.last_beat_at > OUTAGE_AFTER:
            return None
        if clock.downtime:
            for handler in OUTAGE_HANDLERS:
                handler.extend_deadlines(Outage(clock.downtime, clock.time_to_reconnect, now))
            clock.downtime = clock.time_to_reconnect = timedelta()
            clock.save(update_fields=["downtime", "time_to_reconnect"])
    # The last moment at which we are known to have been up: an outage may have just begun.
    return Tick(now=clock.last_beat_at, up_since=clock.up_since)
