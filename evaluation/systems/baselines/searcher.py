"""The search retriever: a recurrent state over the rounds, and the nearest image to it."""

from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from evaluation.systems.baselines.captioner import Seeker, encode_all
from evaluation.systems.baselines.model_file import ModelFile, prefixed, under
from evaluation.systems.baselines.network import BagEncoder, ImageEncoder, RecurrentEncoder
from evaluation.systems.baselines.neural import NeuralModel
from evaluation.systems.baselines.seekers import Attributes
from evaluation.systems.baselines.settings import Inputs, SearchSettings
from evaluation.systems.baselines.words import END, UNKNOWN, Vocabulary

WORD_DROPOUT = 0.05  # people use words that the simulator never does
SCORES_AT_ONCE = 20_000_000
STATES_KEPT = 10_000


class SearchNetwork(nn.Module):
    def __init__(self, words: int, features: int, size: int, dropout: float, remembers: bool) -> None:
        super().__init__()
        self.size, self.remembers = size, remembers
        self.image, self.place = ImageEncoder(features, 2 * size, dropout), nn.Linear(2 * size, size)
        self.text, self.bag = RecurrentEncoder(words, size, dropout), BagEncoder(words, size)
        self.fusion = nn.Sequential(nn.Linear(3 * size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size))
        self.memory, self.query, self.keep = nn.GRUCell(size, size), nn.Linear(size, size), nn.Linear(size, 1)

    def embed(self, features: Tensor) -> Tensor:
        return nn.functional.normalize(self.place(self.image(features)))

    def hear(self, shown: Tensor, texts: Sequence[Sequence[int]]) -> Tensor:
        """Each shown image with its feedback, as one vector."""
        heard: Tensor = self.fusion(torch.cat([shown * self.size**0.5, self.text(texts), self.bag(texts)], 1))
        return heard

    def remember(self, state: Tensor | None, heard: Tensor) -> Tensor:
        after: Tensor = self.memory(heard, state if self.remembers else None)
        return after

    def aim(self, state: Tensor, shown: Tensor) -> Tensor:
        """Where the target is thought to be: a step from what is shown."""
        return nn.functional.normalize(self.query(state) + torch.sigmoid(self.keep(state)) * shown)


@dataclass(frozen=True)
class Searches:
    """Several at the same round. Images are places in a gallery."""

    targets: Tensor
    shown: Tensor  # a column for each image so far
    state: Tensor | None = None

    @property
    def is_found(self) -> Tensor:
        return (self.shown == self.targets[:, None]).any(1)

    def __getitem__(self, rows: Any) -> "Searches":
        return Searches(
            self.targets[rows], self.shown[rows], None if self.state is None else self.state[rows]
        )

    def showing(self, images: Tensor) -> "Searches":
        return replace(self, shown=torch.cat([self.shown, images[:, None]], 1))


@dataclass(frozen=True)
class Gallery:
    rows: Tensor  # of each image, as its seeker knows them
    index: Tensor
    seeker: Seeker


@dataclass(frozen=True)
class Played:
    shown: Tensor  # after the target, the target again
    ranks: Tensor  # after each round's feedback; 1 once the target has been found
    feedback: list[list[str]]


class Searcher(NeuralModel[SearchSettings, SearchNetwork]):
    def __init__(
        self, inputs: Inputs, settings: SearchSettings, vocabulary: Vocabulary, features: int
    ) -> None:
        super().__init__(inputs, settings, vocabulary, features)
        self.attributes: Attributes | None = None
        self.unimproved: dict[str, Tensor] = {}  # the weights before policy improvement
        self._tokens = lru_cache(100_000)(vocabulary.encode_turns)

    def _new_network(self, inputs: Inputs) -> SearchNetwork:
        sizes = (self.settings.hidden_size, self.settings.dropout)
        return SearchNetwork(len(self.vocabulary), self.features, *sizes, inputs.remembers)

    def _restore(self, file: ModelFile) -> None:
        self.network.load_state_dict(under("network", file.tensors))
        self.unimproved = under("unimproved", file.tensors)
        if names := file.texts["attributes"]:
            self.attributes = Attributes(names, file.tensors["attributes"])

    def to_file(self) -> ModelFile:
        file = super().to_file()
        tensors = prefixed("network", file.tensors) | prefixed("unimproved", self.unimproved)
        tensors |= {"attributes": self.attributes.weights} if self.attributes else {}
        texts = file.texts | {"attributes": self.attributes and self.attributes.names}
        return replace(file, texts=texts, tensors=tensors)

    def before_improvement(self) -> "Searcher":
        other = deepcopy(self)
        other.network.load_state_dict(self.unimproved)
        return other

    def embed(self, features: Any) -> Tensor:
        return encode_all(self.network.embed, features, self.device)

    def hear(self, shown: Tensor, feedback: Sequence[str]) -> Tensor:
        texts = list(map(self._tokens, feedback))
        if self.network.training:
            drops = iter((torch.rand(sum(map(len, texts))) < WORD_DROPOUT).tolist())
            texts = [[UNKNOWN if next(drops) and word != END else word for word in text] for text in texts]
        return self.network.hear(shown, texts)

    def round(self, gallery: Gallery, searches: Searches) -> tuple[Searches, Tensor, list[str]]:
        """One piece of feedback each: the new states, every image's score, and what was said."""
        last, number = searches.shown[:, -1], searches.shown.shape[1] - 1
        feedback = gallery.seeker(gallery.rows[searches.targets], gallery.rows[last], number)
        shown = gallery.index[last]
        state = self.network.remember(searches.state, self.hear(shown, feedback))
        return replace(searches, state=state), self.network.aim(state, shown) @ gallery.index.T, feedback

    @torch.no_grad()
    def play(self, gallery: Gallery, searches: Searches, rounds: int) -> Played:
        """That many more rounds, each showing the nearest image that has not been shown."""
        count, size = len(searches.targets), max(1, SCORES_AT_ONCE // len(gallery.index))
        ranks = torch.ones(count, rounds, dtype=torch.long, device=self.device)
        played = Played(searches.targets[:, None].repeat(1, rounds), ranks, [[] for _ in range(count)])
        for rows in torch.split(torch.arange(count, device=self.device), size):
            part = searches[rows]
            for round in range(rounds):
                rows, part = rows[~part.is_found], part[~part.is_found]
                if not len(rows):
                    break
                part, scores, feedback = self.round(gallery, part)
                scores.scatter_(1, part.shown, -torch.inf)
                best, rank = scores.argmax(1), (scores >= scores.gather(1, part.targets[:, None])).sum(1)
                ranks[rows, round], played.shown[rows, round] = rank.where(best != part.targets, 1), best
                for row, text in zip(rows.tolist(), feedback, strict=True):
                    played.feedback[row].append(text)
                part = part.showing(best)
        return played


class LiveFinder:
    """For one search at a time. `vector_of` embeds an image that has been shown, by whatever names it."""

    def __init__(self, model: Searcher, index: Tensor, vector_of: Callable[[Any], Tensor]) -> None:
        self._model, self._vector_of = model, vector_of
        self.columns = index.T.contiguous()  # so laid out, a product with one vector is three times as fast
        self._state_after = lru_cache(STATES_KEPT)(self._work_out_state)

    @torch.inference_mode()
    def scores(self, shown: tuple[Hashable, ...], feedback: tuple[str, ...]) -> Tensor:
        """How well each image fits the feedback on those shown so far."""
        for count in range(1, len(shown) + 1):  # in order, so that each finds the one before it
            state, last = self._state_after(shown[:count], feedback[:count])
        return self._model.network.aim(state, last)[0] @ self.columns

    def _work_out_state(
        self, shown: tuple[Hashable, ...], feedback: tuple[str, ...]
    ) -> tuple[Tensor, Tensor]:
        before = self._state_after(shown[:-1], feedback[:-1])[0] if shown[1:] else None
        last = self._vector_of(shown[-1])[None]
        return self._model.network.remember(before, self._model.hear(last, feedback[-1:])), last


def first_searches(targets: Tensor, among: int, chance: torch.Generator | None = None) -> Searches:
    """Each begins with any image but its target."""
    steps = torch.randint(1, among, targets.shape, generator=chance).to(targets.device)
    return Searches(targets, ((targets + steps) % among)[:, None])
