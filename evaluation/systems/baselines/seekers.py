"""Two more stand-ins for a seeker: people's own captions read out, and a rule over fixed attributes."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from crowdchat.errors import InputError
from evaluation.systems.baselines.captioner import Seeker, encode_all
from evaluation.systems.baselines.items import Examples
from evaluation.systems.baselines.words import tokenise

MOST_DIFFERENCES = 2
RIDGE = 0.01  # times a feature's mean variance
_NO_ATTRIBUTE = {
    *("a", "an", "the", "and", "or", "but", "is", "are", "be", "it", "its", "has", "have", "of", "in", "on"),
    *("at", "to", "with", "no", "not", "more", "less", "than", "that", "this", "some", "there", "their"),
    "by",
}


def descriptions_in(examples: Examples) -> dict[int, list[str]]:
    """By row: the captions that describe a target by itself."""
    found = defaultdict[int, list[str]](list)
    for item, row in zip(examples.items, examples.rows.tolist(), strict=True):
        if item.references and not item.shown:
            found[row] += item.references
    return dict(found)


def reading_captions(examples: Examples, *, in_order: bool) -> Seeker:
    """The next of the target's captions, whatever is shown."""
    captions = descriptions_in(examples)

    def say(targets: Tensor, shown: Tensor, round: int) -> list[str]:
        turns = [round] * len(targets) if in_order else torch.randint(2**20, targets.shape).tolist()
        return [
            captions[row][turn % len(captions[row])]
            for row, turn in zip(targets.tolist(), turns, strict=True)
        ]

    return say


@dataclass(frozen=True)
class Attributes:
    """A fixed list, each read off the image features by a linear map."""

    names: list[str]
    weights: Tensor

    @classmethod
    def fit(cls, examples: Examples, most: int) -> "Attributes":
        """The commonest tags; where the images have fewer than two, the commonest words of the captions."""
        has_tags = len({tag for item in examples.items for tag in item.tags}) > 1
        labels = defaultdict[int, set[str]](set)
        for item, row in zip(examples.items, examples.rows.tolist(), strict=True):
            words = {word for text in item.references for word in tokenise(text) if _is_word(word)}
            if own := set(item.tags) if has_tags else words - _NO_ATTRIBUTE:
                labels[row] |= own
        names = [
            name for name, _ in Counter(n for own in labels.values() for n in sorted(own)).most_common(most)
        ]
        if not names:
            raise InputError(
                "The training images have no tags, and their captions no words, to be attributes."
            )
        features = torch.from_numpy(np.asarray(examples.features[list(labels)], np.float64))
        features -= features.mean(0)
        wanted = torch.tensor(
            [[name in own for name in names] for own in labels.values()], dtype=torch.float64
        )
        spread = features.T @ features
        shrinking = max(RIDGE, len(spread) / len(features) / 10) * (float(spread.diagonal().mean()) or 1.0)
        weights = torch.linalg.solve(spread + shrinking * torch.eye(len(spread)), features.T @ wanted)
        return cls(names, weights.float())

    def as_seeker(self, examples: Examples) -> Seeker:
        scores = encode_all(lambda features: features @ self.weights, examples.features, torch.device("cpu"))

        def say(targets: Tensor, shown: Tensor, round: int) -> list[str]:
            # What the target has tells more than what it lacks: "more red" already means "less blue".
            change = scores[targets.cpu()] - scores[shown.cpu()]
            named = torch.maximum(change, -change / 2).topk(min(MOST_DIFFERENCES, len(self.names))).indices
            return [
                " and ".join(f"{'more' if by[n] > 0 else 'less'} {self.names[n]}" for n in places)
                for by, places in zip(change.tolist(), named.tolist(), strict=True)
            ]

        return say


def _is_word(token: str) -> bool:
    """Letters, and the marks that many scripts write their vowels with."""
    return all(unicodedata.category(character)[0] in "LM" for character in token)
