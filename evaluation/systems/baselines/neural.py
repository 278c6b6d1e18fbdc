"""What the systems with a network and a vocabulary share: how one is set up, saved and opened."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

import torch
from torch import nn

from crowdchat.corpus.outputs import LENGTH, STOP, Output
from evaluation.systems.baselines.decoding import Search
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.network import best_device
from evaluation.systems.baselines.settings import Inputs, TrainingSettings
from evaluation.systems.baselines.words import Vocabulary

MOST_TARGET_TOKENS = 100
CALIBRATION_SAMPLE = 5000
Settings = TypeVar("Settings", bound=TrainingSettings)
Net = TypeVar("Net", bound=nn.Module)


class NeuralModel(ABC, Generic[Settings, Net]):
    batch_size = 128

    def __init__(self, inputs: Inputs, settings: Settings, vocabulary: Vocabulary, features: int) -> None:
        self.settings, self.vocabulary, self.features = settings, vocabulary, features
        self.device = best_device()
        torch.manual_seed(settings.seed)
        self.network = self._new_network(inputs).to(self.device).eval()
        self.figures: dict[str, Any] = {}

    @abstractmethod
    def _new_network(self, inputs: Inputs) -> Net: ...

    @classmethod
    def from_file(cls, inputs: Inputs, settings: Settings, file: ModelFile) -> Self:
        model = cls(inputs, settings, Vocabulary(file.texts["vocabulary"]), file.texts["features"])
        model._restore(file)
        return model

    def _outputs(
        self, search: Search, states: torch.Tensor, texts: Sequence[tuple[int, ...]]
    ) -> list[Output]:
        return [
            Output(self.vocabulary.decode(tokens), LENGTH if is_cut else STOP)
            for tokens, is_cut in zip(texts, search.are_cut(states, texts), strict=True)
        ]

    def _restore(self, file: ModelFile) -> None:
        self.network.load_state_dict(file.tensors)

    def to_file(self) -> ModelFile:
        texts = {"vocabulary": self.vocabulary.spellings, "features": self.features}
        return ModelFile(self.figures, texts, self.network.state_dict())
