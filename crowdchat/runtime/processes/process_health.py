"""Each process says in the database that it is alive, so that any of them can report on all."""

import os
import socket
from collections import defaultdict
from datetime import timedelta
from functools import cache
from importlib.metadata import version

import psutil
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from crowdchat.runtime.models import Pulse

ROLES = WEB, TICKER, CELERY = "web", "ticker", "celery"
SECONDS = 5
ALIVE_FOR = timedelta(seconds=30)

counters: defaultdict[str, float] = defaultdict(float)  # this process's; docs/reference.md lists them


@cache
def our_version() -> str:
    return version("crowdchat")


def key_mark() -> str:
    """Equal where the secret keys are, and no help in finding one."""
    return salted_hmac("crowdchat.pulse", "", algorithm="sha256").hexdigest()[:16]


def record_pulse(role: str) -> None:
    process = psutil.Process()
    own = {"memory_bytes": process.memory_info().rss, "cpu_seconds_total": sum(process.cpu_times()[:2])}
    fields = {"role": role, "version": our_version(), "key_mark": key_mark(), "beat_at": Now()}
    fields["counters"] = dict(counters) | own
    name = f"{socket.gethostname()}:{os.getpid()}"
    if not Pulse.objects.filter(name=name).update(**fields):
        Pulse.objects.filter(beat_at__lt=Now() - ALIVE_FOR).delete()
        Pulse.objects.create(name=name, **fields)


def living() -> QuerySet[Pulse]:
    return Pulse.objects.filter(beat_at__gt=Now() - ALIVE_FOR).order_by("role", "name")


def living_by_role() -> dict[str, int]:
    roles = list(living().values_list("role", flat=True))
    return {role: roles.count(role) for role in ROLES}
