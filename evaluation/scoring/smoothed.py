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
    return _with_brevity(product, len(hypothesis), list(map(len, references)))


def _with_brevity(product: float, length: int, reference_lengths: Sequence[int]) -> float:
    if not product:
        return 0.0
    closest = min(reference_lengths, key=lambda other: (abs(other - length), other))
    return math.exp(math.log(product) / len(ORDERS) + min(0, 1 - closest / length))


def smoothed_bleu_matrix(pool: Sequence[Sentence]) -> NDArray[np.float64]:
    """Each sentence (row) against each (column), with no loop over the pairs."""
    lengths = np.array(list(map(len, pool)))
    numbers: dict[str, int] = {}
    words = np.array(
        [numbers.setdefault(token, len(numbers)) for tokens in pool for token in tokens], np.intp
    )
    owners = np.repeat(np.arange(len(pool)), lengths)
    product, starts, grams = np.ones((len(pool), len(pool))), np.arange(len(words)), words
    ends = np.cumsum(lengths)[owners]
    for order in ORDERS:
        if order > 1:
            fits = starts + order <= ends[starts]
            starts = starts[fits]
            grams = np.unique(grams[fits] * len(numbers) + words[starts + order - 1], return_inverse=True)[1]
        # Most n-grams occur once. They match nothing else, and nor does any that begins with them.
        recurs = np.bincount(grams) > 1
        starts, grams = starts[recurs[grams]], (np.cumsum(recurs) - 1)[grams[recurs[grams]]]
        matches = _clipped_matches(grams, owners[starts], len(pool))
        written = np.maximum(0, lengths - order + 1)
        np.fill_diagonal(matches, written)
        product *= (matches + (order > 1)) / np.maximum(1, written + (order > 1))[:, None]
    brevity = np.exp(np.minimum(0, 1 - lengths / np.maximum(1, lengths)[:, None]))
    return np.asarray(product ** (1 / len(ORDERS)) * brevity)


def _clipped_matches(
    grams: NDArray[np.intp], owners: NDArray[np.intp], sentences: int
) -> NDArray[np.float64]:
    """The lesser of two counts is the number of levels 1, 2, … that both reach."""
    matches = np.zeros((sentences, sentences))
    if len(grams):
        width = grams.max() + 1
        counts = np.bincount(owners * width + grams, minlength=sentences * width).reshape(sentences, width)
        for level in range(counts.max()):
            reached = (counts > level).astype(np.float32)
            matches += reached @ reached.T
    return matches


def leave_one_out_bleu(pool: Sequence[Sentence]) -> list[float]:
    """Each sentence against all the others, with its n-grams counted once."""
    products = [1.0] * len(pool)
    for order in ORDERS:
        written = [Counter(_ngrams(tokens, order)) for tokens in pool]
        counts: dict[tuple[str, ...], list[int]] = {}
        for each in written:
            for gram, count in each.items():
                counts.setdefault(gram, []).append(count)
        # Clipping to the most that another has is clipping to the second most of all.
        second = {gram: sorted(found)[-2] for gram, found in counts.items() if len(found) > 1}
        for place, each in enumerate(written):
            matches = sum(min(count, second[gram]) for gram, count in each.items() if gram in second)
            products[place] *= (matches + (order > 1)) / max(1, each.total() + (order > 1))
    return [
        _with_brevity(product, len(tokens), [len(other) for other in (*pool[:place], *pool[place + 1 :])])
        for place, (product, tokens) in enumerate(zip(products, pool, strict=True))
    ]


def consensus(pool: Sequence[Sentence]) -> int:
    """The place of the sentence most like the rest; of equals, the first."""
    similarity = smoothed_bleu_matrix(pool)
    return int(np.argmax((similarity.sum(1) - similarity.diagonal()).round(9)))
