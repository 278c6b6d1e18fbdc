"""relative-captioner: it writes how a target differs from what is shown, and so simulates a seeker."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evaluation.systems.baselines.items import Examples
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.network import Decoder, ImageEncoder
from evaluation.systems.baselines.neural import CALIBRATION_SAMPLE, WritingModel
from evaluation.systems.baselines.settings import CaptionerSettings, Inputs

# Given the rows of targets and of what is shown, and the round from 0, what is said about each.
Seeker = Callable[[Tensor, Tensor, int], list[str]]
ROWS_AT_ONCE = 4096


def encode_all(encode: Callable[[Tensor], Tensor], features: Any, device: torch.device) -> Tensor:
    """A block at a time, since the features are kept in half precision."""
    blocks = (features[start : start + ROWS_AT_ONCE] for start in range(0, len(features), ROWS_AT_ONCE))
    return torch.cat([encode(torch.from_numpy(np.asarray(block, np.float32)).to(device)) for block in blocks])


def calibrate(encoder: ImageEncoder, examples: Examples) -> None:
    sample = examples.features[:: math.ceil(len(examples.features) / CALIBRATION_SAMPLE)]
    encoder.calibrate(torch.from_numpy(np.asarray(sample, np.float32)))


class _Network(nn.Module):
    def __init__(self, words: int, features: int, size: int, dropout: float) -> None:
        super().__init__()
        self.image, self.decoder = ImageEncoder(features, size, dropout), Decoder(words, size, dropout)
        self.compare = nn.Sequential(
            nn.Linear(2 * size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size), nn.Tanh()
        )

    def forward(self, target: Tensor, shown: Tensor) -> Tensor:
        """The decoder's first state, from two encoded images."""
        states: Tensor = self.compare(torch.cat([target, target - shown], 1))
        return states


class Captioner(WritingModel[CaptionerSettings, _Network]):
    def _new_network(self, inputs: Inputs) -> _Network:
        return _Network(len(self.vocabulary), self.features, self.settings.hidden_size, self.settings.dropout)

    def _learn(self, train: Examples, validation: Examples, monitor: Monitor) -> None:
        calibrate(self.network.image, train)
        super()._learn(train, validation, monitor)

    def as_seeker(self, examples: Examples) -> Seeker:
        """Greedy, so that a pair always gets the same feedback and a search can be played ahead."""
        with torch.no_grad():
            search, encoded = self._search(), encode_all(self.network.image, examples.features, self.device)

        @torch.no_grad()
        def say(targets: Tensor, shown: Tensor, round: int) -> list[str]:
            return list(
                map(self.vocabulary.decode, search.greedy(self.network(encoded[targets], encoded[shown])))
            )

        return say

    @torch.no_grad()
    def loss(self, examples: Examples) -> float | None:
        lines = examples.lines()
        parts = [
            self._losses(examples, lines[at : at + self.batch_size])[0]
            for at in range(0, len(lines), self.batch_size)
        ]
        return float(torch.cat(parts).mean()) if parts else None

    def _states(self, examples: Examples, places: Sequence[int]) -> Tensor:
        """A caption with nothing to compare is learned as the difference from a blank."""
        items = [examples.items[place] for place in places]
        rows = [
            examples.places[picture]
            for item in items
            for picture in (item.picture, item.shown or item.picture)
        ]
        encoded = encode_all(self.network.image, examples.features[rows], self.device)
        is_shown = torch.tensor([bool(item.shown) for item in items], device=self.device)
        states: Tensor = self.network(encoded[::2], encoded[1::2] * is_shown[:, None])
        return states
