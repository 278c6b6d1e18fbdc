"""vd-concat, vd-attention and vd-text: training both decoders at once, ranking options, and answering."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from evaluation.scoring.recall import ranks_from, score_ranks
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.network import Decoder, ImageEncoder, RecurrentEncoder, Tokens
from evaluation.systems.baselines.neural import CALIBRATION_SAMPLE, MOST_TARGET_TOKENS, WritingModel
from evaluation.systems.baselines.settings import REGIONS_ACROSS, DialogSettings, Inputs
from evaluation.systems.baselines.training import Training
from evaluation.systems.baselines.words import END, Vocabulary

OPTIONS_AT_ONCE = 2048


class RegionAttention(nn.Module):
    """The text decides where in the picture to look."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.zeros(REGIONS_ACROSS**2, size))
        self.query, self.key = nn.Linear(2 * size, size), nn.Linear(size, size)

    def forward(self, regions: Tensor, text: Tensor) -> Tensor:
        regions = regions + self.places
        seen = nn.functional.scaled_dot_product_attention(
            self.query(text)[:, None], self.key(regions), regions
        )
        return seen[:, 0]


class DialogNetwork(nn.Module):
    """`features` is an image's whole width, regions and all; 0 for a network that is blind."""

    def __init__(self, words: int, features: int, attends: bool, size: int, dropout: float) -> None:
        super().__init__()
        self.region_width = features // REGIONS_ACROSS**2 if attends else features
        self.image = ImageEncoder(self.region_width, size, dropout) if features else None
        self.history, self.question = (RecurrentEncoder(words, size, dropout) for _ in range(2))
        self.attention = RegionAttention(size) if attends else None
        self.dropout, self.fusion = nn.Dropout(dropout), nn.Linear((3 if features else 2) * size, size)
        self.options, self.ranking = RecurrentEncoder(words, size, dropout), nn.Linear(size, size)
        self.decoder = Decoder(words, size, dropout)

    def forward(self, features: Tensor, histories: Tokens, questions: Tokens) -> Tensor:
        """One vector for each round, which both decoders start from."""
        parts = [text := torch.cat([self.history(histories), self.question(questions)], 1)]
        if self.image and self.attention:
            parts.append(
                self.attention(self.image(features.view(len(features), -1, self.region_width)), text)
            )
        elif self.image:
            parts.append(self.image(features))
        return torch.tanh(self.fusion(self.dropout(torch.cat(parts, 1))))

    def match(self, contexts: Tensor, encoded_options: Tensor, places: Tensor) -> Tensor:
        """Scores for each round's options, which `places` picks from those encoded. -1 pads a short list."""
        scores = torch.einsum("rs,ros->ro", self.ranking(contexts), encoded_options[places])
        return scores.masked_fill(places < 0, -torch.inf)


class DialogModel(WritingModel[DialogSettings, DialogNetwork]):
    def __init__(
        self, inputs: Inputs, settings: DialogSettings, vocabulary: Vocabulary, features: int
    ) -> None:
        super().__init__(inputs, settings, vocabulary, features)
        self._answer_tokens = cache(lambda text: tuple(vocabulary.encode(text)[:MOST_TARGET_TOKENS]))
        self._encoded: dict[tuple[int, ...], Tensor] = {}  # options, once the weights have stopped changing

    def _new_network(self, inputs: Inputs) -> DialogNetwork:
        sizes = (self.settings.hidden_size, self.settings.dropout)
        return DialogNetwork(len(self.vocabulary), self.features, inputs.sees_regions, *sizes)

    @staticmethod
    def _texts(inputs: Inputs, examples: Examples) -> Iterator[str]:
        for item in examples.items:
            yield from chain(item.references, [_unmarked(item.question)], [item.context] * (not item.history))

    def _learn(self, train: Examples, validation: Examples, monitor: Monitor) -> None:
        if image := self.network.image:
            sample = train.features_of(slice(None, None, math.ceil(len(train) / CALIBRATION_SAMPLE)))
            image.calibrate(torch.from_numpy(sample).view(-1, self.network.region_width))
        history = Training(self.network, self.settings, monitor).run(
            len(train), lambda chosen: self._loss(train, chosen), lambda: self.loss(validation)
        )
        self.figures = {"vocabulary": len(self.vocabulary), "history": history}
        ranked = (
            (ranks, item.truth, None)
            for part in validation.parts(self.batch_size)
            for item, ranks in zip(part.items, self.rank(part, "ranking"), strict=True)
        )
        if (found := score_ranks(ranked))["rounds"]:
            self.figures["validation"] = {name: found[name] for name in ("mrr", "r@1", "mean_rank")}

    @torch.no_grad()
    def rank(self, examples: Examples, decoder: str) -> list[list[int]]:
        """The generating decoder ranks by the probability that it gives each option."""
        contexts, items = self._states(examples, range(len(examples))), examples.items
        distinct, places = self._distinct_options(items)
        if not distinct:
            return [[] for _ in items]
        if decoder == "ranking":
            fresh = [option for option in distinct if option not in self._encoded]
            for start in range(0, len(fresh), OPTIONS_AT_ONCE):
                part = fresh[start : start + OPTIONS_AT_ONCE]
                self._encoded |= zip(part, self._encode_options(part), strict=True)
            encoded = torch.stack([self._encoded[option] for option in distinct])
            scores = self.network.match(contexts, encoded, places).tolist()
        else:
            scores = [self._likelihoods(*each) for each in zip(contexts, items, strict=True)]
        return [ranks_from(row[: len(item.options)]) for row, item in zip(scores, items, strict=True)]

    @torch.no_grad()
    def loss(self, examples: Examples) -> float | None:
        parts = examples.parts(self.batch_size)
        total = sum(float(self._loss(part, range(len(part)))) * len(part) for part in parts)
        return total / len(examples) if len(examples) else None

    def _loss(self, examples: Examples, chosen: Sequence[int]) -> Tensor:
        """The cross-entropy of the answer's words, plus that of the true option where there are options."""
        contexts, items = self._states(examples, chosen), [examples.items[place] for place in chosen]
        answers = [self._answer_tokens(item.references[0]) for item in items]
        loss = self.network.decoder.forward(contexts, answers)[0].mean()
        if known := [row for row, item in enumerate(items) if item.truth is not None]:
            distinct, places = self._distinct_options([items[row] for row in known])
            scores = self.network.match(contexts[known], self._encode_options(distinct), places)
            truths = torch.tensor([items[row].truth for row in known], device=self.device)
            loss = loss + nn.functional.cross_entropy(scores, truths)
        return loss

    def _states(self, examples: Examples, places: Sequence[int]) -> Tensor:
        features = torch.from_numpy(examples.features_of(list(places))).to(self.device)
        items, encode = [examples.items[place] for place in places], self.vocabulary.encode_turns
        histories = [encode(item.context, *map(_unmarked, item.history)) for item in items]
        contexts: Tensor = self.network(
            features, histories, [encode(_unmarked(each.question)) for each in items]
        )
        return contexts

    def _distinct_options(self, items: Sequence[Item]) -> tuple[list[tuple[int, ...]], Tensor]:
        """Each option's tokens once, and for each round where its own stand among those."""
        distinct: dict[tuple[int, ...], int] = {}
        rows = [
            torch.tensor(
                [distinct.setdefault(each, len(distinct)) for each in map(self._answer_tokens, item.options)]
            )
            for item in items
        ]
        return list(distinct), pad_sequence([row.long() for row in rows], True, -1).to(self.device)

    def _encode_options(self, options: Sequence[Sequence[int]]) -> Tensor:
        encoded: Tensor = self.network.options([[*tokens, END] for tokens in options])
        return encoded

    def _likelihoods(self, context: Tensor, item: Item) -> list[float]:
        options = list(map(self._answer_tokens, item.options))
        states = context.expand(len(options), -1)
        return self.network.decoder.log_probabilities(states, options).tolist() if options else []


def _unmarked(text: str) -> str:
    """VisDial's questions have no question mark, and those of a live chat mostly do."""
    return text.rstrip("?？ ")
