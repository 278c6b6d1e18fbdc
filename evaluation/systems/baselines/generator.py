"""v-gen, t-gen, vt-bow-gen and vt-rnn-gen: training one, and writing with it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from torch import Tensor

from evaluation.scoring.smoothed import smoothed_bleu
from evaluation.systems.baselines.decoding import Hypothesis, Search
from evaluation.systems.baselines.items import Examples
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.network import Network
from evaluation.systems.baselines.neural import CALIBRATION_SAMPLE, WritingModel
from evaluation.systems.baselines.reranking import NBest, Reranker, tune_reranker
from evaluation.systems.baselines.settings import GeneratorSettings, Inputs
from evaluation.systems.baselines.words import UNKNOWN, tokenise


class Generator(WritingModel[GeneratorSettings, Network]):
    reranker: Reranker | None = None

    def _new_network(self, inputs: Inputs) -> Network:
        sizes = (self.settings.hidden_size, self.settings.dropout)
        return Network(len(self.vocabulary), self.features, inputs.reads_text, *sizes)

    def _learn(self, train: Examples, validation: Examples, monitor: Monitor) -> None:
        if self.network.image:
            sample = train.features_of(slice(None, None, math.ceil(len(train) / CALIBRATION_SAMPLE)))
            self.network.image.calibrate(torch.from_numpy(sample))
        super()._learn(train, validation, monitor)
        if len(validation):
            self._tune(validation, monitor)

    def _restore(self, file: ModelFile) -> None:
        super()._restore(file)
        self.reranker = file.texts["reranker"] and Reranker(**file.texts["reranker"])

    def to_file(self) -> ModelFile:
        file = super().to_file()
        return replace(file, texts=file.texts | {"reranker": self.reranker and asdict(self.reranker)})

    def _decode(self, search: Search, states: Tensor, decoding: str) -> Sequence[tuple[int, ...]]:
        if decoding != "reranked":
            return super()._decode(search, states, decoding)
        assert self.reranker, "reranking is refused for a model that was not tuned"
        lists = search.beam(states, self.settings.beam_size, self.settings.n_best)
        return [found[self.reranker.choose(self._spelt(found))].tokens for found in lists]

    @torch.no_grad()
    def loss(self, examples: Examples) -> float | None:
        """The mean over the references' known words: <UNK> is never written, so it is not scored."""
        pairs, total, count = examples.lines(), 0.0, 0
        for start in range(0, len(pairs), self.batch_size):
            losses, words = self._losses(examples, pairs[start : start + self.batch_size])
            known = losses[words != UNKNOWN]
            total, count = total + float(known.sum()), count + len(known)
        return total / count if count else None

    def _tune(self, validation: Examples, monitor: Monitor) -> None:
        lists: list[NBest] = []
        for part in validation.parts(self.batch_size):
            search, states = self._search(), self._states(part, range(len(part)))
            lists += map(self._spelt, search.beam(states, self.settings.beam_size, self.settings.n_best))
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

    def _spelt(self, n_best: Sequence[Hypothesis]) -> NBest:
        return [(self.vocabulary.tokens(tokens), score) for tokens, score in n_best]

    def _states(self, examples: Examples, places: Sequence[int]) -> Tensor:
        features = torch.from_numpy(examples.features_of(list(places))).to(self.device)
        items = (examples.items[place] for place in places)
        states: Tensor = self.network(
            features, [self.vocabulary.encode_turns(i.context, i.question) for i in items]
        )
        return states
