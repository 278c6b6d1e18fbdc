from datetime import timedelta
from typing import ClassVar

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from crowdchat.runtime.db.connecting import CONSOLE_JOB_LOCK


class ServiceClock(models.Model):
    """One row, which every web process touches each second. A gap in that is an outage of ours."""

    last_beat_at = models.DateTimeField()
    up_since = models.DateTimeField()
    downtime = models.DurationField(default=timedelta)  # not yet added to deadlines
    time_to_reconnect = models.DurationField(db_default=timedelta())  # to be left after that downtime
    failing_until = models.DateTimeField(null=True)  # no beat counts before this, since storing has failed
    # Each web process's backend, at the last beat.
    listeners = ArrayField(models.IntegerField(), db_default=[])


class Pulse(models.Model):
    """A running process's last word on itself."""

    name = models.TextField(primary_key=True)  # its machine and process id
    role = models.CharField(max_length=16)
    version = models.TextField()
    key_mark = models.TextField()
    counters = models.JSONField()
    beat_at = models.DateTimeField()


class BackgroundJob(models.Model):
    """Slow work, kept as a row. It is running only while some process holds its advisory lock."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNFINISHED = (State.QUEUED, State.RUNNING)
    LOCK: ClassVar[int]  # the first half of the lock's key; the row's id is the second
    MOST_STALLS: ClassVar[int]

    kind = models.CharField(max_length=32)  # the name of a JobKind
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0)  # only the newest may write
    stalls = models.PositiveIntegerField(default=0)  # attempts since it last stored anything
    step = models.TextField(default="")
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    error = models.TextField(default="")
    created_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{type(self).__name__} {self.pk}"

    @property
    def is_unfinished(self) -> bool:
        return self.state in self.UNFINISHED


class ConsoleJob(BackgroundJob):
    """A job that somebody waits for in the console: importing images, or writing files to download."""

    LOCK, MOST_STALLS = CONSOLE_JOB_LOCK, 5

    subject = models.CharField(max_length=64, db_index=True)  # the name of a study, which may not exist yet
    arguments = models.JSONField(default=dict)
    result = models.JSONField(default=dict)
    files = models.JSONField(default=dict)  # each name with its size

    class Meta:
        db_table = "crowdchat_runtime_errand"
        indexes = [
            models.Index(
                fields=["id"], condition=models.Q(state__in=["queued", "running"]), name="errand_unfinished"
            )
        ]

    def path_of(self, name: str) -> str:
        """Return where the storage keeps one of its files."""
        return f"downloads/{self.pk}-{self.attempt}/{name}"
