from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evaluation.systems.baselines.model_file import ModelFile


class Monitor:
    """Watches long work. This one keeps nothing; a job's stores it all, and raises once it is cancelled."""

    def progress(self, step: str, done: int, total: int) -> None:
        return

    def storing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def record_losses(self, history: list[dict[str, Any]]) -> None:
        return

    def save_checkpoint(self, checkpoint: "ModelFile") -> None:
        return

    def load_checkpoint(self) -> "ModelFile | None":
        return None
