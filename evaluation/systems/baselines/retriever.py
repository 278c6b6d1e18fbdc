"""v-ret and vt-ret: the nearest training items' references, and of those the one most like the rest."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from crowdchat.corpus.outputs import STOP, Output
from evaluation.scoring.smoothed import consensus, smoothed_bleu
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.neighbours import ROWS_AT_ONCE, nearest
from evaluation.systems.baselines.network import best_device
from evaluation.systems.baselines.settings import Inputs, RetrieverSettings
from evaluation.systems.baselines.word_vectors import WordVectors, load_word_vectors, train_word_vectors
from evaluation.systems.baselines.words import tokenise

LARGEST_POOL = 200
NEIGHBOURS_TRIED = (30, 20, 10, 5, 3, 1)
IMAGE_WEIGHTS_TRIED = (0.5, 0.1, 0.25, 0.75, 0.9)  # the first of each stands where nothing can be tuned

_tokens = lru_cache(20_000)(tokenise)


class Retriever:
    """A row of the index is an item's unit image vector and, for vt-ret, its unit text vector."""

    batch_size = 4096

    def __init__(self, images: list[str], references: list[list[str]], words: WordVectors | None) -> None:
        self.images, self.references, self.words = images, references, words
        self.index, self.text_centre = torch.empty(0), torch.empty(0)
        self.neighbours, self.image_weight = NEIGHBOURS_TRIED[0], IMAGE_WEIGHTS_TRIED[0] if words else 1.0
        self.figures: dict[str, Any] = {}

    @classmethod
    def train(
        cls,
        inputs: Inputs,
        settings: RetrieverSettings,
        train: Examples,
        validation: Examples,
        monitor: Monitor,
    ) -> "Retriever":
        rows: dict[object, tuple[int, list[str]]] = {}
        for place, item in enumerate(train.items):  # to v-ret, the items of one picture are one
            rows.setdefault(place if inputs.reads_text else item.picture, (place, []))[1].extend(
                item.references
            )
        places = [place for place, _ in rows.values()]
        words = _word_vectors(settings, train.items, monitor) if inputs.reads_text else None
        model = cls(
            [train.items[place].picture for place in places], [texts for _, texts in rows.values()], words
        )
        if words:  # mean vectors all lean one way, which would swamp what tells them apart
            sample = (words.mean(_turns(item)) for item in train.items[:: 1 + len(train) // 10_000])
            known = [mean for mean in sample if mean is not None] or [
                np.zeros(words.vectors.shape[1], np.float32)
            ]
            model.text_centre = torch.tensor(np.mean(known, 0), dtype=torch.float32)
        model.index = torch.empty(
            len(places), train.features.shape[1] + len(model.text_centre), dtype=torch.half
        )
        for start in range(0, len(places), ROWS_AT_ONCE):
            part = places[start : start + ROWS_AT_ONCE]
            model.index[start : start + len(part)] = torch.cat(model._vectors(train, part), 1)
            monitor.progress("Index", start + len(part), len(places))
        model._tune(settings, validation, monitor)
        return model

    @classmethod
    def from_file(cls, inputs: Inputs, settings: RetrieverSettings, file: ModelFile) -> "Retriever":
        words = WordVectors(file.texts["words"], file.tensors["words"].numpy()) if inputs.reads_text else None
        model = cls(file.texts["images"], file.texts["references"], words)
        model.index, model.text_centre = file.tensors["index"], file.tensors["text_centre"]
        chosen = file.card["tuned"] | settings.model_dump(exclude_none=True)
        model.neighbours, model.image_weight = chosen["neighbours"], chosen["image_weight"]
        return model

    def to_file(self) -> ModelFile:
        texts = {
            "images": self.images,
            "references": self.references,
            "words": self.words and self.words.words,
        }
        tensors = {"index": self.index, "text_centre": self.text_centre}
        if self.words:
            tensors["words"] = torch.from_numpy(self.words.vectors)
        return ModelFile(self.figures, texts, tensors)

    def write(self, examples: Examples, decoding: str = "") -> list[Output]:
        nearest_rows = self._nearest(examples, self.neighbours, self.image_weight)
        return [Output(self._choose(rows), STOP) for rows in nearest_rows]

    def forget(self, lines: Collection[str]) -> None:
        """Never write these again. The model's file stays as it is."""
        self.references = [[text for text in texts if text not in lines] for texts in self.references]
        kept = [row for row, texts in enumerate(self.references) if texts]
        self.images, self.references = [self.images[row] for row in kept], list(filter(None, self.references))
        self.index = self.index[kept]

    def _nearest(self, examples: Examples, count: int, image_weight: float) -> list[list[int]]:
        image, text = self._vectors(examples, range(len(examples)))
        queries = torch.cat([image_weight * image, (1 - image_weight) * text], 1).to(best_device())
        # Nothing is retrieved from an item's own picture, and so never the item itself.
        rows_of: dict[str, list[int]] = {item.picture: [] for item in examples.items}
        for row, picture in enumerate(self.images):
            if picture in rows_of:
                rows_of[picture].append(row)
        barred = {place: rows_of[item.picture] for place, item in enumerate(examples.items)}
        return nearest(queries, self.index, count, barred)

    def _choose(self, rows: Sequence[int]) -> str:
        pool = [text for row in rows for text in self.references[row]][:LARGEST_POOL]
        return pool[consensus(list(map(_tokens, pool)))] if pool else ""

    def _vectors(self, examples: Examples, places: Sequence[int]) -> tuple[Tensor, Tensor]:
        text, centre = np.zeros((len(places), len(self.text_centre)), np.float32), self.text_centre.numpy()
        for row, place in enumerate(places):
            if self.words and (mean := self.words.mean(_turns(examples.items[place]))) is not None:
                text[row] = mean - centre
        image = examples.features_of(list(places))
        return normalize(torch.from_numpy(image)), normalize(torch.from_numpy(text))

    def _tune(self, settings: RetrieverSettings, validation: Examples, monitor: Monitor) -> None:
        given = getattr(settings, "image_weight", 1.0)
        weights = IMAGE_WEIGHTS_TRIED if given is None else [given]
        counts = [settings.neighbours] if settings.neighbours else NEIGHBOURS_TRIED
        references = [list(map(tokenise, item.references)) for item in validation.items]
        bleu = {}
        for weight in weights:
            found = self._nearest(validation, max(counts), weight) if references else []
            for count in counts:
                texts = (_tokens(self._choose(rows[:count])) for rows in found)
                bleu[count, weight] = sum(map(smoothed_bleu, texts, references)) / max(1, len(references))
                monitor.progress("Tuning", len(bleu), len(weights) * len(counts))
        self.neighbours, self.image_weight = max(bleu, key=bleu.__getitem__)
        self.figures = {"tuned": {"neighbours": self.neighbours, "image_weight": self.image_weight}}
        if references:
            self.figures["smoothed_bleu"] = {"retrieved": 100 * max(bleu.values())}


def _turns(item: Item) -> list[str]:
    return tokenise(f"{item.context} {item.question}")


def _word_vectors(settings: RetrieverSettings, items: Sequence[Item], monitor: Monitor) -> WordVectors:
    sentences = [_turns(item) + tokenise(text) for item in items for text in item.references]
    if path := getattr(settings, "word2vec", None):
        return load_word_vectors(Path(path), sentences)
    return train_word_vectors(sentences, settings.seed, monitor)
