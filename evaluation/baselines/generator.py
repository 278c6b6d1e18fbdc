"""v-gen, t-gen, vt-bow-gen and vt-rnn-gen: training one, and writing with it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evaluation.baselines.decoding import Hypothesis, Search
from evaluation.baselines.items import Examples
from evaluation.baselines.model_file import ModelFile
from evaluation.baselines.monitor import Monitor
from evaluation.baselines.network import Network, best_device
from evaluation.baselines.reranking import NBest, Reranker, tune_reranker
from evaluation.baselines.settings import GeneratorSettings, Kind
from evaluation.baselines.training import Training
from evaluation.baselines.words import UNKNOWN, Vocabulary, tokenise
from evaluation.metrics.smoothed import smoothed_bleu

MOST_TARGET_TOKENS = 100
CALIBRATION_SAMPLE = 5000


class Generator:
    batch_size = 128

    def __init__(
        self, kind: Kind, settings: GeneratorSettings, vocabulary: Vocabulary, features: int
    ) -> None:
        self.settings, self.vocabulary, self.features = settings, vocabulary, features
        self.device = best_device()
        torch.manual_seed(settings.seed)
        self.network = Network(
            len(vocabulary), features, kind.reads_text, settings.hidden_size, settings.dropout
        )
        self.network.to(self.device).eval()
        self.reranker: Reranker | None = None
        self.figures: dict[str, Any] = {}

    @classmethod
    def train(
        cls, kind: Kind, settings: GeneratorSettings, train: Examples, validation: Examples, monitor: Monitor
    ) -> "Generator":
        vocabulary = Vocabulary.of(_texts(kind, train), settings.vocabulary)
        model = cls(kind, settings, vocabulary, train.features.shape[1])
        if model.network.image:
            sample = train.features_of(slice(None, None, math.ceil(len(train) / CALIBRATION_SAMPLE)))
            model.network.image.calibrate(torch.from_numpy(sample))
        pairs = _pairs(train)

        def loss_of(chosen: Sequence[int]) -> Tensor:
            return model._losses(train, [pairs[place] for place in chosen])[0].mean()

        history = Training(model.network, settings, monitor).run(
            len(pairs), loss_of, lambda: model.loss(validation)
        )
        loss = model.loss(validation)
        model.figures = {
            "vocabulary": len(vocabulary),
            "history": history,
            "perplexity": loss and math.exp(loss),
        }
        if len(validation):
            model._tune(validation, monitor)
        return model

    @classmethod
    def from_file(cls, kind: Kind, settings: GeneratorSettings, file: ModelFile) -> "Generator":
        model = cls(kind, settings, Vocabulary(file.texts["vocabulary"]), file.texts["features"])
        model.network.load_state_dict(file.tensors)
        model.reranker = file.texts["reranker"] and Reranker(**file.texts["reranker"])
        return model

    def to_file(self) -> ModelFile:
        texts = {"vocabulary": self.vocabulary.spellings, "features": self.features}
        reranker = self.reranker and asdict(self.reranker)
        return ModelFile(self.figures, texts | {"reranker": reranker}, self.network.state_dict())

    def write(self, examples: Examples, decoding: str) -> list[str]:
        if decoding == "greedy":
            chosen = self._search().greedy(self._states(examples, range(len(examples))))
        elif decoding == "beam":
            chosen = [found[0].tokens for found in self._n_best(examples, 1)]
        else:
            assert self.reranker, "reranking is refused for a model that was not tuned"
            lists = self._n_best(examples, self.settings.n_best)
            chosen = [found[self.reranker.choose(self._spelt(found))].tokens for found in lists]
        return [self.vocabulary.decode(tokens) for tokens in chosen]

    @torch.no_grad()
    def loss(self, examples: Examples) -> float | None:
        """The mean over the references' known words: <UNK> is never written, so it is not scored."""
        pairs, total, count = _pairs(examples), 0.0, 0
        for start in range(0, len(pairs), self.batch_size):
            losses, words = self._losses(examples, pairs[start : start + self.batch_size])
            total, count = (
                total + float(losses[words != UNKNOWN].sum()),
                count + int((words != UNKNOWN).sum()),
            )
        return total / count if count else None

    def _tune(self, validation: Examples, monitor: Monitor) -> None:
        lists: list[NBest] = []
        for start in range(0, len(validation), self.batch_size):
            part = validation[start : start + self.batch_size]
            lists += map(self._spelt, self._n_best(part, self.settings.n_best))
            monitor.progress("Tuning", len(lists), len(validation))
        references = [list(map(tokenise, item.references)) for item in validation.items]
        self.reranker = reranker = tune_reranker(lists, references)
        bleu = [
            [smoothed_bleu(found[place][0], wanted) for place in (0, reranker.choose(found))]
            for found, wanted in zip(lists, references, strict=True)
        ]
        self.figures["tuned"] = dict(zip(("idf", "length", "verbs"), reranker.weights, strict=True))
        self.figures["smoothed_bleu"] = dict(
            zip(("beam", "reranked"), (100 * np.mean(bleu, 0)).tolist(), strict=True)
        )

    def _search(self) -> Search:
        return Search(self.network.decoder, self.settings.max_tokens)

    def _n_best(self, examples: Examples, count: int) -> list[list[Hypothesis]]:
        return self._search().beam(
            self._states(examples, range(len(examples))), self.settings.beam_size, count
        )

    def _spelt(self, n_best: Sequence[Hypothesis]) -> NBest:
        return [(self.vocabulary.tokens(tokens), score) for tokens, score in n_best]

    def _states(self, examples: Examples, places: Sequence[int]) -> Tensor:
        features = torch.from_numpy(examples.features_of(list(places))).to(self.device)
        items = (examples.items[place] for place in places)
        states: Tensor = self.network(
            features, [self.vocabulary.encode_turns(i.context, i.question) for i in items]
        )
        return states

    def _losses(self, examples: Examples, pairs: Sequence[tuple[int, str]]) -> tuple[Tensor, Tensor]:
        states = self._states(examples, [place for place, _ in pairs])
        return self.network.decoder.forward(
            states, [self.vocabulary.encode(text)[:MOST_TARGET_TOKENS] for _, text in pairs]
        )


def _pairs(examples: Examples) -> list[tuple[int, str]]:
    return [(place, text) for place, item in enumerate(examples.items) for text in item.references]


def _texts(kind: Kind, examples: Examples) -> Iterator[str]:
    for item in examples.items:
        yield from item.references
        if kind.reads_text:
            yield from (item.context, item.question)
