"""The paper's equation 1: log p(h|C) + λ idf(h, D) + μ |h| + κ V(h), with its weights tuned by PRO."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from textblob.en import tag

from evaluation.scoring.smoothed import smoothed_bleu

NBest = Sequence[tuple[Sequence[str], float]]  # each hypothesis's tokens and log probability

PAIRS_PER_LIST = 50
LEAST_GAIN = 0.05  # in smoothed BLEU, from 0 to 1; a pair that differs by less says little
LEAST_MODEL_WEIGHT = 1e-3  # the equation fixes log p's weight at 1, so it must come out above 0
RIDGE = 1.0
STEPS = (1, 0.8, 0.6, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0)  # of equals, the first

_IS = re.compile(r"\b(what|who|where|when|why|how|that|there|here|it|he|she)'s\b")
_CLITIC = re.compile(r"(n't|'(?:re|ve|m|ll|d))\b")


@lru_cache(100_000)
def count_verbs(text: str) -> int:
    """By an English tagger, whose lexicon knows contractions only in their parts."""
    apart = _CLITIC.sub(r" \1", _IS.sub(r"\1 is", text))
    return sum(part.startswith("VB") for _, part in tag(apart, tokenize=False))


@dataclass(frozen=True)
class Reranker:
    lists: int  # the validation data's N-best lists, which are the paper's D
    frequencies: dict[str, int]  # how many of them hold each hypothesis
    weights: Sequence[float] = (0, 0, 0)  # λ, μ and κ

    def choose(self, n_best: NBest) -> int:
        """A new list counts as one more of D, so no hypothesis is in none, and no other context matters."""
        return int(np.argmax(self.terms(n_best, added=1) @ [1, *self.weights]))

    def terms(self, n_best: NBest, added: int) -> NDArray[np.float64]:
        rows = []
        for tokens, log_probability in n_best:
            text = " ".join(tokens)
            idf = math.log((self.lists + added) / (self.frequencies.get(text, 0) + added))
            rows.append([log_probability, idf, len(tokens), count_verbs(text)])
        return np.array(rows)


def tune_reranker(lists: Sequence[NBest], references: Sequence[Sequence[Sequence[str]]]) -> Reranker:
    """Pairwise Ranking Optimization: a classifier learns which of two hypotheses has the higher BLEU.

    It orders whole lists, but only the first place counts. So the weights go from zero toward the
    classifier's only as far as gives the best first places.
    """
    frequencies = Counter(" ".join(tokens) for n_best in lists for tokens, _ in n_best)
    reranker, differences = Reranker(len(lists), dict(frequencies)), []
    judged = []
    for n_best, wanted in zip(lists, references, strict=True):
        terms, bleu = reranker.terms(n_best, added=0), [smoothed_bleu(tokens, wanted) for tokens, _ in n_best]
        judged.append((terms, bleu))
        # The lists are short, so every pair is looked at where PRO would draw a sample.
        pairs = combinations(sorted(range(len(bleu)), key=bleu.__getitem__), 2)
        gains = sorted(((bleu[better] - bleu[worse], better, worse) for worse, better in pairs), reverse=True)
        differences += [terms[b] - terms[w] for gain, b, w in gains[:PAIRS_PER_LIST] if gain > LEAST_GAIN]
    if not differences:
        return reranker
    weights = _logistic_regression(np.array(differences))

    def total_bleu(tried: NDArray[np.float64]) -> float:
        return sum(bleu[int(np.argmax(terms[:, 0] + terms[:, 1:] @ tried))] for terms, bleu in judged)

    best = max((step * weights[1:] / weights[0] for step in STEPS), key=total_bleu)
    return replace(reranker, weights=(best + 0.0).tolist())  # the sum turns -0 into 0


def _logistic_regression(differences: NDArray[np.float64]) -> NDArray[np.float64]:
    def loss_and_slope(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = differences @ weights
        loss = np.logaddexp(0, -margins).sum() + RIDGE * weights @ weights / 2
        return float(loss), RIDGE * weights - expit(-margins) @ differences

    bounds = [(LEAST_MODEL_WEIGHT, math.inf), *[(-math.inf, math.inf)] * 3]
    return np.asarray(minimize(loss_and_slope, [1.0, 0, 0, 0], jac=True, bounds=bounds).x)
