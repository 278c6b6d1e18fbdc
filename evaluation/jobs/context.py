"""What a job of the models' queue works with."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

from celery.worker import state as celery_state
from django.core.files.storage import default_storage

from crowdchat.background.runner import JobContext, Stopped
from crowdchat.corpus.text import storable
from evaluation.jobs.queue import end_job
from evaluation.models import Job
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.choices import INSTALL_THE_EXTRA, MODELS_EXTRA
from evaluation.systems.storage import load_file, store_file

GRACE_SECONDS = 4


class ModelJobContext(JobContext[Job], Monitor):
    """Adds losses and checkpoints, and hands the job back when its worker is told to stop."""

    fingerprint = ""  # of the training data; a checkpoint is of no use with any other

    def progress(self, step: str, done: int, total: int) -> None:
        if celery_state.should_stop is not None:
            self._hand_back()
        super().progress(step, done, total)

    def fail(self, cause: str) -> None:
        """End the job as failed, with those that wait for it."""
        end_job(self.row, Job.State.FAILED, storable(cause)[:2000])

    def describe_fault(self, error: BaseException) -> str:
        """Name the error and its place, since that is often in the researcher's own code."""
        if isinstance(error, ModuleNotFoundError) and error.name in MODELS_EXTRA:
            return INSTALL_THE_EXTRA
        frames = traceback.extract_tb(error.__traceback__)
        place = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
        message = " ".join(str(error).split())
        return f"{type(error).__name__}: {message} (at {place.filename}, line {place.lineno})."

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Look for a stop every few seconds. The call then gets a moment to finish."""
        is_warned = False

        def look(*details: object) -> None:
            nonlocal is_warned
            if is_warned:
                self._hand_back()
            is_warned = celery_state.should_stop is not None or not self.row.exists()

        with ExitStack() as undo:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, look))
                undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_REAL, GRACE_SECONDS, GRACE_SECONDS)
            yield

    def record_losses(self, history: list[dict[str, Any]]) -> None:
        self.update(losses=history)

    @contextmanager
    def finishing(self, **changes: Any) -> Iterator[None]:
        with super().finishing(checkpoint="", **changes):
            yield
        self._delete_checkpoints()

    def save_checkpoint(self, checkpoint: ModelFile) -> None:
        checkpoint.card["fingerprint"] = self.fingerprint
        name = store_file(checkpoint, self._folder)
        self.update(stalls=0, error="", checkpoint=name)
        self._delete_checkpoints(but=name)

    def load_checkpoint(self) -> ModelFile | None:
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

    def _hand_back(self) -> NoReturn:
        self.row.update(state=Job.State.QUEUED, stalls=0)
        raise Stopped
