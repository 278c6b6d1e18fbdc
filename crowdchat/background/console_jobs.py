"""Errands run in short-lived processes at a low priority, so that they hold up no chat and no model.

The row is the errand, and running it means holding its advisory lock: a killed one is free at once.
"""

import logging
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import F, Min, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from crowdchat.errors import InputError
from crowdchat.runtime.clock import Tick
from crowdchat.runtime.db.connecting import ERRAND_LOCK, libpq_keywords
from crowdchat.runtime.db.locks import lock_holders
from crowdchat.runtime.failures import explain, may_be_retried
from crowdchat.runtime.home import Home
from crowdchat.runtime.models import Errand
from crowdchat.runtime.processes.supervisor import Child

State = Errand.State
MOST_AT_ONCE = 2
MOST_ATTEMPTS = 5
PROGRESS_SECONDS = 0.5
logger = logging.getLogger(__name__)
_started: list[Child] = []


@dataclass
class Desk:
    """What an errand works with. The files that it leaves in `folder` are kept for download."""

    errand: Errand
    folder: Path
    result: dict[str, Any] = field(default_factory=dict)
    _shown_at: float = 0

    def progress(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._shown_at > PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            Errand.objects.filter(pk=self.errand.pk).update(done=done, total=total)


def ask_for(kind: str, subject: str, **arguments: Any) -> Errand:
    """One that has not begun yet serves a second request too."""
    same = {"kind": kind, "subject": subject, "arguments": arguments}
    return Errand.objects.filter(**same, state=State.QUEUED).first() or Errand.objects.create(**same)


def errands_of(subject: str, *kinds: str) -> QuerySet[Errand]:
    """The newest first."""
    return Errand.objects.filter(subject=subject, kind__in=kinds).order_by("-pk")


def start_errands(tick: Tick) -> None:
    _started[:] = [child for child in _started if child.process.poll() is None]
    if len(_started) < min(MOST_AT_ONCE, len(due := _due())) and set(due) - set(lock_holders(ERRAND_LOCK)):
        _started.append(Child("errands"))


def run_errands() -> None:
    """Until none is left that is free."""
    while any(map(_run_if_free, _due())):
        pass


def discard_files(subjects: Collection[str]) -> None:
    """Their downloads hold something that must go. One that is being written starts again."""
    theirs = Errand.objects.filter(subject__in=subjects)
    theirs.filter(state=State.RUNNING).update(state=State.QUEUED, attempt=0)
    _discard(theirs)


def _due() -> list[int]:
    """A subject's errands run in the order in which they were asked for."""
    firsts = Errand.objects.filter(state__in=Errand.UNFINISHED).values_list("subject").annotate(Min("pk"))
    return sorted(pk for _, pk in firsts)


def _run_if_free(pk: int) -> bool:
    with psycopg.connect(**libpq_keywords(connection.settings_dict), autocommit=True) as holder:
        if holder.execute("SELECT pg_try_advisory_lock(%s, %s)", [ERRAND_LOCK, pk]).fetchone() != (True,):
            return False
        unfinished = Errand.objects.filter(pk=pk, state__in=Errand.UNFINISHED)
        if unfinished.update(state=State.RUNNING, attempt=F("attempt") + 1):
            _attempt(Errand.objects.get(pk=pk))
    return True


def _attempt(errand: Errand) -> None:
    row = Errand.objects.filter(pk=errand.pk, attempt=errand.attempt, state=State.RUNNING)
    with tempfile.TemporaryDirectory(dir=Home.from_environment().run) as folder:
        desk = Desk(errand, Path(folder))
        try:
            if errand.attempt > MOST_ATTEMPTS:
                raise InputError(
                    f"It was cut off {MOST_ATTEMPTS} times, perhaps for want of memory; try again."
                )
            import_string(settings.CROWDCHAT_ERRANDS[errand.kind])(desk)
            errand.files = _store(desk)
        except Exception as error:
            if may_be_retried(error):
                raise  # the next process tries again
            if not (why := str(error) if isinstance(error, InputError) else explain(error)):
                logger.exception("Errand %s failed", errand.pk)
                why = "It met a fault, which the server's log has."
            row.update(state=State.FAILED, error=why, result=desk.result, ended_at=Now())
            return
    if row.update(state=State.DONE, result=desk.result, files=errand.files, ended_at=Now()):
        _discard(errands_of(errand.subject, errand.kind).filter(pk__lt=errand.pk))
    else:
        _delete_files(errand)


def _store(desk: Desk) -> dict[str, int]:
    sizes = {path.name: path.stat().st_size for path in sorted(desk.folder.iterdir()) if path.is_file()}
    for name in sizes:
        with (desk.folder / name).open("rb") as file:
            default_storage.save(desk.errand.path_of(name), File(file))
    return sizes


def _discard(errands: QuerySet[Errand]) -> None:
    for errand in errands.exclude(files={}):
        Errand.objects.filter(pk=errand.pk).update(files={}, result={})
        transaction.on_commit(partial(_delete_files, errand))


def _delete_files(errand: Errand) -> None:
    for name in errand.files:
        default_storage.delete(errand.path_of(name))
