"""Corpus BLEU through sacrebleu, with a bootstrap interval; distinct-n; and agreement with people."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdchat.errors import InputError
from evaluation.scoring.results import BleuScore
from evaluation.scoring.smoothed import smoothed_bleu
from evaluation.scoring.tokenisers import tokeniser_for

RESAMPLES = 1000
PERCENTILES = (2.5, 97.5)


class Bleu:
    """sacrebleu's BLEU, on items that may have unequal numbers of references.

    Without `tokenize`, the tokeniser is the one that suits the references.
    """

    def __init__(
        self, references: Sequence[Sequence[str]], *, lowercase: bool = False, tokenize: str | None = None
    ) -> None:
        from sacrebleu.metrics.bleu import BLEU  # noqa: PLC0415

        self.references = references
        tokenize = tokenize or tokeniser_for(chain.from_iterable(references))
        # The signature says how many references there are, which one item of each shape is enough to show.
        shapes = {tuple(map(bool, each)): each for each in references}.values()
        try:
            self._corpus = BLEU(
                lowercase=lowercase, force=True, tokenize=tokenize, references=list(zip_longest(*shapes))
            )
        except RuntimeError as error:
            if not tokenize.endswith("-mecab"):
                raise
            raise InputError(
                f'The tokeniser {tokenize} is not installed; run pip install "sacrebleu[{tokenize[:2]}]".'
            ) from error
        # Only its counts are used, which the effective order does not change; without that it warns.
        self._sentence = BLEU(lowercase=lowercase, tokenize=tokenize, effective_order=True)

    def judge(self, hypotheses: Sequence[str], clusters: Sequence[object] = ()) -> BleuScore:
        """The interval resamples the items, or the `clusters` that they belong to."""
        statistics = np.array([self._counts(*pair) for pair in zip(hypotheses, self.references, strict=True)])
        if clusters:
            numbers = np.unique([str(cluster) for cluster in clusters], return_inverse=True)[1]
            statistics = np.stack([np.bincount(numbers, column) for column in statistics.T], 1)
        chance, count = np.random.default_rng(0), len(statistics)
        draws = (np.bincount(chance.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
        resampled = [self._score(times @ statistics) for times in draws]
        low, high = np.percentile(resampled, PERCENTILES).tolist() if count > 1 else (None, None)
        return {
            "bleu": self._score(statistics.sum(0)),
            "low": low,
            "high": high,
            "signature": str(self._corpus.get_signature()),
        }

    def each(self, hypotheses: Sequence[str]) -> list[float]:
        """Every item's smoothed BLEU."""
        return [
            100 * smoothed_bleu(self.tokens(text), list(map(self.tokens, wanted)))
            for text, wanted in zip(hypotheses, self.references, strict=True)
        ]

    def distinct(self, hypotheses: Sequence[str], order: int) -> float:
        """The share of all the hypotheses' n-grams that differ."""
        sentences = list(map(self.tokens, hypotheses))
        grams = [
            tuple(each[start : start + order]) for each in sentences for start in range(len(each) - order + 1)
        ]
        return len(set(grams)) / max(1, len(grams))

    def tokens(self, text: str) -> list[str]:
        text = text.lower() if self._corpus.lowercase else text
        return str(self._corpus.tokenizer(text.rstrip())).split()

    def _counts(self, hypothesis: str, references: Sequence[str]) -> list[int]:
        """Return the two lengths, then the matches of each order, and then the n-grams of each."""
        score = self._sentence.sentence_score(hypothesis, references)
        return [score.sys_len, score.ref_len, *score.counts, *score.totals]

    def _score(self, totals: NDArray[Any]) -> float:
        length, reference_length, *counts = totals.astype(int).tolist()
        orders, smoothing = self._corpus.max_ngram_order, self._corpus.smooth_method
        score = self._corpus.compute_bleu(
            counts[:orders], counts[orders:], length, reference_length, smoothing
        )
        return score.score


def correlation(pairs: Sequence[tuple[float, float]]) -> dict[str, float] | None:
    """Of (BLEU, rating). None where it is undefined: with under three, or if either side never varies."""
    bleu, ratings = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if len(pairs) < 3 or len(set(bleu)) == 1 or len(set(ratings)) == 1:
        return None
    from scipy.stats import pearsonr, spearmanr  # noqa: PLC0415

    pearson, spearman = pearsonr(bleu, ratings).statistic, spearmanr(bleu, ratings).statistic
    return {"pearson": float(pearson), "spearman": float(spearman), "n": len(bleu)}
