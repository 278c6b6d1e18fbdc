from contextlib import AbstractContextManager, nullcontext
from typing import Any

from evaluation.systems.baselines.model_file import ModelFile


class Monitor:
    """Watches long work. This one keeps nothing; a job's stores it all, and raises once it is cancelled."""

    def progress(self, step: str, done: int, total: int) -> None:
        """Record how far the step has come."""

    def storing(self) -> AbstractContextManager[None]:
        """Return the context in which results are to be stored."""
        return nullcontext()

    def interruptible(self) -> AbstractContextManager[None]:
        """Return the context for a call that reports no progress, and may hang."""
        return nullcontext()

    def record_losses(self, history: list[dict[str, Any]]) -> None:
        """Record the losses of every epoch so far."""

    def save_checkpoint(self, checkpoint: ModelFile) -> None:
        """Keep what the work needs to go on from here."""

    def load_checkpoint(self) -> ModelFile | None:
        """Return the last checkpoint, if there is one."""
        return None
