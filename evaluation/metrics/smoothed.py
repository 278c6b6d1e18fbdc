"""Smoothed BLEU of one sentence (Lin and Och, 2004), from 0 to 1: above unigrams, every count gains 1."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

ORDERS = (1, 2, 3, 4)
Sentence = Sequence[str]


def _ngrams(tokens: Sentence, order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[start:] for start in range(order)), strict=False)


def smoothed_bleu(hypothesis: Sentence, references: Sequence[Sentence]) -> float:
    product = 1.0
    for order in ORDERS:
        written, allowed = Counter(_ngrams(hypothesis, order)), Counter[tuple[str, ...]]()
        for reference in references:
            allowed |= Counter(_ngrams(reference, order))
        product *= ((written & allowed).total() + (order > 1)) / max(1, written.total() + (order > 1))
    if not product:
        return 0.0
    closest = min(map(len, references), key=lambda length: (abs(length - len(hypothesis)), length))
    return math.exp(math.log(product) / len(ORDERS) + min(0, 1 - closest / len(hypothesis)))


def smoothed_bleu_matrix(pool: Sequence[Sentence]) -> NDArray[np.float64]:
    """Each sentence (row) against each (column), with no loop over the pairs."""
    lengths = np.array(list(map(len, pool)))
    numbers: dict[str, int] = {}
    words = np.array(
        [numbers.setdefault(token, len(numbers)) for tokens in pool for token in tokens], np.intp
    )
    owners = np.repeat(np.arange(len(pool)), lengths)
    product, grams = np.ones((len(pool), len(pool))), words
    for order in ORDERS:
        if order > 1:
            grams = np.unique(grams[:-1] * len(numbers) + words[order - 1 :], return_inverse=True)[1]
        is_whole = owners[: len(grams)] == owners[order - 1 :]
        matches = _clipped_matches(grams[is_whole], owners[: len(grams)][is_whole], len(pool))
        product *= (matches + (order > 1)) / np.maximum(1, np.maximum(0, lengths - order + 1) + (order > 1))[
            :, None
        ]
    brevity = np.exp(np.minimum(0, 1 - lengths / np.maximum(1, lengths)[:, None]))
    return np.asarray(product ** (1 / len(ORDERS)) * brevity)


def _clipped_matches(
    grams: NDArray[np.intp], owners: NDArray[np.intp], sentences: int
) -> NDArray[np.float64]:
    """The lesser of two counts is the number of levels 1, 2, … that both reach."""
    width = grams.max(initial=0) + 1
    counts = np.bincount(owners * width + grams, minlength=sentences * width).reshape(sentences, width)
    matches, level = np.zeros((sentences, sentences)), 1
    while (counts := counts[:, counts.max(0) >= level]).size:
        reached = (counts >= level).astype(np.float32)
        matches += reached @ reached.T
        level += 1
    return matches


def consensus(pool: Sequence[Sentence]) -> int:
    """The place of the sentence most like the rest; of equals, the first."""
    similarity = smoothed_bleu_matrix(pool)
    return int(np.argmax((similarity.sum(1) - similarity.diagonal()).round(9)))
