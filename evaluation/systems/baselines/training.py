"""Training with early stopping. A resumed run ends with the same weights as an unbroken one."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdchat.errors import InputError
from evaluation.systems.baselines.model_file import ModelFile, prefixed, under
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.settings import TrainingSettings

GRADIENT_LIMIT = 5.0


@dataclass
class _Place:
    batch: int = 0
    loss: float = 0  # summed over this epoch's batches so far
    history: list[dict[str, Any]] = field(default_factory=list)  # of the finished epochs

    @property
    def epochs_since_best(self) -> int:
        losses = [epoch["validation_loss"] for epoch in self.history]
        return 0 if not losses or None in losses else len(losses) - 1 - losses.index(min(losses))


class Training:
    def __init__(self, network: nn.Module, settings: TrainingSettings, monitor: Monitor) -> None:
        self.network, self.settings, self.monitor = network, settings, monitor
        self.optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        self.place, self.best = _Place(), dict[str, Tensor]()
        if checkpoint := monitor.load_checkpoint():
            self._restore(checkpoint)
        self._saved_at = time.monotonic()

    def run(
        self, examples: int, loss_of: Callable[[Sequence[int]], Tensor], validate: Callable[[], float | None]
    ) -> list[dict[str, Any]]:
        """Leaves the network at its best epoch, and returns every epoch's losses."""
        place, settings = self.place, self.settings
        while len(place.history) < settings.epochs and place.epochs_since_best < settings.patience:
            loss = self._epoch(examples, loss_of)
            self.network.eval()
            place.history.append(
                {"epoch": len(place.history) + 1, "loss": loss, "validation_loss": validate()}
            )
            place.batch, place.loss = 0, 0
            if not place.epochs_since_best:
                self.best = {name: tensor.clone() for name, tensor in self.network.state_dict().items()}
            self.monitor.record_losses(place.history)
        self.network.load_state_dict(self.best)
        self.network.eval()
        return place.history

    def _epoch(self, examples: int, loss_of: Callable[[Sequence[int]], Tensor]) -> float:
        place, seed, size = self.place, self.settings.seed, self.settings.batch_size
        chance = np.random.default_rng([seed, len(place.history)])
        order, batches = chance.permutation(examples), math.ceil(examples / size)
        seeds = chance.integers(2**32, size=batches).tolist()  # so that no generator's state need be saved
        self.network.train()
        while place.batch < batches:
            torch.manual_seed(seeds[place.batch])
            loss = loss_of(order[place.batch * size : (place.batch + 1) * size].tolist())
            if not math.isfinite(loss.item()):
                raise InputError("The loss is no longer a number; lower learning_rate.")
            self.optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
            self.optimiser.step()
            place.batch, place.loss = place.batch + 1, place.loss + loss.item()
            if time.monotonic() - self._saved_at >= self.settings.checkpoint_seconds:
                self._save()
            self.monitor.progress(
                "Training", len(place.history) * batches + place.batch, self.settings.epochs * batches
            )
        return place.loss / batches

    def _save(self) -> None:
        tensors = prefixed("network", self.network.state_dict()) | prefixed("best", self.best)
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= prefixed(f"optimiser.{number}", moments)
        self.monitor.save_checkpoint(ModelFile({}, asdict(self.place), tensors))
        self._saved_at = time.monotonic()

    def _restore(self, checkpoint: ModelFile) -> None:
        self.place, self.best = _Place(**checkpoint.texts), under("best", checkpoint.tensors)
        self.network.load_state_dict(under("network", checkpoint.tensors))
        numbers = range(len(list(self.network.parameters())))
        state = {number: under(f"optimiser.{number}", checkpoint.tensors) for number in numbers}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
