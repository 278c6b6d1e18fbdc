"""One worker's attempt at a job. Every write checks that the job is still its own."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from celery.worker import state as celery_state
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from evaluation.models import Job
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.saved import load_file, store_file

if TYPE_CHECKING:
    from evaluation.systems.baselines.model_file import ModelFile

PROGRESS_SECONDS = 0.5
GRACE_SECONDS = 4


class Stopped(BaseException):
    """The job was cancelled or taken over, or this worker is shutting down. No system catches it."""


class Attempt(Monitor):
    def __init__(self, job: Job) -> None:
        self.job = job
        self.row = Job.objects.filter(pk=job.pk, attempt=job.attempt, state=Job.State.RUNNING)
        self.fingerprint = ""  # of the training data; a checkpoint is of no use with any other
        self._shown = ("", 0.0)

    def progress(self, step: str, done: int, total: int) -> None:
        if celery_state.should_stop is not None:
            self.row.update(state=Job.State.QUEUED, stalls=0)
            raise Stopped
        if step != self._shown[0] or done == total or time.monotonic() - self._shown[1] > PROGRESS_SECONDS:
            self._update(step=step, done=done, total=total)
            self._shown = (step, time.monotonic())

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For a call that reports no progress, and may hang. Told to stop, it gets a moment to finish."""
        is_warned = False

        def look(*details: object) -> None:
            nonlocal is_warned
            if is_warned:
                self.row.update(state=Job.State.QUEUED, stalls=0)
                raise Stopped
            is_warned = celery_state.should_stop is not None or not self.row.exists()

        with ExitStack() as undo:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, look))
                undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_REAL, GRACE_SECONDS, GRACE_SECONDS)
            yield

    def record_losses(self, history: list[dict[str, Any]]) -> None:
        self._update(losses=history)

    @contextmanager
    def storing(self, **changes: Any) -> Iterator[None]:
        """A transaction that commits only while the job is this attempt's."""
        with transaction.atomic():
            self._update(stalls=0, error="", **changes)
            yield

    @contextmanager
    def finishing(self) -> Iterator[None]:
        with self.storing(state=Job.State.DONE, done=F("total"), checkpoint="", ended_at=Now()):
            yield
        self._delete_checkpoints()

    def save_checkpoint(self, checkpoint: "ModelFile") -> None:
        checkpoint.card["fingerprint"] = self.fingerprint
        name = store_file(checkpoint, self._folder)
        self._update(stalls=0, error="", checkpoint=name)
        self._delete_checkpoints(but=name)

    def load_checkpoint(self) -> "ModelFile | None":
        if not (self.job.checkpoint and default_storage.exists(self.job.checkpoint)):
            return None
        checkpoint = load_file(self.job.checkpoint)
        return checkpoint if checkpoint.card["fingerprint"] == self.fingerprint else None

    @property
    def _folder(self) -> str:
        return f"checkpoints/{self.job.pk}"

    def _delete_checkpoints(self, but: str = "") -> None:
        """Also any that a killed worker left half written."""
        with suppress(FileNotFoundError):
            for file in default_storage.listdir(self._folder)[1]:
                if (name := f"{self._folder}/{file}") != but:
                    default_storage.delete(name)

    def _update(self, **changes: Any) -> None:
        if not self.row.update(**changes):
            raise Stopped
