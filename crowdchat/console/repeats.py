"""Recognising a form that is sent twice, by a double click or a reload."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from crowdchat.console.models import LogEntry
from crowdchat.runtime.db.connecting import FORM_LOCK
from crowdchat.runtime.db.locks import own_connection


def form_key(request: HttpRequest) -> str:
    """Equal for the same entries on the same copy of a page, since each copy masks its CSRF token anew."""
    if "csrfmiddlewaretoken" not in request.POST:
        return ""
    files = [(each.name, each.size) for _, uploads in request.FILES.lists() for each in uploads]
    sent = repr((request.path, list(request.POST.lists()), files))
    return salted_hmac("crowdchat.form", sent, algorithm="sha256").hexdigest()


@contextmanager
def earlier_outcome(account: str, key: str) -> Iterator[LogEntry | None]:
    """Wait until no twin of this form is being handled. Yield its entry, if it was the last thing done."""
    if not key:
        yield None
        return
    with own_connection() as holder:
        holder.execute("SET lock_timeout = 0")
        holder.execute("SELECT pg_advisory_lock(%s, hashtext(%s))", [FORM_LOCK, key])
        last = LogEntry.objects.filter(account=account).order_by("pk").last()
        yield last if last and last.form_key == key and last.led_to else None
