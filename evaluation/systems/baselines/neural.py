"""What the systems with a network and a vocabulary share: how one is set up, saved and opened."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Self, TypeVar, cast

import torch
from torch import Tensor, nn

from crowdchat.corpus.outputs import LENGTH, STOP, Output
from evaluation.systems.baselines.decoding import Search
from evaluation.systems.baselines.items import Examples
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.network import Decoder, best_device
from evaluation.systems.baselines.settings import GeneratorSettings, Inputs, TrainingSettings
from evaluation.systems.baselines.training import Training
from evaluation.systems.baselines.words import Vocabulary

MOST_TARGET_TOKENS = 100
CALIBRATION_SAMPLE = 5000
Settings = TypeVar("Settings", bound=TrainingSettings)
WritingSettings = TypeVar("WritingSettings", bound=GeneratorSettings)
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

    def _restore(self, file: ModelFile) -> None:
        self.network.load_state_dict(file.tensors)

    def to_file(self) -> ModelFile:
        texts = {"vocabulary": self.vocabulary.spellings, "features": self.features}
        return ModelFile(self.figures, texts, self.network.state_dict())


class WritingModel(NeuralModel[WritingSettings, Net]):
    """One whose network has a `decoder`, which writes from a first state for each item."""

    @classmethod
    def train(
        cls,
        inputs: Inputs,
        settings: WritingSettings,
        train: Examples,
        validation: Examples,
        monitor: Monitor,
    ) -> Self:
        vocabulary = Vocabulary.of(cls._texts(inputs, train), settings.vocabulary)
        model = cls(inputs, settings, vocabulary, train.features.shape[1])
        model._learn(train, validation, monitor)
        return model

    @staticmethod
    def _texts(inputs: Inputs, examples: Examples) -> Iterator[str]:
        """Yield the texts that its vocabulary is made from."""
        for item in examples.items:
            yield from item.references
            if inputs.reads_text:
                yield from (item.context, item.question)

    @abstractmethod
    def _states(self, examples: Examples, places: Sequence[int]) -> Tensor:
        """Return the decoder's first state for the items at these places."""

    @abstractmethod
    def loss(self, examples: Examples) -> float | None:
        """Return the loss by which training stops, or None without examples."""

    @torch.no_grad()
    def write(self, examples: Examples, decoding: str) -> list[Output]:
        search, states = self._search(), self._states(examples, range(len(examples)))
        texts = self._decode(search, states, decoding)
        return [
            Output(self.vocabulary.decode(tokens), LENGTH if is_cut else STOP)
            for tokens, is_cut in zip(texts, search.are_cut(states, texts), strict=True)
        ]

    @property
    def _decoder(self) -> Decoder:
        return cast(Decoder, self.network.decoder)

    def _decode(self, search: Search, states: Tensor, decoding: str) -> Sequence[tuple[int, ...]]:
        if decoding == "greedy":
            return search.greedy(states)
        return [found[0].tokens for found in search.beam(states, self.settings.beam_size, 1)]

    def _search(self) -> Search:
        return Search(self._decoder, self.settings.max_tokens * self.vocabulary.tokens_a_word)

    def _learn(self, train: Examples, validation: Examples, monitor: Monitor) -> None:
        lines = train.lines()
        history = Training(self.network, self.settings, monitor).run(
            len(lines),
            lambda chosen: self._losses(train, [lines[place] for place in chosen])[0].mean(),
            lambda: self.loss(validation),
        )
        loss = self.loss(validation)
        self.figures = {
            "vocabulary": len(self.vocabulary),
            "history": history,
            "perplexity": loss and math.exp(loss),
        }

    def _losses(self, examples: Examples, lines: Sequence[tuple[int, str]]) -> tuple[Tensor, Tensor]:
        """Return the loss of each of the lines' tokens, and those tokens."""
        texts = [self.vocabulary.encode(text)[:MOST_TARGET_TOKENS] for _, text in lines]
        return self._decoder.forward(self._states(examples, [place for place, _ in lines]), texts)
